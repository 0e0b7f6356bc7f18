package server

import (
	"context"
	"encoding/json"
	"math/big"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/revert"
	"github.com/stockledger/stockledger/view"
)

const revertsPath = "/v1/reverts"

func (s *Server) addRevertRoutes(api huma.API) {
	// A total is a JSON number, but huma would describe it as text.
	api.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[big.Int](), reflect.TypeFor[int]())
	s.addPreviewRoute(api)

	start := post(revertsPath, "startRevert", "Start a revert in the background")
	start.DefaultStatus = http.StatusAccepted
	huma.Register(api, start, s.startRevert)

	register(api, get(revertsPath, "listReverts", "Reverts, newest first"), s.listReverts)
	register(api, get(revertsPath+"/{id}", "getRevert", "A revert's progress or report"), s.getRevert)
	record := get(revertsPath+"/{id}/record", "getRevertRecord", "A revert's stored evidence, as a file")
	addRecordRoute(api, record, s.getRevertRecord)
}

// admitRevert gives a revert or a preview the place and the memory of a replay, until release is called.
func (s *Server) admitRevert(
	caller Caller, statedName string, filter revert.Filter,
) (config revert.Config, release func(), err error) {
	runBy, err := caller.runBy(statedName)
	if err != nil {
		return config, nil, err
	}
	f, release, err := s.replays.takePlace(filter.SellerID)
	if err != nil {
		return config, nil, err
	}
	if f.Format() < ledger.FieldReverses.Since {
		release()
		return config, nil, revert.ErrNeedsUpgrade
	}
	config = revert.Config{Kafka: f.Client.Config, Flow: string(f.Name), Memory: s.replayMemory(), RunBy: runBy}
	return config, release, nil
}

type startRevertInput struct {
	Caller
	Body client.RevertRequest
}

type startRevertOutput struct {
	Location string `header:"Location"`
	Body     client.Revert
}

// startRevert answers once Kafka has the revert's beginning. After an error, nothing is reversed.
func (s *Server) startRevert(ctx context.Context, in *startRevertInput) (*startRevertOutput, error) {
	request, err := parseRevertRequest(in.Body, requestOf(ctx).body)
	if err != nil {
		return nil, err
	}
	if err := refuseMovingTimes(in.Body.RevertFilter); err != nil {
		return nil, err
	}
	config, release, err := s.admitRevert(in.Caller, in.Body.RunBy, request.Filter)
	if err != nil {
		return nil, withRevertStatus(err)
	}
	beginning, cancel := context.WithTimeout(ctx, maxBeginWait)
	defer cancel()
	execution, err := revert.Begin(beginning, config, request)
	if err != nil {
		release()
		return nil, withRevertStatus(err)
	}
	go func() {
		defer release()
		report, err := execution.Finish(s.replays.ctx)
		s.log.Info("revert ended",
			"id", report.ID, "reversed", report.Entries(revert.Reversed), "left", report.Left(), "error", err)
	}()
	begun := client.Revert{Report: execution.Begun, State: client.RevertRunning, Progress: new(client.RevertProgress)}
	return &startRevertOutput{Location: revertsPath + "/" + begun.ID, Body: begun}, nil
}

func (s *Server) listReverts(ctx context.Context, in *Paged) (client.Page[client.Revert], error) {
	out := client.Page[client.Revert]{Items: []client.Revert{}}
	out.Freshness = s.freshness(ctx, in.Fresh, view.AllEvidence)
	if err := s.reserveAnswer(ctx, documentPageCost); err != nil {
		return out, err
	}
	records, next, err := s.view.Reverts(ctx, in.paging())
	if err != nil {
		return out, err
	}
	for _, record := range records {
		if report, err := decodeRevert(record); err == nil {
			out.Items = append(out.Items, s.withState(report))
		}
	}
	out.NextCursor = next
	return out, nil
}

func (s *Server) getRevert(ctx context.Context, in *runInput) (client.Revert, error) {
	record, err := s.getRevertRecord(ctx, in)
	if err != nil {
		return client.Revert{}, err
	}
	report, err := decodeRevert(record)
	return s.withState(report), err
}

func (s *Server) getRevertRecord(ctx context.Context, in *runInput) (json.RawMessage, error) {
	return s.findRun(ctx, in.Fresh, func() (json.RawMessage, error) {
		record, err := s.view.Revert(in.ID)
		if err != nil {
			return nil, err
		}
		_, err = decodeRevert(record)
		return record, err
	})
}

// decodeRevert returns view.ErrNotFound for any other record of the evidence.
func decodeRevert(record json.RawMessage) (report revert.Report, err error) {
	isReadable := json.Unmarshal(record, &report) == nil && report.V == evidence.Version
	if !isReadable || report.Type != revert.TypeBegun && report.Type != revert.TypeEnded {
		return report, view.ErrNotFound
	}
	return report, nil
}

func (s *Server) withState(report revert.Report) client.Revert {
	answer := client.Revert{Report: report, State: client.RevertUnfinished}
	progress, alive := s.progressOf(report.ID)
	switch {
	case report.Type == revert.TypeEnded && report.Error != "":
		answer.State = client.RevertFailed
	case report.Type == revert.TypeEnded:
		answer.State = client.RevertDone
	case alive:
		answer.State = client.RevertRunning
		answer.Progress = &client.RevertProgress{Done: progress.Done, Total: progress.Total}
	}
	return answer
}
