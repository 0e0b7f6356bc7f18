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
	Topic string    `json:"topic"`
	At    time.Time `json:"remadeAt"`
}

// StoreRemade records that a topic has just been made anew.
func StoreRemade(ctx context.Context, f *flow.Flow, topic string) error {
	now := time.Now().UTC()
	id := fmt.Sprintf("remade-%s-%d", topic, now.UnixMilli())
	return Store(ctx, f, id, Remade{V: Version, Type: TypeRemade, ID: id, Topic: topic, At: now})
}
