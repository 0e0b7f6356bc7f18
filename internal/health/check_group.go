package health

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
)

const (
	// stalledAfter is how long a partition may have work without moving.
	stalledAfter = time.Minute
	// A flow is lagging with more than maxLag records waiting, unless it is known to take
	// under maxWait over them, as a busy flow does.
	maxLag  = 10_000
	maxWait = time.Minute
)

func (m *Monitor) checkGroup(a *assessment, facts Facts) {
	if facts.Group.Err != nil {
		a.cannotCheck("cannot ask Kafka about the processors: " + facts.Group.Err.Error())
		return
	}
	group := facts.Group.Value
	a.add(Subject{Problem: NoProcessor}, ownersAlarm(group))
	m.checkMovement(a, facts.Group.At, group.Positions())
	checkLag(a, facts.Now, group)
}

// Owner returns the name of the processor that has a partition, or "" if none has.
func (g Group) Owner(partition int32) string {
	for _, member := range g.Members {
		if slices.Contains(member.Partitions, partition) {
			return member.Name
		}
	}
	return ""
}

func ownersAlarm(group Group) string {
	if len(group.Members) == 0 {
		return "no processor is running"
	}
	isUnowned := func(p progress.Position) bool { return group.Owner(p.Partition) == "" }
	if slices.ContainsFunc(group.Input, isUnowned) {
		return "some partitions have no owner"
	}
	return ""
}

func checkLag(a *assessment, now time.Time, group Group) {
	lag, complete := group.Lag()
	switch {
	case lag > maxLag && now.Sub(group.ProcessedAsOf) > maxWait:
		a.add(Subject{Problem: Lagging}, humanize.Comma(lag)+" records are waiting, so stock is behind")
	case complete:
		a.add(Subject{Problem: Lagging}, "")
	default:
		unknown := slices.DeleteFunc(group.Positions(), progress.Position.Known)
		a.cannotCheck("the lag is not known in " + namePartitions(unknown))
	}
}

// A movement is what has been seen of one partition's committed offset.
type movement struct {
	offset int64
	// waitingSince is when the partition was first seen to have work at that offset, or zero.
	waitingSince time.Time
	// seenWell says that the partition has been seen idle or moving. Until then it may
	// have been stalled since before this server started.
	seenWell bool
}

func (m *Monitor) checkMovement(a *assessment, at time.Time, positions []progress.Position) {
	if m.movements == nil {
		m.movements = map[Subject]movement{}
	}
	var undecided []progress.Position
	for _, p := range positions {
		if p.Start == kafka.Unknown || p.End == kafka.Unknown {
			continue
		}
		subject := Subject{Problem: PartitionStalled, Topic: p.Topic, Partition: strconv.Itoa(int(p.Partition))}
		before, seen := m.movements[subject]
		if !seen {
			before.offset = p.Next()
		}
		now := before.after(at, p)
		m.movements[subject] = now

		waited := at.Sub(now.waitingSince).Truncate(time.Second)
		switch {
		case !now.waitingSince.IsZero() && waited >= patienceWith(p):
			const stalled = "%s partition %d has work, and has not moved for %s"
			a.add(subject, fmt.Sprintf(stalled, p.Topic, p.Partition, waited))
		case now.seenWell:
			a.add(subject, "")
		default:
			undecided = append(undecided, p)
		}
	}
	if len(undecided) > 0 {
		a.cannotCheck("this server has not yet seen the waiting work move in " + namePartitions(undecided))
	}
}

// patienceWith allows for an owner that has read on. Its offset stays behind an event
// that waits for earlier input, which may take a minute by itself.
func patienceWith(p progress.Position) time.Duration {
	if flow.ReadOffset(p.Commit) > p.Next() {
		return 2 * stalledAfter
	}
	return stalledAfter
}

// after returns the movement once a position has been seen. A rewind is no progress.
func (m movement) after(at time.Time, p progress.Position) movement {
	if p.Next() > m.offset || !hasWork(p) {
		m.waitingSince = time.Time{}
		m.seenWell = true
	}
	if m.waitingSince.IsZero() && hasWork(p) {
		m.waitingSince = at
	}
	m.offset = p.Next()
	return m
}

// hasWork is also true if the log was cut short of the group's offset, or if retention
// has deleted what was waiting. Neither is lag, but a processor has to deal with both.
func hasWork(p progress.Position) bool {
	overtaken := p.Offset >= 0 && p.Next() < p.Start
	return p.Lag() > 0 || p.Offset > p.End || overtaken
}

// namePartitions names the first of some partitions, and counts the rest.
func namePartitions(positions []progress.Position) string {
	first := fmt.Sprintf("%s partition %d", positions[0].Topic, positions[0].Partition)
	if len(positions) == 1 {
		return first
	}
	return first + " and " + english.Plural(len(positions)-1, "other", "")
}
