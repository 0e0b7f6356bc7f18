package processor

import (
	"context"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/provision"
)

// A Rewind moves a stopped flow's input offsets back. What is read again counts
// as duplicates, so it changes no stock unless it finds input that was skipped.
type Rewind struct {
	Kafka Kafka
	Flow  string
	// To is a time to go back to, and Offsets is "OFFSET" or
	// "PARTITION:OFFSET,…". With neither, it goes to the flow's first offsets.
	To      time.Time
	Offsets string
	// Execute moves the offsets; otherwise they are only worked out.
	Execute bool
}

// A Move is one partition's part of a rewind.
type Move struct {
	Partition int32 `json:"partition"`
	Current   int64 `json:"current"`
	Target    int64 `json:"target"`
}

// Run works out each partition's move, which never goes forward or below the
// flow's first offset, and makes it if asked to.
func (r Rewind) Run(ctx context.Context) ([]Move, error) {
	f, err := flow.Open(ctx, r.Kafka, r.Flow)
	if err != nil {
		return nil, err
	}
	defer f.Client.Close()
	if f.IsImporting() {
		return nil, flow.ErrImporting
	}
	if err := f.VerifyTopics(ctx); err != nil {
		return nil, err
	}
	// The flow that replaces a damaged one starts from these offsets.
	if err := f.VerifyEnds(ctx, kafka.End); err != nil {
		return nil, err
	}
	positions, err := progress.In(ctx, f, f.Input)
	if err != nil {
		return nil, err
	}
	targets, err := r.targets(ctx, f, int32(len(positions)))
	if err != nil {
		return nil, err
	}
	var moves []Move
	var commits []kafka.Commit
	for n, p := range positions {
		move := Move{Partition: p.Partition, Current: p.Next(), Target: p.Next()}
		if targets[n] >= 0 {
			move.Target = min(move.Current, max(targets[n], p.Floor, p.Start))
		}
		moves = append(moves, move)
		if move.Target < move.Current {
			commits = append(commits, kafka.Commit{Topic: f.Input, Partition: p.Partition, Offset: move.Target})
		}
	}
	if !r.Execute {
		return moves, nil
	}
	members, err := progress.Members(ctx, f.Client, f.Name)
	if len(members) > 0 {
		const problem = "flow %s has %d running processors, such as %q: stop them all first"
		err = fmt.Errorf(problem, f.Name, len(members), members[0].Name)
	}
	if err != nil || len(commits) == 0 {
		return moves, err
	}
	return moves, f.Client.Commit(ctx, kafka.Member{Group: f.Name.Group(), Generation: -1}, commits)
}

// targets returns -1 for a partition that stays where it is.
func (r Rewind) targets(ctx context.Context, f *flow.Flow, partitions int32) ([]int64, error) {
	switch {
	case !r.To.IsZero():
		return f.Client.Offsets(ctx, f.Input, partitions, kafka.At(r.To))
	case r.Offsets != "":
		return provision.ParseOffsets(r.Offsets, partitions)
	}
	return make([]int64, partitions), nil
}
