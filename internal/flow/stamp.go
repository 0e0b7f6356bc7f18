package flow

import (
	"cmp"
	"encoding/json"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A Stamp is in the note of each offset that an owner commits. It holds the rest of the
// owner's Position, and tells its offsets from those that another tool has set.
type Stamp struct {
	// Rereads is never nil in a stamp.
	Rereads   *int                 `json:"rereads"`
	Passed    kafka.Cursor         `json:"passed,omitzero"`
	LoopID    string               `json:"loopTopicId,omitempty"`
	Changelog changelog.Checkpoint `json:"changelog,omitzero"`
	Orders    changelog.Checkpoint `json:"orders,omitzero"`
	// ReadTo is how far the owner has read, if a parked record keeps the offset behind that.
	ReadTo int64 `json:"readTo,omitempty"`
}

// ReadOffset returns how far a commit's owner had read, parked records included.
func ReadOffset(commit kafka.Commit) int64 {
	s, _ := StampOf(commit)
	return max(commit.Offset, s.ReadTo, 0)
}

// StampOf returns a commit's stamp, if it has one.
func StampOf(commit kafka.Commit) (s Stamp, stamped bool) {
	err := json.Unmarshal([]byte(commit.Note), &s)
	return s, err == nil && s.Rereads != nil && commit.Offset >= 0
}

// InputNote returns one JSON object with the stamp's fields and those of a traffic note, which may be empty.
func (p Position) InputNote(traffic string, readTo int64) string {
	stamp := Stamp{Rereads: &p.Rereads, Passed: p.Passed, Changelog: p.Changelog, Orders: p.Orders, ReadTo: readTo}
	note := stamp.encode()
	if traffic == "" {
		return note
	}
	return note[:len(note)-len("}")] + "," + traffic[len("{"):]
}

// LoopNote returns the note of the offset in the loop topic.
func (p Position) LoopNote(readTo int64) string {
	return Stamp{Rereads: &p.Rereads, LoopID: p.LoopID, ReadTo: readTo}.encode()
}

func (s Stamp) encode() string {
	encoded, _ := json.Marshal(s) // it cannot fail
	return string(encoded)
}

// StoredPosition returns a partition's stored position, or else where the flow began.
func (f *Flow) StoredPosition(progress Progress, partition int32) Position {
	if stored, isStored := progress.Positions[partition]; isStored {
		return stored
	}
	position := Position{Partition: partition, Input: kafka.CursorAt(f.Floor(partition)), Loop: kafka.CursorAt(0)}
	if partition < f.Partitions {
		position.LoopID = f.LoopID
	}
	return position
}

// MovedForward reports whether another tool has set an offset past its owner's stored position.
func (f *Flow) MovedForward(progress Progress, commit kafka.Commit) bool {
	_, stamped := StampOf(commit)
	_, isStored := progress.Positions[commit.Partition]
	// The processors of format 1 leave no stamp, so their offsets cannot be told from another tool's.
	mayBeOfFormat1 := f.Format() == ledger.Format1 || f.Upgrade != nil && !isStored
	if stamped || mayBeOfFormat1 {
		return false
	}
	return commit.Offset > f.StoredPosition(progress, commit.Partition).In(f, commit.Topic).Offset
}

// BelievedPosition returns a partition's stored position, with the group's offset in its place unless
// there is none or another tool has moved it forward.
func (f *Flow) BelievedPosition(progress Progress, commit kafka.Commit) Position {
	position := f.StoredPosition(progress, commit.Partition)
	if commit.Offset < 0 || f.MovedForward(progress, commit) {
		return position
	}
	if commit.Topic == f.Input {
		position.Input = commit.Cursor()
	} else {
		position.Loop = commit.Cursor()
	}
	if stamp, stamped := StampOf(commit); stamped {
		position.Rereads, position.LoopID = *stamp.Rereads, cmp.Or(stamp.LoopID, position.LoopID)
	}
	return position
}

// In returns the position's cursor in the flow's input topic or in its loop topic.
func (p Position) In(f *Flow, topic string) kafka.Cursor {
	if topic == f.Input {
		return p.Input
	}
	return p.Loop
}
