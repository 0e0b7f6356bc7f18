package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/internal/api"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/view"
)

const (
	maxRunningReplays = 2
	// keptReplays is how many ended runs stay in memory, which is the only place
	// for one whose evidence could not be stored.
	keptReplays = 16
)

// replays runs replays in the background. Each compares this server's own view;
// a request cannot name another, so the server never calls a URL that it was sent.
type replays struct {
	server  *Server
	ctx     context.Context
	running sync.WaitGroup

	mu   sync.Mutex
	runs []*replay.Evidence // newest first
}

// ReplayRequest is the body that starts a replay.
type ReplayRequest struct {
	SellerID   string  `json:"sellerId,omitempty"`
	SKU        string  `json:"sku,omitempty"`
	From       string  `json:"from,omitempty" doc:"An event time: a date, RFC 3339, or how long ago, such as 2h."`
	To         string  `json:"to,omitempty"`
	Partitions []int32 `json:"partitions,omitempty" maxItems:"10000"`
	FromOffset int64   `json:"fromOffset,omitempty"`
	ToOffset   *int64  `json:"toOffset,omitempty"`
	NoAudit    bool    `json:"noAudit,omitempty"`
	Publish    bool    `json:"publish,omitempty" doc:"Repair drift. Without it the replay is a dry run."`
	Reset      bool    `json:"reset,omitempty" doc:"With publish, rebuild this server's view in the whole scope."`
}

type started struct {
	Location string `header:"Location"`
	Body     replay.Evidence
}

func (r *replays) routes(routes huma.API) {
	huma.Register(routes, huma.Operation{
		Method: http.MethodPost, Path: "/v1/replays", OperationID: "startReplay", Summary: "Start a replay in the background", DefaultStatus: http.StatusAccepted,
	}, r.post)
	register(routes, get("/v1/replays", "listReplays", "Replays, newest first, with those that are running"), r.list)
	register(routes, get("/v1/replays/{id}", "getReplay", "A replay's progress or evidence"), r.get)
}

func (r *replays) post(_ context.Context, in *struct{ Body *ReplayRequest }) (*started, error) {
	body := cmp.Or(in.Body, new(ReplayRequest))
	from, errFrom := when(timetext.Since, "from", body.From)
	to, errTo := when(timetext.Until, "to", body.To)
	if err := cmp.Or(errFrom, errTo); err != nil {
		return nil, err
	}
	evidence, _, err := r.start("API", replay.Request{
		Scope: replay.Scope{
			SellerID: body.SellerID, SKU: body.SKU, From: from, To: to,
			Partitions: body.Partitions, FromOffset: body.FromOffset, ToOffset: body.ToOffset,
		},
		NoAudit: body.NoAudit, Publish: body.Publish, Reset: body.Reset,
	})
	if err != nil {
		return nil, problem(err)
	}
	return &started{"/v1/replays/" + evidence.ID, evidence}, nil
}

