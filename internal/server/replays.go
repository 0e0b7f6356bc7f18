package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/view"
)

const replaysPath = "/v1/replays"

func (s *Server) addReplayRoutes(api huma.API) {
	start := post(replaysPath, "startReplay", "Start a replay in the background")
	start.DefaultStatus = http.StatusAccepted
	huma.Register(api, start, s.startReplay)

	list := get(replaysPath, "listReplays", "Replays, newest first, with those that are running")
	register(api, list, s.listReplays)
	register(api, get(replaysPath+"/{id}", "getReplay", "A replay's progress or evidence"), s.getReplay)
	record := get(replaysPath+"/{id}/record", "getReplayRecord", "A replay's stored evidence, as a file")
	addRecordRoute(api, record, s.getReplayRecord)
}

type startReplayInput struct {
	Caller
	Body *client.ReplayRequest
}

type startReplayOutput struct {
	Location string `header:"Location"`
	Body     replay.Evidence
}

func (s *Server) startReplay(_ context.Context, in *startReplayInput) (*startReplayOutput, error) {
	body := cmp.Or(in.Body, new(client.ReplayRequest))
	request, err := parseReplayRequest(body)
	if err != nil {
		return nil, err
	}
	runBy, err := in.runBy(body.RunBy)
	if err != nil {
		return nil, err
	}
	started, err := s.replays.start(runBy, request)
	if err == nil {
		err = started.awaitOnRecord()
	}
	if err != nil {
		return nil, withStatus(err)
	}
	return &startReplayOutput{Location: replaysPath + "/" + started.asBegun.ID, Body: started.asBegun}, nil
}

func parseReplayRequest(body *client.ReplayRequest) (replay.Request, error) {
	from, to, err := parseRange(string(body.From), string(body.To))
	if err != nil {
		return replay.Request{}, err
	}
	scope := replay.Scope{
		SellerID:   body.SellerID,
		SKU:        body.SKU,
		From:       from,
		To:         to,
		Partitions: body.Partitions,
		FromOffset: body.FromOffset,
		ToOffset:   body.ToOffset,
	}
	return replay.Request{Scope: scope, NoAudit: body.NoAudit, Publish: body.Publish, Reset: body.Reset}, nil
}

func (s *Server) listReplays(ctx context.Context, in *Paged) (client.Page[replay.Evidence], error) {
	out := client.Page[replay.Evidence]{Items: []replay.Evidence{}}
	out.Freshness = s.freshness(ctx, in.Fresh, view.AllEvidence)
	if err := s.reserveAnswer(ctx, documentPageCost); err != nil {
		return out, err
	}
	unstored := s.replays.unstored()
	if in.Cursor == "" {
		out.Items = append(out.Items, unstored...)
	}
	records, next, err := s.view.Replays(ctx, in.paging())
	if err != nil {
		return out, err
	}
	for _, record := range records {
		stored, err := s.decodeReplay(record)
		if err != nil {
			continue
		}
		// This server knows more of its own replays than that they began.
		listed := slices.ContainsFunc(unstored, func(item replay.Evidence) bool { return item.ID == stored.ID })
		if !listed {
			out.Items = append(out.Items, stored)
		}
	}
	out.NextCursor = next
	return out, nil
}

func (s *Server) getReplay(ctx context.Context, in *runInput) (replay.Evidence, error) {
	if run, ok := s.replays.find(in.ID); ok {
		return run, nil
	}
	record, err := s.getReplayRecord(ctx, in)
	if err != nil {
		return replay.Evidence{}, err
	}
	return s.decodeReplay(record)
}

func (s *Server) getReplayRecord(ctx context.Context, in *runInput) (json.RawMessage, error) {
	return s.findRun(ctx, in.Fresh, func() (json.RawMessage, error) {
		record, err := s.view.Replay(in.ID)
		if err != nil {
			return nil, err
		}
		if _, err := replay.DecodeEvidence(record); err != nil {
			return nil, view.ErrNotFound
		}
		return record, nil
	})
}

// decodeReplay reads a stored record. That of a replay's beginning stands for a running one while it is alive.
func (s *Server) decodeReplay(record json.RawMessage) (replay.Evidence, error) {
	stored, err := replay.DecodeEvidence(record)
	if err != nil {
		return replay.Evidence{}, err
	}
	if stored.Verdict != replay.Unfinished {
		return *stored, nil
	}
	progress, alive := s.progressOf(stored.ID)
	if !alive {
		stored.Meaning = "the replay has stored no result and has gone silent: it was killed, or lost Kafka"
		stored.Advice = "Replay again."
		return *stored, nil
	}
	progress.Step = cmp.Or(progress.Step, firstStep)
	stored.Verdict, stored.Meaning, stored.Progress = replay.Running, "", new(replay.Progress(progress))
	return *stored, nil
}
