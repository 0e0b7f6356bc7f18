// Package health decides whether a flow is healthy. It does no I/O and reads no
// clock: a server gives it facts, and shows what it concludes.
package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/evidence"
)

const (
	maxStaleness = 30 * time.Second
	// lossIsProblemFor is how long lost input counts. No repair can bring it back, so only time clears it.
	lossIsProblemFor = 24 * time.Hour
)

// Facts are what one server knows about its flow at one moment.
type Facts struct {
	Now time.Time
	// KafkaError is set if Kafka could not be asked about the processors.
	KafkaError        error
	Processors        int
	UnownedPartitions int
	ViewReady         bool
	ViewStaleSeconds  float64
	Evidence          Summary
}

// Problems says, in words, why the flow is not healthy. For a healthy flow the list is empty, but not nil.
func Problems(facts Facts) []string {
	problems := []string{}
	switch {
	case facts.KafkaError != nil:
		problems = append(problems, "cannot ask Kafka about the processors: "+facts.KafkaError.Error())
	case facts.Processors == 0:
		problems = append(problems, "no processor is running")
	case facts.UnownedPartitions > 0:
		problems = append(problems, "some partitions have no owner")
	}
	switch {
	case !facts.ViewReady:
		problems = append(problems, "this server's view is still catching up")
	case facts.ViewStaleSeconds > maxStaleness.Seconds():
		problems = append(problems, fmt.Sprintf("this server's view may be %.0f s out of date", facts.ViewStaleSeconds))
	}
	if facts.Evidence.Failing {
		const untrusted = "a replay found that the history or the input cannot be trusted; see `stockledger evidence`"
		problems = append(problems, untrusted)
	}
	if rows := facts.Evidence.DriftRows; rows > 0 {
		problems = append(problems, fmt.Sprintf("a replay found %d drifted rows that are not repaired", rows))
	}
	isRecent := func(loss evidence.Loss) bool { return facts.Now.Sub(loss.FoundAt) < lossIsProblemFor }
	if slices.ContainsFunc(facts.Evidence.Losses, isRecent) {
		problems = append(problems, "input was deleted before it was processed")
	}
	return problems
}
