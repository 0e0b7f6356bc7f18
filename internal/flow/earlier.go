package flow

import (
	"encoding/json"

	"github.com/stockledger/stockledger/internal/kafka"
)

const earlierVersion = 1

// earlierProgress lets an interrupted init carry on with the ids from before the start.
type earlierProgress struct {
	V       int     `json:"v"`
	Offsets []int64 `json:"offsets"`
}

// EarlierRecord says that the ids below these input offsets are in the loop topic.
// It belongs in the transaction that writes the last of them.
func (r *Record) EarlierRecord(offsets []int64) kafka.Record {
	value, _ := json.Marshal(earlierProgress{V: earlierVersion, Offsets: offsets}) // it has only numbers
	return r.record(earlierKey, value)
}

func (f *Flow) readEarlier(r *kafka.Record) {
	var progress earlierProgress
	err := json.Unmarshal(r.Value, &progress)
	if err == nil && progress.V == earlierVersion && len(progress.Offsets) == len(f.Start) {
		f.EarlierOffsets = progress.Offsets
	}
}
