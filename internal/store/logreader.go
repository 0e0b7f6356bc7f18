package store

import (
	"errors"
	"io"
	"os"
	"slices"
	"sort"

	"github.com/klauspost/compress/s2"
)

// A LogReader reads the record log of a store that is closed. Several goroutines may use it at once.
type LogReader struct {
	files  logFiles
	state  logState
	frames []framePlace
}

// A framePlace says where a sealed frame is, and how far the log reaches with it.
type framePlace struct{ offset, bytes, reaches int64 }

// ReadLog finds the frames of a store's record log. rowsReach is the position of the store's rows.
func (d *Dir) ReadLog(name string, number int, rowsReach int64) (r *LogReader, err error) {
	r = &LogReader{files: logFilesIn(d.storePath(d.latest(name)), number)}
	r.state, _, err = r.files.readTail()
	if err != nil {
		return nil, err
	}
	if r.End() < rowsReach {
		return nil, changedFile(r.files.tail)
	}
	return r, r.findFrames()
}

// End is the offset after the last that the log has read.
func (r *LogReader) End() int64 { return r.state.end.Position }

func (r *LogReader) findFrames() error {
	file, err := os.Open(r.files.sealed)
	if err != nil {
		return err
	}
	defer file.Close()
	var offset, reached int64
	stored := make([]byte, frameHeaderBytes)
	for offset < r.state.sealedBytes {
		if err := readSealed(file, stored, offset); err != nil {
			return err
		}
		header, isSound := readFrameHeader(stored)
		if !isSound || header.After.Position <= reached {
			return changedFile(r.files.sealed)
		}
		reached = header.After.Position
		r.frames = append(r.frames, framePlace{offset: offset, bytes: header.frameBytes(), reaches: reached})
		offset += header.frameBytes()
	}
	if offset != r.state.sealedBytes || reached != r.state.sealedEnd.Position {
		return changedFile(r.files.sealed)
	}
	return nil
}

func readSealed(file *os.File, buffer []byte, offset int64) error {
	_, err := file.ReadAt(buffer, offset)
	if errors.Is(err, io.EOF) {
		return changedFile(file.Name())
	}
	return err
}

// Scan visits the runs of records from the one that has an offset, with the position that
// each reaches, until visit returns false. A run's memory is used again once visit returns.
func (r *LogReader) Scan(from int64, visit func(records Reader, reaches int64) (more bool)) error {
	file, err := os.Open(r.files.sealed)
	if err != nil {
		return err
	}
	defer file.Close()
	var frame, records []byte
	first := sort.Search(len(r.frames), func(i int) bool { return r.frames[i].reaches > from })
	for _, place := range r.frames[first:] {
		frame = slices.Grow(frame[:0], int(place.bytes))[:place.bytes]
		if err := readSealed(file, frame, place.offset); err != nil {
			return err
		}
		header, _ := readFrameHeader(frame) // findFrames has checked it
		if Checksum(frame[frameHeaderBytes:]) != header.BodyChecksum {
			return changedFile(r.files.sealed)
		}
		records, err = s2.Decode(records[:cap(records)], frame[frameHeaderBytes:])
		if err != nil || !visit(records, place.reaches) {
			return err
		}
	}
	state, records, err := r.files.readTail()
	if err == nil {
		visit(records, state.end.Position)
	}
	return err
}
