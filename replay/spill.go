package replay

import (
	"errors"
	"io"
	"slices"
	"sync"
)

const (
	// heldMarkBytes is the memory that a join needs for each mark that it holds.
	heldMarkBytes = 192
	maxFiles      = 256
	writerBytes   = 1 << 20
)

// A spill is marks on disk, split by a hash into parts that each fit in memory.
// That is what lets a replay's memory stay the same however long the history is.
type spill struct {
	hash func(*mark) uint64
	// heldAtOnce is how many marks a join may keep in memory.
	heldAtOnce int64
	files      []spillFile
}

type spillFile struct {
	mu   sync.Mutex
	file *tempFile
	held int64
}

// A spillPart is the marks of one file that fit in memory together. A file that
// has more than that is read in several rounds.
type spillPart struct {
	file          int
	round, rounds uint64
}

// newSpill makes room for about that many marks, though it takes any number.
func (r *run) newSpill(marks int64, hash func(*mark) uint64) (*spill, error) {
	s := &spill{hash: hash, heldAtOnce: int64(r.workerMemory() / heldMarkBytes)}
	s.files = make([]spillFile, min(marks/s.heldAtOnce+1, maxFiles))
	for i := range s.files {
		file, err := newTempFile(r.config.TempDir)
		if err != nil {
			s.files = s.files[:i]
			s.close()
			return nil, err
		}
		s.files[i].file = file
	}
	return s, nil
}

func (s *spill) close() {
	for i := range s.files {
		s.files[i].file.discard()
	}
}

// held counts the marks that a join keeps in memory. Their writers must have flushed.
func (s *spill) held() (marks int64) {
	for i := range s.files {
		marks += s.files[i].held
	}
	return marks
}

func (s *spill) parts() (parts []spillPart) {
	for file := range s.files {
		rounds := uint64(s.files[file].held/s.heldAtOnce + 1)
		for round := range rounds {
			parts = append(parts, spillPart{file: file, round: round, rounds: rounds})
		}
	}
	return parts
}

// each visits the marks of one part, in the order of their writing.
func (s *spill) each(part spillPart, visit func(*mark) error) error {
	buffer := make([]byte, markBytes<<12)
	var m mark
	for at := int64(0); ; at += int64(len(buffer)) {
		n, readErr := s.files[part.file].file.ReadAt(buffer, at)
		for encoded := range slices.Chunk(buffer[:n-n%markBytes], markBytes) {
			m = readMark(encoded)
			if part.rounds > 1 && s.hash(&m)/uint64(len(s.files))%part.rounds != part.round {
				continue
			}
			if err := visit(&m); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
}

// A spillWriter buffers one goroutine's marks.
type spillWriter struct {
	spill   *spill
	buffers [][]byte
	held    []int64
	// next keeps the caller's mark off the heap, where passing it to the hash would put it.
	next mark
}

func (s *spill) writer() *spillWriter {
	return &spillWriter{spill: s, buffers: make([][]byte, len(s.files)), held: make([]int64, len(s.files))}
}

func (w *spillWriter) add(m *mark) error {
	w.next = *m
	file := int(w.spill.hash(&w.next) % uint64(len(w.buffers)))
	w.buffers[file] = m.appendTo(w.buffers[file])
	if m.is(isEntry | isRejection | isPending) {
		w.held[file]++
	}
	if len(w.buffers[file]) < writerBytes/len(w.buffers) {
		return nil
	}
	return w.write(file)
}

func (w *spillWriter) write(file int) error {
	to := &w.spill.files[file]
	to.mu.Lock()
	defer to.mu.Unlock()
	if _, err := to.file.Write(w.buffers[file]); err != nil {
		return err
	}
	to.held += w.held[file]
	w.buffers[file], w.held[file] = w.buffers[file][:0], 0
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
