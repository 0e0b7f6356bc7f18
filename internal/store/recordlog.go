package store

import (
	"errors"
	"io/fs"
	"os"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
)

// Records are sealed once there are enough to compress well. A large chunk makes several frames.
const (
	minFrameBytes = 64 << 10
	maxFrameBytes = 512 << 10
)

// A recordLog keeps one partition's records byte for byte, so that they can be exported when
// Kafka has lost them. It is in its store's folder, and goes when that does. The store must
// append a chunk before it folds it, so that the log is never behind the rows.
type recordLog struct {
	db    *DB
	files logFiles
	tail  *os.File
	logState
}

// OpenWithLogs is Open for a store with record logs. positions says how far its rows
// reach for each log. The store is rebuilt if a log does not reach as far.
func (d *Dir) OpenWithLogs(
	name string, layout Layout, tuning Tuning, positions func(*DB) ([]int64, error),
) (*DB, error) {
	open := func() (*DB, error) {
		db, err := d.Open(name, layout, tuning)
		if err != nil {
			return nil, err
		}
		if err := db.openLogs(positions); err != nil {
			return nil, errors.Join(err, db.Close())
		}
		return db, nil
	}
	db, err := open()
	if errors.Is(err, ErrDamaged) { // it is marked as damaged now
		return open()
	}
	return db, err
}

func (db *DB) openLogs(positions func(*DB) ([]int64, error)) error {
	reached, err := positions(db)
	if err != nil {
		return err
	}
	for number, position := range reached {
		log := &recordLog{db: db, files: logFilesIn(db.path(), number)}
		if err := log.open(position); err != nil {
			return db.failed(err)
		}
		db.logs = append(db.logs, log)
	}
	return nil
}

// Keep appends a chunk to one of the database's logs, if it was opened with any. See recordLog.
func (db *DB) Keep(number int, chunk kafka.Chunk, keep func(*kafka.Record) bool) error {
	if len(db.logs) == 0 {
		return db.Err()
	}
	return db.logs[number].append(chunk, keep)
}

// open drops what a kill has left at the end of either file.
func (l *recordLog) open(position int64) (err error) {
	if _, err := os.Stat(l.files.tail); errors.Is(err, fs.ErrNotExist) {
		err := errors.Join(os.WriteFile(l.files.sealed, nil, 0o600), os.WriteFile(l.files.tail, l.head(), 0o600))
		if err != nil {
			return err
		}
	}
	l.logState, _, err = l.files.readTail()
	if err != nil {
		return err
	}
	sealed, err := os.Stat(l.files.sealed)
	switch {
	case err != nil:
		return err
	case sealed.Size() < l.sealedBytes:
		return changedFile(l.files.sealed)
	case l.end.Position < position:
		return changedFile(l.files.tail)
	}
	err = errors.Join(os.Truncate(l.files.sealed, l.sealedBytes), os.Truncate(l.files.tail, l.tailBytes))
	if err != nil {
		return err
	}
	l.tail, err = os.OpenFile(l.files.tail, os.O_WRONLY, 0)
	return err
}

// logBuffers are shared by all logs, so that memory does not grow with the partitions.
type logBuffers struct{ records, compressed, frame []byte }

var logBufferPool = sync.Pool{New: func() any { return new(logBuffers) }}

// append writes those of a chunk's records that keep accepts and the log does not have yet.
// After a kill a log is ahead of its store, which reads some records again.
func (l *recordLog) append(chunk kafka.Chunk, keep func(*kafka.Record) bool) error {
	if err := l.db.Err(); err != nil || chunk.Next <= l.end.Position {
		return err
	}
	b := logBufferPool.Get().(*logBuffers)
	defer logBufferPool.Put(b)
	b.records = b.records[:0]
	for _, r := range chunk.Records {
		if r.Offset < l.end.Position || !keep(r) {
			continue
		}
		b.records = AppendRecord(b.records, r)
		if len(b.records) < maxFrameBytes {
			continue
		}
		if err := l.seal(b, changelog.After(r)); err != nil {
			return l.db.failed(err)
		}
	}
	after := l.end
	if n := len(chunk.Records); n > 0 && chunk.Records[n-1].Offset >= after.Position {
		after = changelog.After(chunk.Records[n-1])
	}
	after.Position = chunk.Next
	switch {
	case after == l.end:
		return nil
	case l.tailBytes+int64(len(b.records)) >= minFrameBytes:
		return l.db.failed(l.seal(b, after))
	}
	return l.db.failed(l.addToTail(b, after))
}

func (l *recordLog) addToTail(b *logBuffers, after changelog.Checkpoint) error {
	b.frame = appendFrame(b.frame[:0], b.records, after)
	if _, err := l.tail.WriteAt(b.frame, l.tailBytes); err != nil {
		return err
	}
	l.tailBytes += int64(len(b.frame))
	l.end = after
	return nil
}

// seal moves the tail's records, and then the buffer's, into one frame of the sealed file.
func (l *recordLog) seal(b *logBuffers, after changelog.Checkpoint) error {
	records := b.records
	hasTail := l.tailBytes > headBytes
	if hasTail {
		state, earlier, err := l.files.readTail()
		if err != nil {
			return err
		}
		if state != l.logState {
			return changedFile(l.files.tail)
		}
		records = append(earlier, records...)
	}
	b.compressed = s2.EncodeSnappy(b.compressed[:cap(b.compressed)], records)
	b.frame = appendFrame(b.frame[:0], b.compressed, after)
	b.records = b.records[:0]
	if err := writeAt(l.files.sealed, b.frame, l.sealedBytes); err != nil {
		return err
	}
	sealedBytes := l.sealedBytes + int64(len(b.frame))
	l.logState = logState{sealedBytes: sealedBytes, tailBytes: headBytes, sealedEnd: after, end: after}
	if _, err := l.tail.WriteAt(l.head(), 0); err != nil || !hasTail {
		return err
	}
	return l.tail.Truncate(headBytes)
}

func writeAt(path string, content []byte, offset int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(content, offset)
	return errors.Join(err, file.Close())
}
