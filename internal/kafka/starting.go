package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/stockledger/stockledger/internal/clock"
)

// startingFor bounds how long a broker is given to hear of its cluster's topics.
// It also delays the very first topic of a cluster that uses ZooKeeper.
const startingFor = 15 * time.Second

// A startWatch remembers since when a cluster has listed no topic.
type startWatch struct {
	mu         sync.Mutex
	blankSince time.Time
}

// describeOnceStarted is describe, with patience for a cluster that is starting. With
// ZooKeeper, brokers then call every topic unknown until a controller has been elected.
func (c *Client) describeOnceStarted(ctx context.Context, name string) (Topic, []kmsg.MetadataResponseBroker, error) {
	t, brokers, err := describe(ctx, c.kgo, name)
	if !Missing(err) || !c.usesZooKeeper(ctx) {
		c.start.noteBlank(false)
		return t, brokers, err
	}
	for c.start.noteBlank(!c.listsTopics(ctx)) {
		if !clock.Sleep(ctx, 100*time.Millisecond) {
			return t, brokers, context.Cause(ctx)
		}
	}
	return describe(ctx, c.kgo, name)
}

// noteBlank records whether the cluster lists no topic, and reports whether it may still be starting.
func (w *startWatch) noteBlank(blank bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !blank {
		w.blankSince = time.Time{}
		return false
	}
	if w.blankSince.IsZero() {
		w.blankSince = time.Now()
	}
	return time.Since(w.blankSince) < startingFor
}

// usesZooKeeper goes by a request that only such a cluster's controller sends.
func (c *Client) usesZooKeeper(ctx context.Context) bool {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "stockledger", "1"
	offered, err := ask[*kmsg.ApiVersionsResponse](ctx, c.kgo, request)
	return err == nil && kversion.FromApiVersionsResponse(offered).HasKey(kmsg.LeaderAndISR.Int16())
}

func (c *Client) listsTopics(ctx context.Context) bool {
	all, err := ask[*kmsg.MetadataResponse](ctx, c.kgo, kmsg.NewPtrMetadataRequest())
	return err == nil && len(all.Topics) > 0
}
