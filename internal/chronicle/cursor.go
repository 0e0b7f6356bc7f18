// Package chronicle reads a ledger's history as a whole: from Kafka, a mirror, a server's folder or an
// export. It gives the records that count, up to a cut at which every order agrees with its lines.
package chronicle

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/stockledger/stockledger/internal/changelog"
)

// A Line is a record as it is stored.
type Line struct {
	// Key is nil in an export, which has only values.
	Key, Value []byte
	// Offset is a line's number in an export, from 1.
	Offset        int64
	Birth         changelog.Birth
	Transactional bool
	// Micros is when a record of the input reached Kafka.
	Micros int64
}

// A Batch is some of a stream's lines, in memory of its own.
type Batch struct {
	lines []Line
	bytes []byte
}

// Add appends a copy of a line.
func (b *Batch) Add(line Line) {
	line.Key, line.Value = b.copy(line.Key), b.copy(line.Value)
	b.lines = append(b.lines, line)
}

func (b *Batch) copy(text []byte) []byte {
	if text == nil {
		return nil
	}
	b.bytes = append(b.bytes, text...)
	return b.bytes[len(b.bytes)-len(text):]
}

func (b *Batch) size() int {
	const lineBytes = 96
	return len(b.bytes) + len(b.lines)*lineBytes
}

// A Stream is lines in order. It holds little memory between calls, so that many can be open.
type Stream interface {
	// Fill adds the next lines to a batch until that has about maxBytes. It adds none at the end.
	Fill(ctx context.Context, batch *Batch, maxBytes int) error
	Close()
}

// A Cursor steps through a stream, while the next batch is being read.
type Cursor struct {
	stream     Stream
	batchBytes int
	// filling bounds how many of a set of cursors read at once.
	filling *semaphore.Weighted

	batch, next *Batch
	at          int
	// filled is closed once next is read, or fillErr says why not. It is nil while that is not under way.
	filled   chan struct{}
	fillErr  error
	hasEnded bool
}

// NewCursors returns a cursor for each stream. Together they hold about that many bytes.
func NewCursors(streams []Stream, memory int) []*Cursor {
	const mostFillingAtOnce = 3
	filling := semaphore.NewWeighted(mostFillingAtOnce)
	cursors := make([]*Cursor, len(streams))
	for i, stream := range streams {
		batchBytes := min(max(memory/2/len(streams), 32<<10), 6<<20)
		cursors[i] = &Cursor{stream: stream, batchBytes: batchBytes, filling: filling, batch: new(Batch)}
	}
	return cursors
}

// Peek returns the line at the cursor, or nil at the end. It is valid until the Peek after Advance.
func (c *Cursor) Peek(ctx context.Context) (*Line, error) {
	if c.at < len(c.batch.lines) {
		return &c.batch.lines[c.at], nil
	}
	if c.hasEnded {
		return nil, nil
	}
	if c.filled == nil {
		c.startFilling(ctx, new(Batch))
	}
	<-c.filled
	c.filled = nil
	if c.fillErr != nil || len(c.next.lines) == 0 {
		c.hasEnded, c.batch, c.next = true, new(Batch), nil
		return nil, c.fillErr
	}
	used := c.batch
	c.batch, c.at = c.next, 0
	c.startFilling(ctx, used)
	return &c.batch.lines[0], nil
}

func (c *Cursor) startFilling(ctx context.Context, batch *Batch) {
	batch.lines, batch.bytes = batch.lines[:0], batch.bytes[:0]
	filled := make(chan struct{})
	c.next, c.filled = batch, filled
	go func() {
		defer close(filled)
		c.fillErr = c.filling.Acquire(ctx, 1)
		if c.fillErr == nil {
			c.fillErr = c.stream.Fill(ctx, batch, c.batchBytes)
			c.filling.Release(1)
		}
	}()
}

// Advance moves past the line that Peek has returned, and reports whether that was the last of its batch.
func (c *Cursor) Advance() (endsBatch bool) {
	c.at++
	return c.at == len(c.batch.lines)
}

// passed returns the last line that Advance has moved past, if the batch still has it.
func (c *Cursor) passed() *Line {
	if c.at == 0 || c.hasEnded {
		return nil
	}
	return &c.batch.lines[c.at-1]
}

// Close waits for any reading to end, which is soon if its context has.
func (c *Cursor) Close() {
	if c.filled != nil {
		<-c.filled
	}
	c.stream.Close()
}
