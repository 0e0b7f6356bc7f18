package flow

import (
	"encoding/json"

	"github.com/stockledger/stockledger/internal/kafka"
)

const earlierVersion = 1

// An EarlierCopy says how far init has copied the ids from before the start into the loop topic.
type EarlierCopy struct {
	V int `json:"v"`
	// Offsets are those in the input below which every id has been copied.
	Offsets  []int64 `json:"offsets"`
	LoopID   string  `json:"loopTopicId"`
	Complete bool    `json:"complete"`
}

// EarlierRecord belongs in the transaction that writes the last of the ids that it covers.
func (r *Record) EarlierRecord(copied EarlierCopy) kafka.Record {
	copied.V = earlierVersion
	value, _ := json.Marshal(copied) // it cannot fail
	return r.record(earlierKey, value)
}

func (f *Flow) readEarlier(r *kafka.Record) {
	var copied EarlierCopy
	err := json.Unmarshal(r.Value, &copied)
	if err == nil && copied.V == earlierVersion && len(copied.Offsets) == len(f.Start) {
		f.Earlier = copied
	}
}

// EarlierIDsAreLost reports whether init has to copy them again, because the loop topic has
// been made anew. Their owners may not have read them from the old one.
func (f *Flow) EarlierIDsAreLost(loop kafka.Topic) bool {
	return f.Earlier.V != 0 && (!f.Earlier.Complete || IsAnotherTopic(loop, f.Earlier.LoopID))
}
