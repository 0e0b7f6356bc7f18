package httpd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
)

const (
	// smallBodyBytes is the most of a body that waits in memory.
	smallBodyBytes = 16 << 10
	// maxSpooled bounds the disk that larger ones take.
	maxSpooled    = 128
	uploadTimeout = 30 * time.Second
)

// ErrBusy says that a request was turned away for lack of room, before any of it was acted on.
var ErrBusy = errors.New("the server is busy with other requests; try again")

// Patience is how long a request waits for room before it gets ErrBusy.
const Patience = 10 * time.Second

// A Spool receives request bodies. A large one waits on disk until it is whole and there
// is memory for it, so a caller that is slow or stalls holds none that others need.
type Spool struct {
	dir string

	mu sync.Mutex
	// spooling has the connections whose bodies are on disk.
	spooling map[*connection]bool
}

// NewSpool returns a spool in a folder, or in the system's temporary one.
func NewSpool(dir string) *Spool { return &Spool{dir: dir, spooling: map[*connection]bool{}} }

// An Upload is a body that has been received whole. Close frees it.
type Upload struct {
	Size int
	// Commas is at least the number of JSON values that it has, less one and those that only nest.
	Commas int

	head []byte
	// rest is nil for a small body.
	rest  *os.File
	spool *Spool
	from  *connection
}

// Receive reads a request's body. The error for one over the limit is an *http.MaxBytesError.
func (s *Spool) Receive(w http.ResponseWriter, r *http.Request, limit int) (*Upload, error) {
	u := &Upload{spool: s, from: connectionOf(r)}
	u.from.setWaiting(true)
	defer u.from.setWaiting(false)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout)) // or the server's stays
	body := io.TeeReader(http.MaxBytesReader(w, r.Body, int64(limit)), (*measure)(u))
	var err error
	u.head, err = io.ReadAll(io.LimitReader(body, smallBodyBytes))
	if err == nil && len(u.head) == smallBodyBytes {
		err = u.receiveRest(r.Context(), body)
	}
	if err != nil {
		u.Close()
		return nil, err
	}
	return u, nil
}

// measure counts what is written to it.
type measure Upload

func (m *measure) Write(b []byte) (int, error) {
	m.Size += len(b)
	m.Commas += bytes.Count(b, []byte{','})
	return len(b), nil
}

func (u *Upload) receiveRest(ctx context.Context, body io.Reader) (err error) {
	giveUp := time.Now().Add(Patience)
	for !u.spool.admit(u.from) {
		if time.Now().After(giveUp) || !clock.Sleep(ctx, 20*time.Millisecond) {
			_, _ = io.Copy(io.Discard, body) // a caller that is still sending might not see the answer
			return ErrBusy
		}
	}
	u.rest, err = os.CreateTemp(u.spool.dir, "upload-")
	if err != nil {
		u.spool.remove(u.from)
		return fmt.Errorf("keep the request's body on disk: %w", err)
	}
	_ = os.Remove(u.rest.Name()) // so that a kill leaves nothing; Windows allows it only in Close
	_, err = io.Copy(u.rest, body)
	if err != nil && !u.spool.has(u.from) {
		return ErrBusy
	}
	return err
}

// admit gives a connection room on disk. If there is none, it ends the upload that has taken longest.
func (s *Spool) admit(c *connection) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.spooling) >= maxSpooled {
		displaced := longestWaiting(s.spooling)
		if displaced == nil {
			return false
		}
		delete(s.spooling, displaced)
		_ = displaced.SetReadDeadline(time.Now()) // it fails only if the caller has gone
	}
	s.spooling[c] = true
	return true
}

func (s *Spool) has(c *connection) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spooling[c]
}

func (s *Spool) remove(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.spooling, c)
}

// Small reports whether the body is in memory already.
func (u *Upload) Small() bool { return u.rest == nil }

// Load returns the body.
func (u *Upload) Load() ([]byte, error) {
	if u.Small() {
		return u.head, nil
	}
	body := make([]byte, u.Size)
	_, err := u.rest.ReadAt(body[copy(body, u.head):], 0)
	return body, err
}

// Close frees the body's room on disk.
func (u *Upload) Close() {
	if u.Small() {
		return
	}
	// Nothing is read from the file again, and it may be gone already.
	_ = u.rest.Close()
	_ = os.Remove(u.rest.Name())
	u.spool.remove(u.from)
}
