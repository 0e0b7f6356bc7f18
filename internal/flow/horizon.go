package flow

import (
	"context"
	"encoding/json"
	"fmt"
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

// A keptHorizon is a partition's highest horizon, and the key of its record.
type keptHorizon struct {
	millis int64
	key    string
}

// HorizonRecord raises a partition's dedupe horizon. It belongs in the owner's
// transaction, so that a fenced owner cannot lower it.
func (f *Flow) HorizonRecord(partition int32, millis int64) kafka.Record {
	h := horizon{V: horizonVersion, Partition: partition, Horizon: time.UnixMilli(millis).UTC()}
	value, _ := json.Marshal(h) // its time is an event's, so its year has four digits
	return f.record(horizonKey(partition), value)
}

func horizonKey(partition int32) string { return fmt.Sprint(horizonKeyPrefix, partition) }

func (f *Flow) readHorizon(r *kafka.Record) {
	var h horizon
	if json.Unmarshal(r.Value, &h) != nil || h.V != horizonVersion {
		f.newerHorizon = f.newerHorizon || versionOf(r) > horizonVersion
		return
	}
	if millis := h.Horizon.UnixMilli(); millis >= f.horizons[h.Partition].millis {
		f.horizons[h.Partition] = keptHorizon{millis: millis, key: string(r.Key)}
		f.kept.keep(r)
	}
}

// Horizons returns each partition's dedupe horizon in Unix milliseconds, or
// zero where no id was ever forgotten.
func (f *Flow) Horizons(ctx context.Context) (map[int32]int64, error) {
	latest, err := f.Latest(ctx)
	if err != nil {
		return nil, err
	}
	return latest.LoadedHorizons()
}

// LoadedHorizons is Horizons as they were when the flow was read.
func (f *Flow) LoadedHorizons() (map[int32]int64, error) {
	if f.newerHorizon {
		return nil, refusal.New(refusal.NewerRelease,
			"%s holds a horizon that this release cannot read", f.Name.FlowTopic())
	}
	horizons := map[int32]int64{}
	for partition, h := range f.horizons {
		horizons[partition] = h.millis
	}
	return horizons, nil
}