// start returns the replay as it begins, and a channel that closes when it ends.
func (r *replays) start(by string, request replay.Request) (replay.Evidence, <-chan struct{}, error) {
	s := r.server
	host, _ := os.Hostname()
	request.Views = []string{host}
	if err := request.Check(); err != nil {
		return replay.Evidence{}, nil, huma.Error422UnprocessableEntity(err.Error())
	}
	f := s.view.Flow()
	if f == nil || !s.Ready() || r.ctx.Err() != nil {
		return replay.Evidence{}, nil, view.ErrNotReady
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unfinished()) >= maxRunningReplays {
		return replay.Evidence{}, nil, retryAfter(huma.Error429TooManyRequests(fmt.Sprintf("%d replays are running on this server already", maxRunningReplays)), "10")
	}
	run := &replay.Evidence{
		V: ledger.Version, Type: evidence.TypeReplay, ID: replay.NewID(), Flow: string(f.Name), FlowID: f.ID, Request: request, DryRun: !request.Publish,
		Verdict: replay.Running, RunBy: by + " on " + host, StartedAt: time.Now().UTC(), Progress: &replay.Progress{Step: "starting"},
	}
	r.runs = append([]*replay.Evidence{run}, r.runs...)
	if n := len(r.runs); n > keptReplays && r.runs[n-1].Verdict != replay.Running {
		r.runs = r.runs[:n-1]
	}
	config := replay.Config{
		Kafka: f.Client.Config, Flow: run.Flow, ID: run.ID, RunBy: run.RunBy,
		OpenView:   func(string) (replay.View, error) { return ownView{s}, nil },
		OnProgress: func(p replay.Progress) { r.update(func() { run.Progress = &p }) },
	}
	done := make(chan struct{})
	r.running.Go(func() {
		defer close(done)
		evidence, err := replay.Run(r.ctx, config, request)
		s.freshness(r.ctx, Fresh{true}) // so that lists and metrics have it when it shows as ended
		r.update(func() {
			if run.Verdict, run.Progress = replay.Incomplete, nil; evidence != nil {
				*run = *evidence
			}
			if err != nil {
				run.Error = err.Error()
			}
			s.log.Info("replay ended", "id", run.ID, "verdict", run.Verdict, "changedRows", run.ChangedRows, "error", run.Error)
		})
	})
	return *run, done, nil
}

func (r *replays) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// unfinished needs mu.
func (r *replays) unfinished() []replay.Evidence {
	running := []replay.Evidence{}
	for _, run := range r.runs {
		if run.Verdict == replay.Running {
			running = append(running, *run)
		}
	}
	return running
}

// wait returns once every run has stored its evidence, after the context ends.
func (r *replays) wait() {
	r.update(func() {}) // a start that is under way finishes first
	r.running.Wait()
}

func (r *replays) list(ctx context.Context, in *Paged) (out api.Page[replay.Evidence], err error) {
	out.Freshness, out.Items = r.server.freshness(ctx, in.Fresh), []replay.Evidence{}
	if in.Cursor == "" {
		r.update(func() { out.Items = r.unfinished() })
	}
	stored, next, err := r.server.view.Replays(in.paging())
	for _, record := range stored {
		var e replay.Evidence
		if json.Unmarshal(record, &e) == nil && !slices.ContainsFunc(out.Items, func(run replay.Evidence) bool { return run.ID == e.ID }) {
			out.Items = append(out.Items, e)
		}
	}
	out.NextCursor = next
	return out, err
}

func (r *replays) get(ctx context.Context, in *struct {
	Fresh
	ID string `path:"id"`
},
) (e replay.Evidence, err error) {
	r.update(func() {
		if i := slices.IndexFunc(r.runs, func(run *replay.Evidence) bool { return run.ID == in.ID }); i >= 0 {
			e = *r.runs[i]
		}
	})
	if e.ID != "" {
		return e, nil
	}
	r.server.freshness(ctx, in.Fresh)
	record, err := r.server.view.Replay(in.ID)
	if err == nil && (json.Unmarshal(record, &e) != nil || e.Type != evidence.TypeReplay) {
		err = view.ErrNotFound
	}
	return e, err
}

// schedule runs dry replays. The first is due one interval after the last full
// replay by anyone, so that restarts neither skip checks nor add to them.
func (r *replays) schedule(ctx context.Context) {
	s, every := r.server, r.server.config.ReplayEvery
	if every == 0 {
		return
	}
	for !s.Ready() && clock.Sleep(ctx, 100*time.Millisecond) {
	}
	for due := s.metrics.lastFullReplay().Add(every); clock.Sleep(ctx, time.Until(due)); {
		_, done, err := r.start("schedule", replay.Request{})
		if due = time.Now().Add(every); err == nil {
			<-done
		} else if !errors.Is(err, view.ErrNotReady) {
			s.log.Warn("skipping a scheduled replay", "error", err)
		}
	}
}
