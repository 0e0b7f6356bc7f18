package flow

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
)

const positionVersion = 1

// Keys in the flow topic.
const (
	positionKeyPrefix = "position/"
	rereadKeyPrefix   = "reread/"
)

// A Position is how far a partition's owner has really come. The group's offsets say
// that more recently, but they expire, and other tools can move them.
type Position struct {
	Partition int32        `json:"partition"`
	Input     kafka.Cursor `json:"input"`
	// Passed, while the input is being read again, is how far it had been processed before.
	Passed kafka.Cursor `json:"passed,omitzero"`
	// Rereads is how many orders to read the input again had been given when this reading began.
	Rereads int          `json:"rereads"`
	Loop    kafka.Cursor `json:"loop"`
	// LoopID is the id of the topic that Loop is a place in.
	LoopID string `json:"loopTopicId"`
	// Changelog lets a later owner, even one with an empty folder, see that the history has lost its end.
	Changelog changelog.Checkpoint `json:"changelog,omitzero"`
	// Orders does the same for the orders topic. The steps of all its records up to here have been sent.
	Orders changelog.Checkpoint `json:"orders,omitzero"`
}

// A progressRecord holds a Position, or else is an order to read the input again.
// It is written outside any transaction, so the flow's id tells it from junk.
type progressRecord struct {
	V        int       `json:"v"`
	FlowID   string    `json:"flowId"`
	Position *Position `json:"position,omitempty"`
}

// Progress is what the flow topic says of the processors' work.
type Progress struct {
	Positions map[int32]Position
	// Rereads has the cause of each order to read the input again.
	Rereads map[string]bool
}

// Progress reads the stored positions and orders.
func (f *Flow) Progress(ctx context.Context) (Progress, error) { return f.readProgress(ctx, kafka.End) }

func (f *Flow) readProgress(ctx context.Context, end kafka.Bound) (Progress, error) {
	progress := Progress{Positions: map[int32]Position{}, Rereads: map[string]bool{}}
	err := f.Client.ReadAll(ctx, f.Name.FlowTopic(), end, func(r *kafka.Record) error {
		var record progressRecord
		if json.Unmarshal(r.Value, &record) != nil || record.V != positionVersion || record.FlowID != f.ID {
			return nil
		}
		if cause, isOrder := strings.CutPrefix(string(r.Key), rereadKeyPrefix); isOrder {
			progress.Rereads[cause] = true
		} else if record.Position != nil {
			progress.Positions[record.Position.Partition] = *record.Position
		}
		return nil
	})
	return progress, err
}

// StorePositions stores positions, all of whose work must be committed.
func (f *Flow) StorePositions(ctx context.Context, positions []Position) error {
	return f.Client.Publish(ctx, f.PositionRecords(positions)...)
}

// PositionRecords are the records that store positions.
func (f *Flow) PositionRecords(positions []Position) []kafka.Record {
	records := make([]kafka.Record, len(positions))
	for i, position := range positions {
		records[i] = f.progressRecord(fmt.Sprint(positionKeyPrefix, position.Partition), &position)
	}
	return records
}

// OrderReread has every partition's owner read its input again, because the loop topic
// has lost events that were forwarded. Orders with the same cause count as one.
func (f *Flow) OrderReread(ctx context.Context, cause string) error {
	return f.Client.Publish(ctx, f.progressRecord(rereadKeyPrefix+cause, nil))
}

func (f *Flow) progressRecord(key string, position *Position) kafka.Record {
	value, _ := json.Marshal(progressRecord{V: positionVersion, FlowID: f.ID, Position: position}) // it cannot fail
	return f.record(key, value)
}
