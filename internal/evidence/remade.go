package evidence

import (
	"context"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
)

// Remade says that one of the flow's topics was missing, and was made anew. What it held before is gone.
type Remade struct {
	V     int       `json:"v"`
	Type  string    `json:"type"`
	ID    string    `json:"id"`
	Flow  flow.Name `json:"flow"`
	Topic string    `json:"topic"`
	At    time.Time `json:"remadeAt"`
}

// WasEvidence reports whether the topic is the evidence topic itself.
func (r *Remade) WasEvidence() bool { return r.Topic == r.Flow.Evidence() }

// StoreRemade records that a topic has just been made anew.
func StoreRemade(ctx context.Context, f *flow.Flow, topic string) error {
	now := time.Now().UTC()
	id := fmt.Sprintf("remade-%s-%d", topic, now.UnixMilli())
	return Store(ctx, f, id, Remade{V: Version, Type: TypeRemade, ID: id, Flow: f.Name, Topic: topic, At: now})
}
