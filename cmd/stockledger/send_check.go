package main

import (
	"context"
	"errors"
	"slices"

	"github.com/stockledger/stockledger/internal/crosscheck"
	"github.com/stockledger/stockledger/internal/files"
)

// checkRows checks each row by itself and then against the others, and puts what it finds in the report.
func (s *sendOptions) checkRows(ctx context.Context) error {
	readings := make([]files.Reading, len(s.inputs))
	err := s.readRows(ctx, "checking", func(file int, row *files.Row) error {
		s.report.addRow(file, s.inputs[file].name, row)
		if s.dryRun {
			readings[file].Add(row)
		}
		return s.checker.Add(row)
	})
	if err != nil {
		return err
	}
	found, err := s.checker.Finish(ctx, func(visit crosscheck.Visitor) error {
		return s.readRows(ctx, "comparing", visit)
	})
	if err != nil {
		return err
	}
	s.report.addFindings(found)
	if !s.dryRun {
		return nil
	}
	for file, in := range s.inputs {
		fields := s.reader.FieldsRead(&readings[file])
		s.report.Files = append(s.report.Files, fileRead{File: in.name, Fields: fields})
	}
	return s.takeSample(ctx)
}

// readGoodRows visits the events and orders that passed the checks, with their ids. It may be called once.
func (s *sendOptions) readGoodRows(ctx context.Context, step string, visit crosscheck.Visitor) error {
	return s.readRows(ctx, step, func(file int, row *files.Row) error {
		isRefused, err := s.checker.Resolve(row)
		if err != nil || isRefused || !row.IsEvent() && row.Order == nil {
			return err
		}
		return visit(file, row)
	})
}

func (s *sendOptions) takeSample(ctx context.Context) error {
	err := s.readGoodRows(ctx, "sampling", func(_ int, row *files.Row) error {
		if row.IsEvent() {
			s.report.Sample = append(s.report.Sample, row.Event)
		}
		if len(s.report.Sample) == maxExamples {
			return errEnoughRows
		}
		return nil
	})
	if errors.Is(err, errEnoughRows) {
		return nil
	}
	return err
}

// A fileRead says where the fields of one file's events come from.
type fileRead struct {
	File   string            `json:"file"`
	Fields []files.FieldRead `json:"fields"`
}

func (f fileRead) isReadLike(other fileRead) bool { return slices.Equal(f.Fields, other.Fields) }
