package flow

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

const horizonVersion = 1

type horizon struct {
	V         int       `json:"v"`
	Partition int32     `json:"partition"`
	Horizon   time.Time `json:"horizon"`
}

// HorizonRecord raises a partition's dedupe horizon. It belongs in the owner's
// transaction, so that a fenced owner cannot lower it.
func (f *Flow) HorizonRecord(partition int32, millis int64) kafka.Record {
	h := horizon{V: horizonVersion, Partition: partition, Horizon: time.UnixMilli(millis).UTC()}
	value, _ := json.Marshal(h) // its time is an event's, so its year has four digits
	return f.record(fmt.Sprint(horizonKeyPrefix, partition), value)
}

// Horizons returns each partition's dedupe horizon in Unix milliseconds, or
// zero where no id was ever forgotten.
func (f *Flow) Horizons(ctx context.Context) (map[int32]int64, error) {
	horizons := map[int32]int64{}
	err := f.Client.ReadAll(ctx, f.Name.FlowTopic(), kafka.End, func(r *kafka.Record) error {
		if key := string(r.Key); key == barrierKey || !strings.HasPrefix(key, horizonKeyPrefix) {
			return nil
		}
		var h horizon
		if json.Unmarshal(r.Value, &h) != nil || h.V != horizonVersion {
			return refusal.New(refusal.NewerRelease, "%s holds a horizon that this release cannot read", r.Topic)
		}
		horizons[h.Partition] = max(horizons[h.Partition], h.Horizon.UnixMilli())
		return nil
	})
	return horizons, err
}
