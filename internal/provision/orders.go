package provision

import (
	"context"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/refusal"
)

// AddOrdersTopic makes the orders topic of a flow that is about to be upgraded, and returns its id.
func AddOrdersTopic(ctx context.Context, f *flow.Flow) (id string, err error) {
	wanted := f.OrdersTopic()
	topics, err := f.Client.EnsureTopics(ctx, f.NewTopic(wanted))
	if err != nil {
		return "", err
	}
	made := topics[wanted.Name]
	if made.Partitions != wanted.Partitions || wanted.Name == f.Input {
		return "", refusal.New("Delete that topic if nothing needs it, and upgrade again",
			"%s is in use for something else, and flow %s needs it for orders", wanted.Name, f.Name)
	}
	if err := f.VerifySettings(ctx, made, wanted); err != nil {
		return "", err
	}
	return flow.TopicID(made), nil
}
