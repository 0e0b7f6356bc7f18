package httpd

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// memoryPerConnection gives connections about a quarter of the process's memory:
// each has buffers, a stack, a request's head and perhaps a small body.
const memoryPerConnection = 160 << 10

// MaxConnections is how many connections a process with that much memory keeps open.
func MaxConnections(memory int) int { return memory / memoryPerConnection }

const (
	// displaceAfter is how long a caller may keep the server waiting before another can take its place.
	displaceAfter = time.Second
	// A caller that takes less than writePiece in writeStall is cut off, which frees its answer's memory.
	writePiece = 64 << 10
	writeStall = 5 * time.Second
)

// A limitedListener keeps only so many connections open. At the limit, a new one takes the place
// of the one that has waited longest for its caller, so idle and stalled callers shut nobody out.
type limitedListener struct {
	*net.TCPListener
	limit  int
	closed atomic.Bool

	mu   sync.Mutex
	open map[*connection]bool
}

func (l *limitedListener) Accept() (net.Conn, error) {
	accepted, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	c := &connection{TCPConn: accepted, listener: l}
	for !l.admit(c) {
		if l.closed.Load() {
			_ = accepted.Close() // nothing was written to it
			return nil, net.ErrClosed
		}
		time.Sleep(10 * time.Millisecond)
	}
	return c, nil
}

func (l *limitedListener) admit(c *connection) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) >= l.limit {
		displaced := longestWaiting(l.open)
		if displaced == nil {
			return false
		}
		delete(l.open, displaced)
		_ = displaced.TCPConn.Close() // its goroutine sees that, and ends
	}
	l.open[c] = true
	return true
}

func (l *limitedListener) Close() error {
	l.closed.Store(true)
	return l.TCPListener.Close()
}

// longestWaiting returns nil if none has waited for displaceAfter.
func longestWaiting(connections map[*connection]bool) (longest *connection) {
	earliest := time.Now().Add(-displaceAfter)
	for c := range connections {
		if since := c.waitingSince.Load(); since != nil && since.Before(earliest) {
			longest, earliest = c, *since
		}
	}
	return longest
}

type connection struct {
	*net.TCPConn
	listener *limitedListener
	// waitingSince is set while it is the caller's turn: to send a request, or the rest of one.
	waitingSince atomic.Pointer[time.Time]
}

func (c *connection) setWaiting(waiting bool) {
	if waiting {
		c.waitingSince.Store(new(time.Now()))
	} else {
		c.waitingSince.Store(nil)
	}
}

func (c *connection) Write(b []byte) (written int, err error) {
	for piece := range slices.Chunk(b, writePiece) {
		stalled := time.AfterFunc(writeStall, func() { _ = c.Close() })
		n, err := c.TCPConn.Write(piece)
		stalled.Stop()
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *connection) Close() error {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	delete(c.listener.open, c)
	return c.TCPConn.Close()
}

func unwrap(c net.Conn) *connection {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return c.(*connection)
}

// trackState is the server's ConnState. A connection is active once a request's head is in.
func trackState(c net.Conn, state http.ConnState) { unwrap(c).setWaiting(state != http.StateActive) }

type connectionKey struct{}

// withConnection is the server's ConnContext.
func withConnection(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, unwrap(c))
}

// connectionOf gives a request that came by no Server a connection that stands for none.
func connectionOf(r *http.Request) *connection {
	if c, ok := r.Context().Value(connectionKey{}).(*connection); ok {
		return c
	}
	return new(connection)
}
