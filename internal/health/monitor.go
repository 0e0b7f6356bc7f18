package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/progress"
)

// MaxStaleness is how old a server's copy of a topic may be before it is no longer relied on.
const MaxStaleness = 30 * time.Second

// Facts are what one server knows about its flow at one moment.
type Facts struct {
	Now time.Time
	// FlowOpenedAt is from OpenedAt, and Importing says that the flow's import is not finished.
	FlowOpenedAt time.Time
	Importing    bool

	Group   Sample[Group]
	Topics  Sample[Topics]
	Overdue Sample[Overdue]

	ViewReady       bool
	ViewCurrentAsOf time.Time

	Evidence Summary
	// EvidenceCurrentAsOf is zero until the whole evidence topic has been read.
	EvidenceCurrentAsOf time.Time
}

// OpenedAt returns when a flow was made, or when its import finished. It is zero until then.
func OpenedAt(f *flow.Flow) time.Time {
	if f.Lineage != nil {
		return f.Import.FinishedAt
	}
	return f.CreatedAt
}

// A Sample is the answer to a question, or why there is none.
type Sample[T any] struct {
	// At is when the question was asked.
	At    time.Time
	Value T
	Err   error
}

// Group is who the processors are, and how far they have come.
type Group struct {
	progress.Snapshot
	Members []progress.Member
	// ProcessedAsOf is a time before which all input has been processed, or zero if none is known.
	ProcessedAsOf time.Time
}

// Topics is the state of the input and of the flow's own topics.
type Topics struct {
	Defects []flow.Defect
	Copies  flow.Copies
}

// A Monitor judges one set of facts after another. It keeps an alarm until it has seen
// the cause gone. The zero Monitor is ready for use, by one goroutine at a time.
type Monitor struct {
	alarms    []Check
	movements map[Subject]movement
	// mostBrokers keeps a broker that is down from excusing a missing replica.
	mostBrokers int
}

// Assess returns every check that the facts allow, and then the alarms that they cannot end.
// The flow is healthy if none has failed.
func (m *Monitor) Assess(facts Facts) []Check {
	var a assessment
	if facts.Importing {
		a.cannotCheck(flow.ErrImporting.Error())
	}
	m.checkGroup(&a, facts)
	m.checkTopics(&a, facts.Topics)
	checkView(&a, facts)
	checkOverdue(&a, facts.Overdue)
	checkEvidence(&a, facts)
	a.add(Subject{Problem: Unchecked}, strings.Join(a.gaps, "; "))

	const lastSeen = "when it could last be checked, "
	for _, alarm := range m.alarms {
		checked := slices.ContainsFunc(a.checks, func(c Check) bool { return c.Subject == alarm.Subject })
		if !checked {
			a.add(alarm.Subject, lastSeen+strings.TrimPrefix(alarm.Alarm, lastSeen))
		}
	}
	m.alarms = Alarms(a.checks)
	return a.checks
}

// Alarms returns the checks that have failed.
func Alarms(checks []Check) []Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return !c.Failed() })
}

// An assessment collects the checks that were made, and the reasons why others were not.
type assessment struct {
	checks []Check
	gaps   []string
}

func (a *assessment) add(subject Subject, alarm string) {
	a.checks = append(a.checks, Check{Subject: subject, Alarm: alarm})
}

func (a *assessment) cannotCheck(reason string) { a.gaps = append(a.gaps, reason) }

func checkView(a *assessment, facts Facts) {
	var alarm string
	staleness := facts.Now.Sub(facts.ViewCurrentAsOf)
	switch {
	case !facts.ViewReady:
		alarm = "this server's view is still catching up"
	case facts.ViewCurrentAsOf.IsZero():
		alarm = "this server's view has never been known to be complete"
	case staleness > MaxStaleness:
		alarm = fmt.Sprintf("this server's view may be %.0f s out of date", staleness.Seconds())
	}
	a.add(Subject{Problem: ViewStale}, alarm)
}
