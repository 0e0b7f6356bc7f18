package outcomes

import (
	"cmp"
	"slices"

	"github.com/stockledger/stockledger/ledger"
)

// A Row is where a record came from: the index of its file, and its line there.
type Row struct{ File, Line int }

func (r Row) compare(other Row) int {
	return cmp.Or(cmp.Compare(r.File, other.File), cmp.Compare(r.Line, other.Line))
}

// A trace is what has been found of a sent record in the flow's output.
type trace byte

const (
	noTrace     trace = iota // it is a duplicate
	applied                  // an entry has applied it, which is final
	orderLogged              // the orders topic has it, and it may yet be rejected
	rejected
)

// sentRecords are those of one partition, in order of their offsets. Each takes five bytes.
type sentRecords struct {
	partition int32
	runs      []run
}

// A run is records from one file at consecutive offsets.
type run struct {
	firstOffset int64
	file        int
	lines       []uint32
	traces      []trace
}

func (r *run) endOffset() int64 { return r.firstOffset + int64(len(r.lines)) }

func (s *sentRecords) add(offset int64, row Row) {
	last := len(s.runs) - 1
	if last < 0 || s.runs[last].endOffset() != offset || s.runs[last].file != row.File {
		s.runs = append(s.runs, run{firstOffset: offset, file: row.File})
		last++
	}
	r := &s.runs[last]
	r.lines = append(r.lines, uint32(row.Line))
	r.traces = append(r.traces, noTrace)
}

// find returns the trace of the record with this source, or nil if that is another sender's.
func (s *sentRecords) find(source ledger.Source, throughLoop bool) (*trace, Row) {
	isHere := source.Partition == s.partition
	if throughLoop {
		isHere = source.Sent()
	}
	i, _ := slices.BinarySearchFunc(s.runs, source.Offset, func(r run, offset int64) int {
		return cmp.Compare(r.endOffset()-1, offset)
	})
	if !isHere || i == len(s.runs) || source.Offset < s.runs[i].firstOffset {
		return nil, Row{}
	}
	r := &s.runs[i]
	at := source.Offset - r.firstOffset
	return &r.traces[at], Row{File: r.file, Line: int(r.lines[at])}
}
