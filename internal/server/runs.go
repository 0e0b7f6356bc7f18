package server

// This file has what the routes of replays and of reverts share. A run is either.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net"
	"os"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/view"
)

// progressOf reports whether a run that has stored no result is alive, wherever it runs, and how far it is.
func (s *Server) progressOf(runID string) (progress evidence.Progress, alive bool) {
	return s.liveness.Progress(runID, s.view.CurrentAsOf(view.AllEvidence))
}

func (s *Server) isAlive(runID string) bool {
	_, alive := s.progressOf(runID)
	return alive
}

// seemsDead reports whether a record is the beginning of a run that is not known to be alive.
// The view holds a record for a moment before the server hears of it.
func (s *Server) seemsDead(record json.RawMessage) bool {
	runID, isBeginning := evidence.BegunRun(record)
	return isBeginning && !s.isAlive(runID)
}

// findRun returns what read does. It catches up before it lets a run pass for unknown
// or dead, since another server may have started that only now.
func (s *Server) findRun(
	ctx context.Context, in Fresh, read func() (json.RawMessage, error),
) (json.RawMessage, error) {
	if err := s.reserveAnswer(ctx, documentPageCost); err != nil {
		return nil, err
	}
	if !in.Fresh {
		record, err := read()
		if !errors.Is(err, view.ErrNotFound) && !s.seemsDead(record) {
			return record, err
		}
	}
	catchingUp, cancel := context.WithTimeout(ctx, maxCatchUp)
	defer cancel()
	behind := s.view.CatchUp(catchingUp, view.AllEvidence)
	record, err := read()
	if behind != nil && errors.Is(err, view.ErrNotFound) {
		return nil, fmt.Errorf("this server does not have that id, and could not read the latest evidence: %w", behind)
	}
	return record, err
}

// A Caller, embedded in a route's input, says where the request came from.
type Caller struct{ address string }

// Resolve is called by huma.
func (c *Caller) Resolve(ctx huma.Context) []error {
	c.address, _, _ = net.SplitHostPort(ctx.RemoteAddr())
	return nil
}

// runBy says for the evidence who started a run. The server cannot check a stated
// name, so it says that, and puts the name last, where it cannot pose as the rest.
func (c *Caller) runBy(statedName string) (string, error) {
	statedName = strings.TrimSpace(statedName)
	if err := evidence.CheckStatedName(statedName); err != nil {
		return "", huma.Error422UnprocessableEntity("runBy: " + err.Error())
	}
	runBy := "API on " + hostname() + ", called from " + c.address
	if statedName != "" {
		runBy += "; stated name, not verified: " + statedName
	}
	return runBy, nil
}

func hostname() string {
	host, _ := os.Hostname() // it only labels the evidence
	return host
}

type runInput struct {
	Fresh
	ID string `path:"id"`
}

type recordOutput struct {
	ContentType        string `header:"Content-Type"`
	ContentDisposition string `header:"Content-Disposition"`
	Body               []byte
}

// addRecordRoute serves the stored record that find returns, byte for byte, as the file ID.json.
func addRecordRoute(
	api huma.API, op huma.Operation, find func(context.Context, *runInput) (json.RawMessage, error),
) {
	content := map[string]*huma.MediaType{"application/json": {Schema: &huma.Schema{Type: huma.TypeObject}}}
	op.Responses = map[string]*huma.Response{"200": {Description: "The record, as Kafka holds it", Content: content}}
	huma.Register(api, op, func(ctx context.Context, in *runInput) (*recordOutput, error) {
		record, err := find(ctx, in)
		if err != nil {
			return nil, withStatus(err)
		}
		disposition := mime.FormatMediaType("attachment", map[string]string{"filename": in.ID + ".json"})
		return &recordOutput{ContentType: "application/json", ContentDisposition: disposition, Body: record}, nil
	})
}
