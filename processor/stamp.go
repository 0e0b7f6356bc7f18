package processor

import (
	"encoding/json"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A stamp is in the note of each offset that an owner commits. It holds the rest of the
// owner's flow.Position, and tells its offsets from those that another tool has set.
type stamp struct {
	// Rereads is never nil in a stamp.
	Rereads *int         `json:"rereads"`
	Passed  kafka.Cursor `json:"passed,omitzero"`
	LoopID  string       `json:"loopTopicId,omitempty"`
}

func stampOf(commit kafka.Commit) (s stamp, stamped bool) {
	err := json.Unmarshal([]byte(commit.Note), &s)
	return s, err == nil && s.Rereads != nil && commit.Offset >= 0
}

// inputNote returns one JSON object with the stamp's fields and those of a traffic note, which may be empty.
func inputNote(position flow.Position, traffic string) string {
	note := stamp{Rereads: &position.Rereads, Passed: position.Passed}.String()
	if traffic == "" {
		return note
	}
	return note[:len(note)-len("}")] + "," + traffic[len("{"):]
}

func loopNote(position flow.Position) string {
	return stamp{Rereads: &position.Rereads, LoopID: position.LoopID}.String()
}

func (s stamp) String() string {
	encoded, _ := json.Marshal(s) // it cannot fail
	return string(encoded)
}
