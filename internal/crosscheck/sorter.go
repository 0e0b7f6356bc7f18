package crosscheck

import (
	"bufio"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/stockledger/stockledger/internal/disk"
	"github.com/stockledger/stockledger/ledger"
)

const (
	// sorterBytes is how much a sorter holds before it writes a run.
	sorterBytes = 24 << 20
	// blockBytes is how much of each run is in memory while they are merged.
	blockBytes = 32 << 10
	// slotBytes is the size of a slot, and of what stands before a record's data in a run.
	slotBytes = 32
)

// A groupKey is the same for the rows that have to meet. It is a ledger.ID in a form that is quick to compare.
type groupKey struct{ high, low uint64 }

func keyOf(id ledger.ID) groupKey {
	return groupKey{high: binary.LittleEndian.Uint64(id[:8]), low: binary.LittleEndian.Uint64(id[8:])}
}

// A position is what records are sorted by. index counts the events of all the files from 0.
type position struct {
	group groupKey
	index uint
}

func (p position) compare(other position) int {
	switch {
	case p.group.high != other.group.high:
		return cmp.Compare(p.group.high, other.group.high)
	case p.group.low != other.group.low:
		return cmp.Compare(p.group.low, other.group.low)
	}
	return cmp.Compare(p.index, other.index)
}

type record struct {
	position
	data []byte
}

// A sorter is a merge sort through a temporary file. It makes no file for records that fit in its memory.
type sorter struct {
	maxBytes int
	slots    []slot
	data     []byte
	file     *disk.TempFile
	// runEnds are the offsets in the file at which the sorted runs end.
	runEnds []int64
}

// A slot is a record in memory, whose data lies in the sorter's.
type slot struct {
	position
	from, to uint32
}

func (s *sorter) add(r record) error {
	from := len(s.data)
	s.data = append(s.data, r.data...)
	s.slots = append(s.slots, slot{position: r.position, from: uint32(from), to: uint32(len(s.data))})
	if len(s.data)+len(s.slots)*slotBytes < s.maxBytes {
		return nil
	}
	return s.writeRun()
}

// close frees the sorter's memory and its file. It may be called again.
func (s *sorter) close() {
	if s.file != nil {
		s.file.Discard()
	}
	*s = sorter{}
}

func (s *sorter) sortSlots() {
	slices.SortFunc(s.slots, func(a, b slot) int { return a.compare(b.position) })
}

func (s *sorter) writeRun() (err error) {
	if s.file == nil {
		s.file, err = disk.NewTempFile("")
	}
	if err != nil {
		return err
	}
	s.sortSlots()
	run := s2.NewWriter(s.file, s2.WriterBlockSize(blockBytes), s2.WriterConcurrency(1))
	var frame []byte
	for _, slot := range s.slots {
		frame = binary.LittleEndian.AppendUint64(frame[:0], slot.group.high)
		frame = binary.LittleEndian.AppendUint64(frame, slot.group.low)
		frame = binary.LittleEndian.AppendUint64(frame, uint64(slot.index))
		frame = binary.LittleEndian.AppendUint64(frame, uint64(slot.to-slot.from))
		frame = append(frame, s.data[slot.from:slot.to]...)
		if _, err := run.Write(frame); err != nil {
			return err
		}
	}
	if err := run.Close(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.runEnds = append(s.runEnds, end)
	s.slots, s.data = s.slots[:0], s.data[:0]
	return err
}

// drain visits the records in order, and closes the sorter. A record's data is valid during its visit.
func (s *sorter) drain(ctx context.Context, visit func(record) error) error {
	defer s.close()
	sorted, err := s.merge()
	if err != nil {
		return err
	}
	for len(sorted) > 0 {
		if err := cmp.Or(ctx.Err(), visit(sorted[0].record)); err != nil {
			return err
		}
		if err := sorted.advance(); err != nil {
			return err
		}
	}
	return nil
}

// merge returns the records that have been added, of which there may be no more.
func (s *sorter) merge() (merger, error) {
	s.sortSlots()
	all := []*cursor{{read: s.readSlot}}
	var start int64
	for _, end := range s.runEnds {
		all = append(all, &cursor{read: runReader(io.NewSectionReader(s.file, start, end-start))})
		start = end
	}
	var m merger
	for _, c := range all {
		err := c.read(&c.record)
		switch {
		case err == nil:
			m = append(m, c)
		case !errors.Is(err, io.EOF):
			return nil, err
		}
	}
	heap.Init(&m)
	return m, nil
}

func (s *sorter) readSlot(into *record) error {
	if len(s.slots) == 0 {
		return io.EOF
	}
	first := s.slots[0]
	s.slots = s.slots[1:]
	*into = record{position: first.position, data: s.data[first.from:first.to]}
	return nil
}

func runReader(run io.Reader) func(into *record) error {
	frames := bufio.NewReader(s2.NewReader(run, s2.ReaderMaxBlockSize(blockBytes)))
	head := make([]byte, slotBytes)
	return func(into *record) error {
		if _, err := io.ReadFull(frames, head); err != nil {
			return err
		}
		into.group = keyOf(ledger.ID(head))
		into.index = uint(binary.LittleEndian.Uint64(head[16:]))
		length := int(binary.LittleEndian.Uint64(head[24:]))
		into.data = slices.Grow(into.data[:0], length)[:length]
		_, err := io.ReadFull(frames, into.data)
		return err
	}
}

// A cursor is at one record of a sorted run. read gives io.EOF after the last.
type cursor struct {
	record
	read func(into *record) error
}

// A merger is a heap of cursors. The first is at the least record, and an empty merger has no more.
type merger []*cursor

// advance passes the least record.
func (m *merger) advance() error {
	least := (*m)[0]
	err := least.read(&least.record)
	if errors.Is(err, io.EOF) {
		heap.Pop(m)
		return nil
	}
	heap.Fix(m, 0)
	return err
}

func (m *merger) Len() int           { return len(*m) }
func (m *merger) Less(i, j int) bool { return (*m)[i].compare((*m)[j].position) < 0 }
func (m *merger) Swap(i, j int)      { (*m)[i], (*m)[j] = (*m)[j], (*m)[i] }
func (m *merger) Push(c any)         { *m = append(*m, c.(*cursor)) }

func (m *merger) Pop() any {
	last := (*m)[len(*m)-1]
	*m = (*m)[:len(*m)-1]
	return last
}
