package server

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/revert"
)

const jsonLinesType = "application/x-ndjson"

func (s *Server) addPreviewRoute(api huma.API) {
	op := post(revertsPath+"/preview", "previewRevert", "What a revert would do. It changes nothing")
	op.Middlewares = huma.Middlewares{withoutDeadline}
	line := api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[client.PreviewLine](), true, "")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "JSON lines: progress every second, and last the preview or an error",
		Content:     map[string]*huma.MediaType{jsonLinesType: {Schema: line}},
	}}
	huma.Register(api, op, s.previewRevert)
}

type previewRevertInput struct {
	Caller
	Body client.RevertFilter
}

func (s *Server) previewRevert(ctx context.Context, in *previewRevertInput) (*huma.StreamResponse, error) {
	held := requestOf(ctx)
	request, err := parseRevertRequest(client.RevertRequest{RevertFilter: in.Body}, held.body)
	if err != nil {
		return nil, err
	}
	config, release, err := s.admitRevert(in.Caller, "", request.Filter)
	if err != nil {
		return nil, withRevertStatus(err)
	}
	held.releases = append(held.releases, release)
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		_, w := humago.Unwrap(stream)
		streamPreview(ctx, w, config, request.Filter)
	}}, nil
}

// streamPreview returns once the dry run has ended, which it does early if the caller goes.
func streamPreview(ctx context.Context, w http.ResponseWriter, config revert.Config, filter revert.Filter) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w.Header().Set("Content-Type", jsonLinesType)
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the progress back
	send := func(line client.PreviewLine) {
		if json.NewEncoder(w).Encode(line) != nil || http.NewResponseController(w).Flush() != nil {
			cancel()
		}
	}

	var progress atomic.Pointer[client.RevertProgress]
	progress.Store(new(client.RevertProgress))
	config.OnProgress = func(done, total int64) { progress.Store(&client.RevertProgress{Done: done, Total: total}) }
	lastLine := make(chan client.PreviewLine)
	go func() { lastLine <- lastLineOfPreview(ctx, config, filter) }()

	// No line goes at once, because a proxy built on Go's may break off an answer that begins so early.
	everySecond := time.Tick(time.Second)
	for {
		select {
		case <-everySecond:
			send(client.PreviewLine{Progress: progress.Load()})
		case line := <-lastLine:
			send(line)
			return
		}
	}
}

func lastLineOfPreview(ctx context.Context, config revert.Config, filter revert.Filter) client.PreviewLine {
	preview, err := revert.PreviewOf(ctx, config, filter)
	switch {
	case err == nil:
		return client.PreviewLine{Preview: preview}
	case ctx.Err() != nil: // a caller that has gone reads nothing
		return client.PreviewLine{Error: "the server is stopping. Nothing was changed: ask for the preview again"}
	}
	return client.PreviewLine{Error: err.Error()}
}
