package server

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/traffic"
	"github.com/stockledger/stockledger/view"
)

const (
	// A traffic note older than maxNoteAge is from an owner that has stopped.
	maxNoteAge         = 5 * time.Second
	statusKafkaTimeout = 3 * time.Second
)

func (s *Server) addStatusRoute(api huma.API) {
	register(api, get("/v1/status", "status", "Owners, lag and health"), s.status)
}

func (s *Server) status(ctx context.Context, in *Fresh) (client.Status, error) {
	f := s.kafka.flow()
	if f == nil {
		return client.Status{}, fmt.Errorf("%w: it has not found its flow yet", view.ErrNotReady)
	}
	freshness := s.freshness(ctx, *in)
	out := client.Status{
		Flow:       string(f.Name),
		FlowID:     f.ID,
		InputTopic: f.Input,
		Format:     f.Format(),
		Version:    s.config.Version,
		Processors: []string{},
		Partitions: []client.PartitionStatus{},
		LostInput:  []client.Loss{},
		ViewReady:  s.view.Ready(),
		ViewBehind: s.view.Behind(),
		Freshness:  freshness,
	}
	group, kafkaErr := describeGroup(ctx, f)
	if kafkaErr == nil {
		group.addTo(&out, time.Now())
	}
	summary := s.evidence.Summary()
	addEvidenceTo(&out, summary)

	out.Problems = health.Problems(health.Facts{
		Now:               time.Now(),
		KafkaError:        kafkaErr,
		Processors:        len(out.Processors),
		UnownedPartitions: countUnowned(out.Partitions),
		ViewReady:         out.ViewReady,
		ViewStaleSeconds:  freshness.StaleSeconds,
		Evidence:          summary,
	})
	out.Healthy = len(out.Problems) == 0
	return out, nil
}

// groupState is what Kafka says about the processors' consumer group.
type groupState struct {
	members []progress.Member
	// positions has the input's partitions in order, and then the loop topic's.
	positions []progress.Position
}

func describeGroup(ctx context.Context, f *flow.Flow) (groupState, error) {
	ctx, cancel := context.WithTimeout(ctx, statusKafkaTimeout)
	defer cancel()
	positions, err := progress.All(ctx, f)
	if err != nil {
		return groupState{}, err
	}
	members, err := progress.Members(ctx, f.Client, f.Name)
	if err != nil {
		return groupState{}, err
	}
	return groupState{members: members, positions: positions}, nil
}

// addTo fills in the processors, the partitions, the lag and the traffic.
func (g groupState) addTo(out *client.Status, now time.Time) {
	owners := map[int32]string{}
	for _, member := range g.members {
		out.Processors = append(out.Processors, member.Name)
		for _, partition := range member.Partitions {
			owners[partition] = member.Name
		}
	}
	slices.Sort(out.Processors)

	var total traffic.Note
	for _, position := range g.positions {
		out.Lag += position.Lag()
		if position.Topic != out.InputTopic {
			out.Partitions[position.Partition].LoopLag = position.Lag()
			continue
		}
		out.Partitions = append(out.Partitions, client.PartitionStatus{
			Partition: position.Partition,
			Owner:     owners[position.Partition],
			Offset:    position.Next(),
			Lag:       position.Lag(),
		})
		var note traffic.Note
		err := json.Unmarshal([]byte(position.Note), &note)
		if err == nil && now.Sub(note.At) < maxNoteAge {
			total.Add(note)
		}
	}
	total.At = now.UTC()
	total.Storm.Trim()
	out.Traffic = publicTraffic(total)
}

func publicTraffic(note traffic.Note) client.Traffic {
	storm := client.Storm{Redelivered: note.Storm.Redelivered, Resent: note.Storm.Resent}
	for _, seller := range note.Storm.Sellers {
		storm.Sellers = append(storm.Sellers, client.SellerCount(seller))
	}
	return client.Traffic{
		At:         note.At,
		Accepted:   note.Accepted,
		Duplicates: note.Duplicates,
		Rejected:   note.Rejected,
		Storm:      storm,
	}
}

func addEvidenceTo(out *client.Status, summary health.Summary) {
	if last := summary.LastReplay; last != nil {
		out.LastReplay = &client.ReplaySummary{
			ID:        last.ID,
			Verdict:   string(last.Verdict),
			Scope:     last.Scope,
			StartedAt: last.StartedAt,
		}
	}
	for _, loss := range summary.Losses {
		out.LostInput = append(out.LostInput, client.Loss(loss))
	}
}

func countUnowned(partitions []client.PartitionStatus) int {
	unowned := 0
	for _, partition := range partitions {
		if partition.Owner == "" {
			unowned++
		}
	}
	return unowned
}
