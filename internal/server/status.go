package server

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/traffic"
	"github.com/stockledger/stockledger/view"
)

// A traffic note older than maxNoteAge is from an owner that has stopped.
const maxNoteAge = 5 * time.Second

func (s *Server) addStatusRoute(api huma.API) {
	register(api, get("/v1/status", "status", "Owners, lag and health"), s.status)
}

func (s *Server) status(ctx context.Context, in *Fresh) (client.Status, error) {
	f := s.kafka.flow()
	if f == nil {
		return client.Status{}, fmt.Errorf("%w: it has not found its flow yet", view.ErrNotReady)
	}
	freshness := s.refreshStatus(ctx, *in)
	facts, checks := s.watch.assess()
	out := client.Status{
		Flow:       string(f.Name),
		FlowID:     f.ID,
		InputTopic: f.Input,
		Format:     f.Format(),
		Upgraded:   f.Rules().Upgraded,
		Import:     publicImport(f),
		Version:    s.config.Version,
		ViewReady:  facts.ViewReady,
		ViewBehind: client.Unknown,
		OpenHolds:  client.Unknown,
		Freshness:  freshness,
	}
	if behind, known := s.watch.viewBehind(); known {
		out.ViewBehind = behind
	}
	if open, err := s.view.OpenHolds(); err == nil {
		out.OpenHolds = open
	}
	out.Orders, _ = s.view.OrderCounts() // the alarms say why they are not known
	addAlarmsTo(&out, health.Alarms(checks))
	addGroupTo(&out, facts.Group)
	if facts.Topics.Err == nil {
		out.Copies = publicCopies(facts.Topics.Value.Copies)
	}
	if !facts.EvidenceCurrentAsOf.IsZero() {
		out.LostInput = []client.Loss{}
		addEvidenceTo(&out, facts.Evidence)
		out.LastCheckpoint = s.lastCheckpoint.summary.Load()
	}
	return out, nil
}

// refreshStatus always asks Kafka about the processors. The topics take more
// requests, so only a fresh status waits for them, and a server's first.
func (s *Server) refreshStatus(ctx context.Context, in Fresh) client.Freshness {
	ctx, cancel := context.WithTimeout(ctx, maxCatchUp)
	defer cancel()
	var asking sync.WaitGroup
	defer asking.Wait()
	if in.Fresh || s.watch.topics.latest().At.IsZero() {
		asking.Go(func() { s.watch.topics.refresh(ctx) })
	}
	if in.Fresh || s.view.Check(view.AllEvidence) != nil {
		asking.Go(func() { s.catchUp(ctx, view.AllEvidence) })
	}
	if s.watch.overdue.latest().Err != nil {
		asking.Go(func() { s.retryOverdue(ctx) })
	}
	if in.Fresh {
		// A fresh read gives up on the processors sooner than a status may.
		asking.Go(func() { s.watch.group.refresh(ctx) })
	} else {
		s.watch.group.refresh(ctx)
	}
	return s.freshness(ctx, in)
}

// retryOverdue spares a server that has just started from saying that it could not look.
func (s *Server) retryOverdue(ctx context.Context) {
	if !s.view.Ready() {
		return
	}
	if s.view.Check(view.AllOrders) != nil {
		s.catchUp(ctx, view.AllOrders)
	}
	s.watch.overdue.retake(ctx)
}

func addAlarmsTo(out *client.Status, alarms []health.Check) {
	out.Healthy = len(alarms) == 0
	out.Problems = []string{}
	out.Alarms = []client.Alarm{}
	for _, alarm := range alarms {
		out.Problems = append(out.Problems, alarm.Alarm)
		out.Alarms = append(out.Alarms, client.Alarm{
			Name:      string(alarm.Problem),
			Topic:     alarm.Topic,
			Partition: alarm.Partition,
			Message:   alarm.Alarm,
			Runbook:   health.Runbook[alarm.Problem],
		})
	}
}

// addGroupTo fills in the processors, the partitions, the lag and the traffic.
func addGroupTo(out *client.Status, sample health.Sample[health.Group]) {
	out.Partitions = []client.PartitionStatus{}
	out.Lag = client.Unknown
	out.Traffic = client.Traffic{Accepted: client.Unknown, Duplicates: client.Unknown, Rejected: client.Unknown}
	if sample.Err != nil {
		return
	}
	group := sample.Value
	out.Processors = []string{}
	for _, member := range group.Members {
		out.Processors = append(out.Processors, member.Name)
	}
	slices.Sort(out.Processors)
	if lag, complete := group.Lag(); complete {
		out.Lag = lag
	}
	for p, position := range group.Input {
		partition := client.PartitionStatus{
			Partition: position.Partition,
			Owner:     group.Owner(position.Partition),
			Offset:    position.Next(),
			Lag:       lagOrUnknown(position),
		}
		if p < len(group.Loop) { // an input partition that was added later has no loop partition
			partition.LoopLag = lagOrUnknown(group.Loop[p])
		}
		out.Partitions = append(out.Partitions, partition)
	}
	out.Traffic = publicTraffic(recentTraffic(group.Input, sample.At))
}

func lagOrUnknown(position progress.Position) int64 {
	if !position.Known() {
		return client.Unknown
	}
	return position.Lag()
}

// recentTraffic adds up the notes that running processors store with their offsets.
func recentTraffic(input []progress.Position, now time.Time) traffic.Note {
	var total traffic.Note
	for _, position := range input {
		var note traffic.Note
		err := json.Unmarshal([]byte(position.Note), &note)
		if err == nil && now.Sub(note.At) < maxNoteAge {
			total.Add(note)
		}
	}
	total.At = now.UTC()
	total.Storm.Trim()
	return total
}

func publicImport(f *flow.Flow) *client.Import {
	if f.Lineage == nil || len(f.Lineage.Earlier) == 0 {
		return nil
	}
	from := f.Lineage.Earlier[len(f.Lineage.Earlier)-1]
	return &client.Import{
		FromFlow:   string(from.Name),
		FromFlowID: from.FlowID,
		Records:    f.Import.Records,
		FinishedAt: f.Import.FinishedAt,
	}
}

func publicCopies(copies flow.Copies) *client.Copies {
	fewest := copies.Fewest()
	return &client.Copies{
		Replicas:          fewest.Replicas,
		InSync:            fewest.InSync,
		MinInSyncReplicas: fewest.MinInSync,
		Brokers:           copies.Brokers,
	}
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
