package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/checkpoint"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A document is a line of an export's evidence or rejections.
type document struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

func (d document) line() []byte {
	var line jx.Writer
	line.RawStr(`{"key":`)
	line.Str(d.Key)
	line.RawStr(`,"value":`)
	line.Raw(chronicle.OneLine(d.Value))
	line.ObjEnd()
	return line.Buf
}

func readDocument(log archive.Kind, line []byte) (d document, err error) {
	if json.Unmarshal(line, &d) != nil || d.Value == nil {
		return d, archive.Damagef("a line of %s is not a key and a value", log)
	}
	return d, nil
}

// eachDocument visits the JSON records of the evidence or the rejected topic, from where an export has
// read that to, and moves that place on. It reports false if the topic is missing.
func (s *source) eachDocument(
	ctx context.Context, topic string, read *archive.Source, visit func(document) error,
) (found bool, err error) {
	spans, err := s.topics.Spans(ctx, s.prefix+topic, kafka.End)
	if kafka.Missing(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// A topic that is made anew has the same offsets again.
	topicID, err := s.topicID(ctx, s.prefix+topic)
	if err != nil {
		return false, err
	}
	// No processor writes a rejection outside a transaction.
	needsTransaction := topic == s.flow.Name.Rejected() && s.kind != FromMirror && s.kind != FromFolder
	visitChunk := func(chunk kafka.Chunk) error {
		for _, r := range chunk.Records {
			if needsTransaction && !r.Transactional() || !jx.Valid(r.Value) {
				continue
			}
			if err := visit(document{Key: string(r.Key), Value: r.Value}); err != nil {
				return err
			}
		}
		return nil
	}
	for _, span := range spans {
		place := placeOf(span) + topicID
		if position := read.Read[place].Position; position <= span.To {
			span.From = max(span.From, position)
		}
		if err := s.scanHeld(ctx, span, visitChunk); err != nil {
			return false, err
		}
		read.Read[place] = changelog.Checkpoint{Position: span.To}
	}
	return true, nil
}

func (s *source) topicID(ctx context.Context, topic string) (suffix string, err error) {
	if s.kind == FromFolder {
		return "", nil
	}
	described, err := s.flow.Client.Topic(ctx, topic)
	return "/" + flow.TopicID(described), err
}

// scanHeld passes over what retention deletes meanwhile.
func (s *source) scanHeld(ctx context.Context, rest kafka.Span, visit func(kafka.Chunk) error) error {
	for {
		err := s.topics.Scan(ctx, rest, func(chunk kafka.Chunk) error {
			rest.From = chunk.Next
			return visit(chunk)
		})
		if !errors.Is(err, kafka.ErrOffsetOutOfRange) {
			return err
		}
		now, spansErr := s.topics.Spans(ctx, rest.Topic, kafka.End)
		if spansErr != nil || now[rest.Partition].From <= rest.From {
			return err
		}
		rest.From = now[rest.Partition].From
	}
}

// A dossier is what a ledger's evidence says that bears on its history.
type dossier struct {
	checkpoint.Stored
	// setAside has the evidence.RecordHash of each record that an operator has looked into.
	setAside map[string]bool
	// ofStrays are the decisions that name strays.
	ofStrays []evidence.SetAside
}

func newDossier() *dossier { return &dossier{setAside: map[string]bool{}} }

// straysIn returns the hashes of the strays that were set aside in a partition of a flow, and not of an earlier one.
func (d *dossier) straysIn(f *flow.Flow, topic string, partition int32) map[string]bool {
	hashes := map[string]bool{}
	for _, aside := range d.ofStrays {
		isOfFlow := strings.HasPrefix(aside.ID, evidence.SetAsideID(f, aside.Span))
		if isOfFlow && aside.Topic == topic && aside.Partition == partition {
			for _, hash := range aside.StrayRecords {
				hashes[hash] = true
			}
		}
	}
	return hashes
}

func (d *dossier) add(record document) error {
	d.Add(record.Value)
	var aside evidence.SetAside
	if json.Unmarshal(record.Value, &aside) == nil && aside.Type == evidence.TypeSetAside {
		for _, hash := range aside.Records {
			d.setAside[hash] = true
		}
		if len(aside.StrayRecords) > 0 {
			d.ofStrays = append(d.ofStrays, aside)
		}
	}
	return nil
}

func (d *dossier) isSetAside(r *chronicle.Record) bool {
	return d.setAside[evidence.RecordHash(r.Text)]
}

func (s *source) readDossier(ctx context.Context) (*dossier, error) {
	d := newDossier()
	_, err := s.eachDocument(ctx, s.flow.Name.Evidence(), fromStart(), d.add)
	return d, err
}

func (d *dossier) addExport(export *archive.Export) error {
	return export.Each(archive.Log{Kind: archive.Evidence}, func(line []byte) error {
		record, err := readDocument(archive.Evidence, line)
		if err != nil {
			return err
		}
		return d.add(record)
	})
}
