package replay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

const (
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
	buffer := make([]byte, markBytes<<14)
	var m mark
	for at := int64(0); ; at += int64(len(buffer)) {
		n, err := s.files[file].ReadAt(buffer, at)
		for encoded := range slices.Chunk(buffer[:n-n%markBytes], markBytes) {
			m = readMark(encoded)
			visit(&m)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// A spillWriter buffers one goroutine's marks.
type spillWriter struct {
	spill   *spill
	buffers [][]byte
}

func (s *spill) writer() *spillWriter {
	return &spillWriter{spill: s, buffers: make([][]byte, len(s.files))}
}

func (w *spillWriter) add(m *mark) error {
	file := int(binary.LittleEndian.Uint32(m.id[:]) % uint32(len(w.buffers)))
	w.buffers[file] = m.appendTo(w.buffers[file])
	if len(w.buffers[file]) < max(writerBytes/len(w.buffers), 4096) {
		return nil
	}
	return w.write(file)
}

func (w *spillWriter) write(file int) error {
	w.spill.locks[file].Lock()
	defer w.spill.locks[file].Unlock()
	if _, err := w.spill.files[file].Write(w.buffers[file]); err != nil {
		return fmt.Errorf("write a temporary file (TMPDIR chooses the disk): %w", err)
	}
	w.buffers[file] = w.buffers[file][:0]
	return nil
}

func (w *spillWriter) flush() error {
	for file := range w.buffers {
		if err := w.write(file); err != nil {
			return err
		}
	}
	return nil
}
