package engine_test

import (
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
)

// maxDue is small, so that due work takes several ticks.
const maxDue = 2

func (s *script) readArrival(t *testing.T, d *datadriven.TestData) {
	partition, arrived := 0, s.now.Format(clockTime)
	d.MaybeScanArgs(t, "partition", &partition)
	d.MaybeScanArgs(t, "arrived", &arrived)
	at, err := time.Parse(time.DateOnly+" "+clockTime, s.now.Format(time.DateOnly)+" "+arrived)
	require.NoError(t, err)
	s.lane, s.arrived = engine.Lane{Partition: int32(partition)}, at
}

func (s *script) agenda(t *testing.T, maxDue int) *engine.Agenda {
	if !s.isBehind {
		s.settledMillis = s.now.UnixMilli()
	}
	tick := engine.TickTime{SettledMillis: s.settledMillis, MaxDue: maxDue}
	return s.step(t, &engine.Item{Kind: engine.Tick, Time: tick}).Agenda
}

// tick does all the work that is due, and describes it.
func (s *script) tick(t *testing.T) (out []string) {
	for due := s.agenda(t, maxDue).Due; len(due) > 0; due = s.agenda(t, maxDue).Due {
		for _, item := range due {
			result := s.step(t, &item)
			switch {
			case result.Outcome != "":
				out = append(out, item.EventID+" "+describe(&item, &result))
			case result.Entry != nil:
				out = append(out, item.Hold.ID+" expires: "+describeEntry(result.Entry))
			}
		}
	}
	return out
}

// fallBehind leaves the settled time a minute back.
func (s *script) fallBehind(t *testing.T, _ *datadriven.TestData) []string {
	out := s.tick(t)
	s.isBehind = true
	s.now = s.now.Add(time.Minute)
	return out
}

func (s *script) catchUp(t *testing.T, _ *datadriven.TestData) []string {
	s.isBehind = false
	return s.tick(t)
}

func (s *script) restart(t *testing.T, _ *datadriven.TestData) []string {
	s.engine = engine.New(0, s.store, s.horizonMillis, engine.NewMemoryQueue)
	return s.tick(t)
}

func (s *script) offsets(t *testing.T, _ *datadriven.TestData) (out []string) {
	agenda := s.agenda(t, 0)
	for _, place := range []*engine.Place{agenda.ParkedInput, agenda.ParkedLoop} {
		if place == nil {
			continue
		}
		event, _ := codec.Plain.Decode(s.input[place.Offset], codec.Headers{})
		out = append(out, "an offset stays at "+event.EventID)
	}
	return out
}
