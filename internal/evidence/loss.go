package evidence

import (
	"context"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// The causes of a Loss.
const (
	// Deleted records were removed by retention before they were processed. It is
	// the cause of a Loss that names none.
	Deleted = ""
	// Truncated records were cut off the end of their log. The span is what had been
	// read of them; any that came after it were never seen. Other records have their offsets now.
	Truncated = "truncated"
	// Recreated records went with their topic. The span is what had been read of them.
	Recreated = "recreated"
)

// A Loss is a range of records that the input or the loop topic no longer holds.
type Loss struct {
	V    int    `json:"v"`
	Type string `json:"type"`
	ID   string `json:"id"`
	kafka.Span
	Cause string `json:"cause,omitempty"`
	// Certain is false if it is not known that anything was lost unprocessed.
	Certain bool      `json:"certain"`
	FoundAt time.Time `json:"foundAt"`
}

const lossPrefix = "lost-"

// StoreLoss records a loss, of which the span, the cause and the certainty are given.
func StoreLoss(ctx context.Context, f *flow.Flow, loss Loss) error {
	loss.V, loss.Type, loss.FoundAt = Version, TypeLost, time.Now().UTC()
	loss.ID = fmt.Sprintf("%s%s-%d-%d-%d", lossPrefix, loss.Topic, loss.Partition, loss.From, loss.To)
	if loss.Cause != Deleted { // the same offsets can be lost again
		loss.ID += fmt.Sprintf("-%s-%d", loss.Cause, loss.FoundAt.UnixMilli())
	}
	return Store(ctx, f, loss.ID, loss)
}

// Losses returns every lost range of this flow's logs, once each.
func Losses(ctx context.Context, f *flow.Flow) ([]Loss, error) {
	return readSome[Loss](ctx, f, lossPrefix, isOwn)
}
