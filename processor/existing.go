package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/provision"
)

// An Existing says whether a Setup's flow is there already.
type Existing struct {
	Exists bool `json:"exists"`
	// Conflict, if set, is why Init would refuse the Setup.
	Conflict string `json:"conflict,omitempty"`
}

// FindExisting compares a setup with the flow of its name, as Init would. It changes nothing.
func FindExisting(ctx context.Context, setup Setup) (Existing, error) {
	spec, err := setup.spec()
	if err != nil {
		return Existing{}, err
	}
	f, err := flow.Open(ctx, setup.Kafka, setup.Flow)
	if errors.Is(err, flow.ErrNoFlow) {
		return Existing{}, nil
	}
	if err != nil {
		return Existing{}, err
	}
	defer f.Client.Close()
	return Existing{Exists: true, Conflict: conflict(spec, f)}, nil
}

// conflict says why a flow that exists is not the one that was asked for, or is empty if it is.
func conflict(spec provision.Spec, f *flow.Flow) string {
	found := difference(spec, f)
	if found == "" {
		return ""
	}
	return fmt.Sprintf("flow %s already exists with %s", spec.Name, found)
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
	case spec.Opening != f.Opening:
		return fmt.Sprintf("a different opening stock (%d keys)", f.Opening.Keys)
	case cmp.Or(spec.Start, "earliest") != cmp.Or(f.StartSpec, "earliest"):
		return fmt.Sprintf("the starting point %q", cmp.Or(f.StartSpec, "earliest"))
	}
	return ""
}
