package provision

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// PlanRestore returns those of a flow's topics that are missing and hold no part of
// the ledger. It refuses a flow with any other defect.
func PlanRestore(ctx context.Context, f *flow.Flow, spec Spec) (missing []string, err error) {
	defects, err := f.Defects(ctx)
	if err != nil {
		return nil, err
	}
	replaceable := []string{f.Name.Stock(), f.Name.Rejected(), f.Name.Evidence(), f.Name.Loop()}
	for _, defect := range defects {
		if defect.Kind != flow.Missing || !slices.Contains(replaceable, defect.Topic) {
			return nil, defect.Err
		}
		missing = append(missing, defect.Topic)
	}
	if spec.RejectionRetention != 0 && !slices.Contains(missing, f.Name.Rejected()) {
		if err := checkRejectionRetention(ctx, f, flow.RejectionSettings(spec.recordedRetention())); err != nil {
			return nil, err
		}
	}
	return missing, f.VerifyEnds(ctx, kafka.Stable)
}

// Restore makes anew the topics that PlanRestore finds, and returns their names.
func Restore(ctx context.Context, f *flow.Flow, spec Spec) (remade []string, err error) {
	remade, err = PlanRestore(ctx, f, spec)
	if err != nil || len(remade) == 0 {
		return nil, err
	}
	record := f.Record
	if spec.RejectionRetention != 0 {
		record.RejectionRetention = spec.recordedRetention()
	}
	var wanted []kafka.NewTopic
	for _, topic := range f.Topics() {
		if slices.Contains(remade, topic.Name) {
			wanted = append(wanted, record.NewTopic(topic))
		}
	}
	if _, err := f.Client.EnsureTopics(ctx, wanted...); err != nil {
		return nil, err
	}
	for _, topic := range remade {
		// Replays and servers must know that what it held is gone.
		if err := evidence.StoreRemade(ctx, f, topic); err != nil {
			return remade, err
		}
	}
	return remade, f.Verify(ctx)
}

// checkRejectionRetention refuses a retention that was asked for and that the rejected topic does not have.
func checkRejectionRetention(ctx context.Context, f *flow.Flow, want kafka.Settings) error {
	topic := f.Name.Rejected()
	actual, err := f.Client.Settings(ctx, topic)
	if err != nil {
		return err
	}
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if actual[topic][name] != want[name] {
			changes = append(changes, name+"="+want[name])
		}
	}
	if len(changes) == 0 {
		return nil
	}
	const change = "Drop Setup.RejectionRetention, or change the topic with: " +
		"kafka-configs.sh --bootstrap-server BROKER --alter --topic %s --add-config %s"
	return refusal.New(fmt.Sprintf(change, topic, strings.Join(changes, ",")),
		"%s already exists with another retention", topic)
}
