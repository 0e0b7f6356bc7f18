package server

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/api"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/traffic"
	"github.com/stockledger/stockledger/view"
)

const (
	// A traffic note older than this is from an owner that has stopped.
	noteLife   = 5 * time.Second
	staleAfter = 30 * time.Second
	lossShown  = 24 * time.Hour
)

func (s *Server) status(ctx context.Context, in *Fresh) (api.Status, error) {
	f := s.view.Flow()
	if f == nil {
		return api.Status{}, fmt.Errorf("%w: it has not found its flow yet", view.ErrNotReady)
	}
	out := api.Status{
		Flow: string(f.Name), FlowID: f.ID, InputTopic: f.Input, Version: s.config.Version, Freshness: s.freshness(ctx, *in),
		ViewReady: s.Ready(), ViewBehind: s.view.Behind(), Problems: []string{}, Processors: []string{}, Partitions: []api.PartitionStatus{},
	}
	problem := func(found bool, format string, args ...any) {
		if found {
			out.Problems = append(out.Problems, fmt.Sprintf(format, args...))
		}
	}
	err := describePartitions(ctx, f, &out)
	problem(err != nil, "cannot ask Kafka about the processors: %v", err)
	problem(err == nil && len(out.Processors) == 0, "no processor is running")
	problem(len(out.Processors) > 0 && slices.ContainsFunc(out.Partitions, func(p api.PartitionStatus) bool { return p.Owner == "" }), "some partitions have no owner")
	problem(!out.ViewReady, "this server's view is still catching up")
	problem(out.ViewReady && out.Freshness.StaleSeconds > staleAfter.Seconds(), "this server's view may be %.0f s out of date", out.Freshness.StaleSeconds)

	record := s.metrics.record()
	out.LastReplay, out.LostInput = record.last, record.losses
	problem(record.failing, "a replay found that the history or the input cannot be trusted; see `stockledger evidence`")
	problem(record.driftRows > 0, "a replay found %d drifted rows that are not repaired", record.driftRows)
	problem(slices.ContainsFunc(record.losses, func(l evidence.Loss) bool { return time.Since(l.FoundAt) < lossShown }), "input was deleted before it was processed")
	out.Healthy = len(out.Problems) == 0
	return out, nil
}

func describePartitions(ctx context.Context, f *flow.Flow, out *api.Status) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	positions, err := progress.All(ctx, f)
	if err != nil {
		return err
	}
	members, err := progress.Members(ctx, f.Client, f.Name)
	if err != nil {
		return err
	}
	owners := map[int32]string{}
	for _, m := range members {
		out.Processors = append(out.Processors, m.Name)
		for _, p := range m.Partitions {
			owners[p] = m.Name
		}
	}
	slices.Sort(out.Processors)
	for _, p := range positions {
		if out.Lag += p.Lag(); p.Topic != f.Input {
			out.Partitions[p.Partition].LoopLag = p.Lag()
			continue
		}
		out.Partitions = append(out.Partitions, api.PartitionStatus{Partition: p.Partition, Owner: owners[p.Partition], Offset: p.Next(), Lag: p.Lag()})
		var note traffic.Note
		if json.Unmarshal([]byte(p.Note), &note) == nil && time.Since(note.At) < noteLife {
			out.Traffic.Add(note)
		}
	}
	out.Traffic.At = time.Now().UTC()
	out.Traffic.Storm.Trim()
	return nil
}
