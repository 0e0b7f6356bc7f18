package flow

import (
	"context"

	"github.com/stockledger/stockledger/internal/kafka"
)

// LoadMirrored reads the copy of a flow that a mirror has made, whose topics' names have a prefix. A
// mirror writes outside transactions, so every record that can be read is believed.
func LoadMirrored(ctx context.Context, cl *kafka.Client, name Name, prefix string) (*Flow, error) {
	f := newFlow(cl)
	f.isMirrored = true
	return f, f.load(ctx, name, prefix+name.FlowTopic(), kafka.Stable)
}
