package flow

import "time"

// A Snapshot is all that a flow topic says of its ledger, for keeping outside Kafka.
type Snapshot struct {
	Record  Record   `json:"record"`
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	Import  Import   `json:"import,omitzero"`
	// Horizons has the dedupe horizon of each partition that has one.
	Horizons map[int32]time.Time `json:"horizons,omitempty"`
}

// Snapshot returns the flow as it was read.
func (f *Flow) Snapshot() (Snapshot, error) {
	horizons, err := f.LoadedHorizons()
	s := Snapshot{Record: f.Record, Upgrade: f.Upgrade, Import: f.Import, Horizons: map[int32]time.Time{}}
	for partition, millis := range horizons {
		s.Horizons[partition] = time.UnixMilli(millis).UTC()
	}
	return s, err
}

// Flow returns the flow that the snapshot is of, with no connection.
func (s Snapshot) Flow() (*Flow, error) {
	f := newFlow(nil)
	f.Record, f.Upgrade, f.Import, f.Opened = s.Record, s.Upgrade, s.Import, true
	for partition, horizon := range s.Horizons {
		f.horizons[partition] = keptHorizon{millis: horizon.UnixMilli()}
	}
	return f, f.makeDecoders()
}

// BeganLate reports whether the ledger's input has had events before a starting point. A copy of that
// input cannot be read from its beginning: the opening stock may have counted them.
func (s Snapshot) BeganLate() bool {
	if s.Record.Lineage != nil {
		return s.Import.SkippedInput
	}
	return s.Record.startsLate()
}
