package replay

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/stockledger/stockledger/internal/disk"
	"github.com/stockledger/stockledger/ledger"
)

const (
	maxFiles    = 256
	writerBytes = 1 << 20
	readerBytes = 256 << 10
	// frameBytes is the size of what stands before each record: its length, and 16 bits of its hash.
	frameBytes = 4 + 2
)

// A spill is records on disk, split by a hash into parts that each fit in memory.
// That is what lets a replay's memory stay the same however long the history is.
type spill struct {
	tempDir string
	// maxLoad is the memory that a join may take for the records of one part.
	maxLoad int64
	files   []spillFile
}

type spillFile struct {
	mu sync.Mutex
	// file is nil until there is something to write.
	file       *disk.TempFile
	size, load int64
}

// A spillPart is the records of one file that fit in memory together. A file that
// has more than that is read in several rounds.
type spillPart struct{ file, round, rounds int }

// newSpill makes room for records whose join takes about that much memory, though it takes any number.
func (r *run) newSpill(load int64) *spill {
	s := &spill{tempDir: r.config.TempDir, maxLoad: int64(r.workerMemory())}
	s.files = make([]spillFile, min(load/s.maxLoad+1, maxFiles))
	return s
}

func (s *spill) close() {
	for i := range s.files {
		if file := s.files[i].file; file != nil {
			file.Discard()
		}
	}
}

// load is the memory that joining all the records takes. Their writers must have flushed.
func (s *spill) load() (bytes int64) {
	for i := range s.files {
		bytes += s.files[i].load
	}
	return bytes
}

func (s *spill) parts() (parts []spillPart) {
	for file := range s.files {
		if s.files[file].size == 0 {
			continue
		}
		rounds := int(s.files[file].load/s.maxLoad + 1)
		for round := range rounds {
			parts = append(parts, spillPart{file: file, round: round, rounds: rounds})
		}
	}
	return parts
}

// each visits the records of one part, in the order of their writing. It reuses their memory.
func (s *spill) each(part spillPart, visit func(record []byte) error) error {
	from := &s.files[part.file]
	reader := bufio.NewReaderSize(io.NewSectionReader(from.file, 0, from.size), readerBytes)
	frame, record := make([]byte, frameBytes), []byte(nil)
	for {
		_, err := io.ReadFull(reader, frame)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		length, hash := int(binary.LittleEndian.Uint32(frame)), int(binary.LittleEndian.Uint16(frame[4:]))
		record = slices.Grow(record[:0], length)[:length]
		if _, err := io.ReadFull(reader, record); err != nil {
			return err
		}
		if hash%part.rounds != part.round {
			continue
		}
		if err := visit(record); err != nil {
			return err
		}
	}
}

// A spillWriter buffers one goroutine's records.
type spillWriter struct {
	spill   *spill
	buffers [][]byte
	loads   []int64
}

func (s *spill) writer() *spillWriter {
	return &spillWriter{spill: s, buffers: make([][]byte, len(s.files)), loads: make([]int64, len(s.files))}
}

func hashOfID(id ledger.ID) uint64 { return binary.LittleEndian.Uint64(id[:]) }

// add puts a record in the part of all with its hash. The load is the memory that their join keeps for it.
func (w *spillWriter) add(hash uint64, record []byte, load int) error {
	file := int(uint32(hash) % uint32(len(w.buffers)))
	buffer := binary.LittleEndian.AppendUint32(w.buffers[file], uint32(len(record)))
	buffer = binary.LittleEndian.AppendUint16(buffer, uint16(hash>>32))
	w.buffers[file] = append(buffer, record...)
	w.loads[file] += int64(load)
	if len(w.buffers[file]) < writerBytes/len(w.buffers) {
		return nil
	}
	return w.write(file)
}

func (w *spillWriter) write(file int) (err error) {
	to := &w.spill.files[file]
	to.mu.Lock()
	defer to.mu.Unlock()
	if to.file == nil {
		to.file, err = disk.NewTempFile(w.spill.tempDir)
	}
	if err != nil {
		return err
	}
	if _, err := to.file.Write(w.buffers[file]); err != nil {
		return err
	}
	to.size += int64(len(w.buffers[file]))
	to.load += w.loads[file]
	w.buffers[file], w.loads[file] = w.buffers[file][:0], 0
	if cap(w.buffers[file]) > 2*writerBytes/len(w.buffers) { // one large record has stretched it
		w.buffers[file] = nil
	}
	return nil
}

func (w *spillWriter) flush() error {
	for file, buffer := range w.buffers {
		if len(buffer) == 0 {
			continue
		}
		if err := w.write(file); err != nil {
			return err
		}
	}
	return nil
}

func flushAll(writers ...*spillWriter) error {
	for _, w := range writers {
		if err := w.flush(); err != nil {
			return err
		}
	}
	return nil
}
