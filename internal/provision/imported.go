package provision

import (
	"context"
	"fmt"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

const addPartitions = "Add some with: kafka-topics.sh --bootstrap-server BROKER --alter --topic %s --partitions %d"

// CheckImported refuses a flow that an import could not make. The input is zero if it is missing. It creates nothing.
func CheckImported(ctx context.Context, cl *kafka.Client, record flow.Record, input kafka.Topic) error {
	if err := checkInputName(&flow.Flow{Record: record}); err != nil {
		return err
	}
	if input.Name != "" && input.Partitions < record.Partitions {
		return refusal.New(fmt.Sprintf(addPartitions, input.Name, record.Partitions),
			"the input topic %s has %d partitions, and a flow of %d needs at least as many",
			input.Name, input.Partitions, record.Partitions)
	}
	return checkGroupUnused(ctx, cl, record.Name)
}

// CreateImported is Create for the flow of an import, whose record lacks only its ids. The flow
// stays closed until that import has finished.
func CreateImported(ctx context.Context, cl *kafka.Client, record flow.Record) (*flow.Flow, error) {
	record.V, record.ID = flow.RecordVersion, newFlowID()
	return loadWinner(ctx, cl, record.Name, publish(ctx, &flow.Flow{Client: cl, Record: record}))
}
