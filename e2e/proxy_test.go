package e2e

import (
	byteorder "encoding/binary"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A proxy stands between a process and the brokers, and can lose or hold back
// any request or response. It passes itself off as each broker.
type proxy struct {
	r       *rig
	brokers string

	mu     sync.Mutex
	ports  map[string]int32
	conns  map[net.Conn]bool
	down   bool
	faults faults
	// metadata, if set, edits what a broker says of the cluster.
	metadata func(broker string, resp *kmsg.MetadataResponse)
	// requests counts those that have arrived, by their key.
	requests [kmsg.MaxKey + 1]atomic.Int64
}

// faults is asked about each request before the broker gets it, and again
// before its response is passed back. It may block; true cuts the connection.
type faults func(req kmsg.Request, answered bool) (cut bool)

func (r *rig) proxy() *proxy {
	p := &proxy{r: r, ports: map[string]int32{}, conns: map[net.Conn]bool{}}
	var seeds []string
	for broker := range strings.SplitSeq(r.brokers, ",") {
		seeds = append(seeds, "127.0.0.1:"+strconv.Itoa(int(p.portFor(broker))))
	}
	p.brokers = strings.Join(seeds, ",")
	r.t.Cleanup(func() { p.setDown(true) })
	return p
}

func (p *proxy) flag() string { return "--brokers=" + p.brokers }

func (p *proxy) inject(f faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = f
}

func (p *proxy) editMetadata(edit func(broker string, resp *kmsg.MetadataResponse)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.metadata = edit
}

// hold keeps back what matches until it is let go, on to the broker or not.
func (p *proxy) hold(matches faults) (held func() bool, release func(deliver bool)) {
	var caught, delivered atomic.Bool
	released := make(chan struct{})
	p.inject(func(req kmsg.Request, answered bool) bool {
		if !matches(req, answered) {
			return false
		}
		caught.Store(true)
		select {
		case <-released:
		case <-p.r.t.Context().Done():
		}
		return !delivered.Load()
	})
	return caught.Load, func(deliver bool) {
		delivered.Store(deliver)
		p.inject(nil)
		close(released)
	}
}

func before(key kmsg.Key) faults {
	return func(req kmsg.Request, answered bool) bool { return req.Key() == key.Int16() && !answered }
}

func after(key kmsg.Key) faults {
	return func(req kmsg.Request, answered bool) bool { return req.Key() == key.Int16() && answered }
}

// heartbeats waits for a few, which is time enough for a processor to do
// whatever it is going to.
func (p *proxy) heartbeats(n int64) {
	arrived := &p.requests[kmsg.Heartbeat]
	target := arrived.Load() + n
	eventually(p.r.t, "the processor has sent heartbeats", func() bool { return arrived.Load() >= target })
}

// setDown cuts every connection, and while down refuses new ones.
func (p *proxy) setDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
	for conn := range p.conns {
		_ = conn.Close()
	}
	clear(p.conns)
}

func (p *proxy) portFor(broker string) int32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if port, ok := p.ports[broker]; ok {
		return port
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(p.r.t, err)
	p.r.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client, broker)
		}
	}()
	p.ports[broker] = int32(listener.Addr().(*net.TCPAddr).Port)
	return p.ports[broker]
}

func (p *proxy) admit(client net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns[client] = true
	return !p.down
}

func (p *proxy) cuts(req kmsg.Request, answered bool) bool {
	p.mu.Lock()
	f := p.faults
	p.mu.Unlock()
	return f != nil && f(req, answered)
}

// relay passes on one request at a time, as a broker would take them.
func (p *proxy) relay(client net.Conn, address string) {
	defer client.Close()
	broker, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer broker.Close()
	admitted := p.admit(client)
	if !admitted {
		return
	}
	for {
		frame, err := readFrame(client)
		if err != nil {
			return
		}
		req := parseRequest(frame)
		p.requests[req.Key()].Add(1)
		if p.cuts(req, false) {
			return
		}
		if err := writeFrame(broker, frame); err != nil {
			return
		}
		frame, err = readFrame(broker)
		if err != nil || p.cuts(req, true) {
			return
		}
		if err := writeFrame(client, p.readdress(address, req, frame)); err != nil {
			return
		}
	}
}

func readFrame(conn net.Conn) ([]byte, error) {
	var size uint32
	if err := byteorder.Read(conn, byteorder.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(conn, frame)
	return frame, err
}

func writeFrame(conn net.Conn, frame []byte) error {
	_, err := conn.Write(append(byteorder.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	return err
}

func parseRequest(frame []byte) kmsg.Request {
	number := func(at int) int16 { return int16(byteorder.BigEndian.Uint16(frame[at:])) }
	req := kmsg.RequestForKey(number(0))
	req.SetVersion(number(2))
	body := frame[10+max(0, number(8)):] // past the client id
	if req.IsFlexible() {
		body = body[1:]
	}
	_ = req.ReadFrom(body) // the broker judges it
	return req
}

// readdress puts the proxy's ports in the responses that name brokers.
func (p *proxy) readdress(broker string, req kmsg.Request, frame []byte) []byte {
	if req.Key() != kmsg.Metadata.Int16() && req.Key() != kmsg.FindCoordinator.Int16() {
		return frame
	}
	resp, header := req.ResponseKind(), 4
	if req.IsFlexible() {
		header++
	}
	if err := resp.ReadFrom(frame[header:]); err != nil {
		return frame
	}
	swap := func(host string, port *int32) {
		if *port > 0 {
			*port = p.portFor(net.JoinHostPort(host, strconv.Itoa(int(*port))))
		}
	}
	switch resp := resp.(type) {
	case *kmsg.MetadataResponse:
		p.mu.Lock()
		if p.metadata != nil {
			p.metadata(broker, resp)
		}
		p.mu.Unlock()
		for i, b := range resp.Brokers {
			swap(b.Host, &resp.Brokers[i].Port)
		}
	case *kmsg.FindCoordinatorResponse:
		for i, c := range resp.Coordinators {
			swap(c.Host, &resp.Coordinators[i].Port)
		}
	}
	return resp.AppendTo(frame[:header:header])
}
