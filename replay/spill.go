package replay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A place is a partition and an offset in one number.
type place uint64

const offsetBits = 48

func placeOf(partition int32, offset int64) place {
	return place(partition)<<offsetBits | place(offset)&(1<<offsetBits-1)
}

func (p place) partition() int32 { return int32(p >> offsetBits) }
func (p place) offset() int64    { return int64(p & (1<<offsetBits - 1)) }

// A mark is what the id check and the audit need of an entry or an input record.
type mark struct {
	id      ledger.ID
	content uint64
	source  place
	// An entry's kind and its place in the changelog; an input record has neither.
	kind markKind
	at   place
}

type markKind byte

const (
	inputMark markKind = iota
	appliedMark
	refusedMark
)

const (
	markBytes = 16 + 8 + 8 + 1 + 8
	// marksPerFile is about what is held in memory at once.
	marksPerFile = 400_000
	maxFiles     = 4096
	writerBytes  = 2 << 20
)

// A spill is marks on disk, split by id into files that each fit in memory.
// That is what lets a replay's memory stay the same however long the history is.
type spill struct {
	dir   string
	files []*os.File
	locks []sync.Mutex
}

func newSpill(tempDir string, marks int64) (*spill, error) {
	dir, err := os.MkdirTemp(tempDir, "stockledger-replay-")
	if err != nil {
		return nil, err
	}
	n := min(marks/marksPerFile+1, maxFiles)
	s := &spill{dir: dir, locks: make([]sync.Mutex, n)}
	for i := range n {
		file, err := os.Create(filepath.Join(dir, strconv.FormatInt(i, 10)))
		if err != nil {
			s.close()
			return nil, err
		}
		s.files = append(s.files, file)
	}
	// Where open files can be removed, even a kill leaves nothing behind.
	_ = os.RemoveAll(dir)
	return s, nil
}

func (s *spill) close() {
	for _, file := range s.files {
		_ = file.Close() // it is only ever thrown away
	}
	_ = os.RemoveAll(s.dir)
}

// each visits the marks of one file, in the order of their writing.
func (s *spill) each(file int, visit func(*mark)) error {
	buf := make([]byte, markBytes<<14)
	var m mark
	for at := int64(0); ; at += int64(len(buf)) {
		n, err := s.files[file].ReadAt(buf, at)
		for b := buf[:n]; len(b) >= markBytes; b = b[markBytes:] {
			m = mark{ledger.ID(b), binary.LittleEndian.Uint64(b[16:]), place(binary.LittleEndian.Uint64(b[24:])), markKind(b[32]), place(binary.LittleEndian.Uint64(b[33:]))}
			visit(&m)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// A spillWriter buffers one goroutine's marks. A nil one drops them.
type spillWriter struct {
	spill   *spill
	buffers [][]byte
	failure error
}

func (s *spill) writer() *spillWriter {
	if s == nil {
		return nil
	}
	return &spillWriter{spill: s, buffers: make([][]byte, len(s.files))}
}

func (w *spillWriter) addEntry(record *kafka.Record, e *ledger.Entry) {
	if w == nil {
		return
	}
	kind := appliedMark
	if e.Kind == ledger.Refused {
		kind = refusedMark
	}
	w.add(record.Key, &e.Event, placeOf(e.Source.Partition, e.Source.Offset), kind, placeOf(record.Partition, record.Offset))
}

func (w *spillWriter) add(key []byte, e *ledger.Event, source place, kind markKind, at place) {
	id := ledger.NewID(string(key), e.EventID)
	file := int(binary.LittleEndian.Uint32(id[:]) % uint32(len(w.buffers)))
	b := binary.LittleEndian.AppendUint64(append(w.buffers[file], id[:]...), e.Content().Hash())
	b = append(binary.LittleEndian.AppendUint64(b, uint64(source)), byte(kind))
	if w.buffers[file] = binary.LittleEndian.AppendUint64(b, uint64(at)); len(b) > max(writerBytes/len(w.buffers), 4096) {
		w.write(file)
	}
}

func (w *spillWriter) write(file int) {
	w.spill.locks[file].Lock()
	defer w.spill.locks[file].Unlock()
	if _, err := w.spill.files[file].Write(w.buffers[file]); err != nil && w.failure == nil {
		w.failure = fmt.Errorf("write a temporary file (TMPDIR chooses the disk): %w", err)
	}
	w.buffers[file] = w.buffers[file][:0]
}

func (w *spillWriter) err() error {
	if w == nil {
		return nil
	}
	return w.failure
}

func (w *spillWriter) flush() error {
	for file := 0; w != nil && file < len(w.buffers); file++ {
		w.write(file)
	}
	return w.err()
}
