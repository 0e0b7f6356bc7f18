package main

import (
	"fmt"
	"math"

	"github.com/stockledger/stockledger/client"
)

// outOfDateSeconds is more than a working server or processor is ever behind.
const outOfDateSeconds = 5

// doubts tells the user what a command's answers may lack, once for each reason.
type doubts struct {
	toldOfStaleness, toldOfLag bool
	// outOfDate says that some answer was further behind than live traffic explains.
	outOfDate bool
}

func (d *doubts) tell(freshness client.Freshness) {
	stale := freshness.StaleSeconds > outOfDateSeconds
	if stale && !d.toldOfStaleness {
		note(fmt.Sprintf("The server may be %.0f s out of date.", freshness.StaleSeconds))
		d.toldOfStaleness = true
	}
	if lag := describeInputLag(freshness); lag != "" && !d.toldOfLag {
		note(lag)
		d.toldOfLag = true
	}
	d.outOfDate = d.outOfDate || stale || !keepsUp(freshness)
}

// describeInputLag is empty for a ledger that has processed all its input.
func describeInputLag(freshness client.Freshness) string {
	var text string
	switch {
	case freshness.Lag == nil:
		text = "It is not known how many records the ledger is behind its input"
	case *freshness.Lag > 0:
		text = "The ledger is " + count(*freshness.Lag, "record") + " behind its input"
	default:
		return ""
	}
	if freshness.LagSeconds == nil {
		return text + "."
	}
	return fmt.Sprintf("%s; it has all that is over %.0f s old.", text, math.Ceil(*freshness.LagSeconds))
}

// keepsUp reports whether the ledger is known to have all but the latest input.
func keepsUp(freshness client.Freshness) bool {
	idle := freshness.Lag != nil && *freshness.Lag == 0
	return idle || freshness.LagSeconds != nil && *freshness.LagSeconds <= outOfDateSeconds
}
