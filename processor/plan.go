package processor

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/internal/refusal"
)

// An InitPlan says what Init would do.
type InitPlan struct {
	// Exists says that Flow is there already. Otherwise it is what Init would make, but for its ids.
	Exists bool
	Flow   Flow
	// Rules are those by which the flow reads its input, with Flow.Mapping.
	Rules codec.Rules
}

// PlanInit makes those of Init's checks that need nothing to be created, and fails
// where they would. It changes nothing.
func PlanInit(ctx context.Context, setup Setup) (InitPlan, error) {
	spec, err := setup.spec()
	if err != nil {
		return InitPlan{}, err
	}
	client, err := kafka.Connect(ctx, setup.Kafka)
	if err != nil {
		return InitPlan{}, err
	}
	defer client.Close()
	f, exists, err := setup.loadOrMake(ctx, client, &spec, provision.Draft)
	if err != nil {
		return InitPlan{}, err
	}
	plan := InitPlan{Exists: exists, Flow: describe(f), Rules: f.Rules()}
	if !exists {
		return plan, nil
	}
	if err := checkSameFlow(spec, f); err != nil {
		return InitPlan{}, err
	}
	plan.Flow.RemadeTopics, err = provision.PlanRestore(ctx, f, spec)
	return plan, err
}

// checkSameFlow refuses a flow that is not the one that was asked for, or that only an import may finish.
func checkSameFlow(spec provision.Spec, f *flow.Flow) error {
	if f.IsImporting() {
		return flow.ErrImporting
	}
	found := difference(spec, f)
	if found == "" {
		return nil
	}
	return refusal.New("A flow's record never changes: repeat its init exactly, or use another Config.Flow",
		"flow %s already exists with %s", spec.Name, found)
}

// difference names what a flow has in place of what was asked for, if anything.
func difference(spec provision.Spec, f *flow.Flow) string {
	hasNoMapping := spec.Mapping.Equal(codec.Mapping{}) && spec.Mapping.Timezone == "" // UTC equals none, and says more
	saysNoMore := hasNoMapping && spec.Opening == flow.Opening{} && spec.Start == ""
	awaitsOpening := !f.Opened && f.Opening != flow.Opening{}
	switch {
	case spec.Input != "" && spec.Input != f.Input:
		return "the input topic " + f.Input
	case spec.ExactPartitions && spec.InputPartitions != f.Partitions:
		return fmt.Sprintf("%d partitions, not %d", f.Partitions, spec.InputPartitions)
	case saysNoMore && !awaitsOpening:
		return ""
	case saysNoMore:
		return "an opening stock that an interrupted init did not finish"
	case !spec.Mapping.Equal(f.Mapping):
		return "another way of decoding events"
	case spec.Opening.Digest == f.Opening.Digest && !spec.Opening.At.Equal(f.Opening.At):
		return "an opening stock that is dated " + f.OpeningTime().Format(time.RFC3339Nano)
	case spec.Opening.Digest != f.Opening.Digest || spec.Opening.Keys != f.Opening.Keys:
		return fmt.Sprintf("a different opening stock, whose count of keys is %d", f.Opening.Keys)
	case cmp.Or(spec.Start, "earliest") != cmp.Or(f.StartSpec, "earliest"):
		return fmt.Sprintf("the starting point %q", cmp.Or(f.StartSpec, "earliest"))
	}
	return ""
}
