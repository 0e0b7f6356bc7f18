package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

// serverMemory is what the rig gives each daemon.
const serverMemory = 128 << 20

// sendRaw opens a connection, which ends with the test, and writes text to it.
func (d *daemon) sendRaw(text string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(d.url, "http://"))
	require.NoError(d.r.t, err)
	d.r.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(d.r.t, conn.SetDeadline(time.Now().Add(patience)))
	_, _ = conn.Write([]byte(text)) // the server may have given its place to another
	return conn
}

func unfinishedPost(sentBytes int) string {
	const head = "POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
	return fmt.Sprintf(head, client.MaxBodyBytes) + strings.Repeat(" ", sentBytes)
}

// largestPost is nearly as many events, and as many bytes, as a request may have.
func largestPost() string {
	long := strings.Repeat("x", 240)
	events := make([]string, client.MaxEvents)
	for i := range events {
		events[i] = event{ID: fmt.Sprint(long, i), Seller: long, SKU: long, Delta: 1, Time: someDay}.json()
	}
	return "[" + strings.Join(events, ",") + "]"
}

func TestLargePostsStayWithinMemory(t *testing.T) {
	heavy(t)
	s := newFlow(t, 2).view()
	body := largestPost()
	const posts = 12
	statuses := make([]int, posts)
	var posting sync.WaitGroup
	for i := range posts {
		posting.Go(func() {
			got := s.call(http.MethodPost, "/v1/events", body)
			statuses[i] = got.status
			if got.status != http.StatusAccepted {
				assert.Equal(t, http.StatusServiceUnavailable, got.status, got.body)
				assert.NotEmpty(t, got.header.Get("Retry-After"))
			}
		})
	}
	manyValues := `{"keys":[` + strings.Repeat("{},", 300_000) + `{}]}`
	batch := s.call(http.MethodPost, "/v1/stock/batch", manyValues)
	posting.Wait()
	t.Logf("peak %d MiB, statuses %v", peakResident(s.cmd)>>20, statuses)
	require.Less(t, peakResident(s.cmd), serverMemory)
	require.Contains(t, statuses, http.StatusAccepted)
	require.Equal(t, http.StatusRequestEntityTooLarge, batch.status)
}

func TestStalledCallersStarveNobody(t *testing.T) {
	heavy(t)
	r := newFlow(t, 1)
	r.commit(r.forged(mug("e1", 4), 1, 4))
	s := r.view()
	large := unfinishedPost(1 << 20)
	for range 150 {
		s.sendRaw(large)
	}
	// These are more than the server has connections for.
	for range 300 {
		s.sendRaw(unfinishedPost(10))
		s.sendRaw("GET /v1/sto")
		s.sendRaw("GET " + mugPath + "/events/none?wait=1m HTTP/1.1\r\nHost: localhost\r\n\r\n")
	}

	honest, err := client.New(client.Config{Server: s.url})
	require.NoError(t, err)
	// The server would give up on the stalled uploads by itself after this.
	ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
	defer cancel()
	events := make([]ledger.Event, 1000)
	for i := range events {
		events[i] = ledger.Event{EventID: fmt.Sprint(i), SellerID: "acme", SKU: "CUP", EventTime: someDay}
	}
	for _, some := range [][]ledger.Event{events[:1], events} {
		_, err = honest.PostEvents(ctx, some...)
		require.NoError(t, err)
	}
	stock, err := honest.Fresh().Stock(ctx, "acme", "MUG")
	require.NoError(t, err)
	require.EqualValues(t, 4, stock.Quantity)
	t.Logf("peak %d MiB", peakResident(s.cmd)>>20)
	require.Less(t, peakResident(s.cmd), serverMemory)
}

func TestScansEndWhenTheirCallersHangUp(t *testing.T) {
	heavy(t)
	r := newFlow(t, 1)
	entries := make([]*kgo.Record, 150_000)
	first := r.forged(mug("e%[1]d", 1), 0, 0)
	format := strings.Replace(string(first.Value), `"seq":0,"quantity":0`, `"seq":%[1]d,"quantity":%[1]d`, 1)
	for i := range entries {
		entries[i] = &kgo.Record{Topic: first.Topic, Key: first.Key, Value: fmt.Appendf(nil, format, i+1)}
	}
	r.commit(entries...)
	s := r.view()
	// Its other readers start after it is ready, and their goroutines must not pass for scans.
	s.answers(http.StatusOK, http.MethodGet, "/v1/rejections?fresh=true", "")
	s.answers(http.StatusOK, http.MethodGet, "/v1/status?fresh=true", "")
	cpuSecondsOf := func(work func()) float64 {
		idle, before := s.sum("go_goroutines"), s.sum("process_cpu_seconds_total")
		work()
		eventually(t, "the server is idle", func() bool { return s.sum("go_goroutines") < idle+25 })
		return s.sum("process_cpu_seconds_total") - before
	}
	const past = mugPath + "?asOf=now"
	tenWholeScans := cpuSecondsOf(func() {
		for range 10 {
			s.answers(http.StatusOK, http.MethodGet, past, "")
		}
	})
	abandoned := cpuSecondsOf(func() {
		for range 200 {
			require.NoError(t, s.sendRaw("GET "+past+" HTTP/1.1\r\nHost: localhost\r\n\r\n").Close())
		}
		s.answers(http.StatusOK, http.MethodGet, past, "")
	})
	t.Logf("CPU: %.2f s for 10 scans, %.2f s for 200 abandoned ones", tenWholeScans, abandoned)
	require.Less(t, abandoned, 8*tenWholeScans, "20 times as many would have run to their ends")
}
