package server

import (
	"context"
	"net/http"
	"reflect"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/revert"
)

func (s *Server) addRoutes(mux *http.ServeMux) {
	routes := admittingMux{slashMux: slashMux{ServeMux: mux}, admission: s.admission}
	api := humago.New(routes, apiConfig(s.config.Version))
	s.addStockRoutes(api)
	s.addSearchRoute(api)
	s.addSummaryRoute(api)
	s.addHistoryRoutes(api)
	s.addLocationRoutes(api)
	s.addReportRoute(api)
	s.addReportCSVRoute(api)
	s.addEventRoute(api)
	s.addRejectionRoute(api)
	s.ingest.addRoute(api)
	s.addOrderRoutes(api)
	s.addOrderHistoryRoute(api)
	s.addReplayRoutes(api)
	s.addRevertRoutes(api)
	s.addViewRoutes(api)
	s.addStatusRoute(api)
	s.addFreshnessRoute(api)
	addManual(mux)
	addConsole(mux)
}

func apiConfig(version string) huma.Config {
	config := huma.DefaultConfig("stockledger", version)
	config.Info.Description = "Stock, its history, and the evidence that it is exact."
	// The library's docs page loads scripts from other sites.
	config.DocsPath = ""
	// Answers carry no link to their schema.
	config.SchemasPath = ""
	config.CreateHooks = nil
	// A mistyped asOf must not give today's stock.
	config.RejectUnknownQueryParameters = true
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	withToken := map[string][]string{"token": {}}
	withoutToken := map[string][]string{}
	config.Security = []map[string][]string{withToken, withoutToken}
	return config
}

// schemaName names a type in /openapi.json. Generated clients use these names, so they must not change.
func schemaName(t reflect.Type, hint string) string {
	if t == reflect.TypeFor[client.Traffic]() {
		return "Note"
	}
	if t == reflect.TypeFor[client.RevertFilter]() { // the filter of a report is RevertFilter
		return "RevertFilterRequest"
	}
	if t.Kind() == reflect.Pointer {
		return schemaName(t.Elem(), hint)
	}
	if t.PkgPath() == reflect.TypeFor[revert.Report]().PkgPath() { // its names are used by other packages too
		return "Revert" + t.Name()
	}
	return huma.DefaultSchemaNamer(t, hint)
}

// A response is the form in which huma takes a body.
type response[T any] struct{ Body T }

// register adds a route whose handler returns its body and a plain error.
func register[In, Out any](api huma.API, op huma.Operation, handle func(context.Context, *In) (Out, error)) {
	huma.Register(api, op, func(ctx context.Context, in *In) (*response[Out], error) {
		body, err := handle(ctx, in)
		if err != nil {
			return nil, withStatus(err)
		}
		return &response[Out]{Body: body}, nil
	})
}

// A statusResponse is a response whose handler chooses its status.
type statusResponse[T any] struct {
	Status int
	Body   T
}

// registerWithStatuses is register for a route that has its body with several statuses, whose meanings are given.
func registerWithStatuses[In, Out any](
	api huma.API, op huma.Operation, meanings map[int]string, handle func(context.Context, *In) (int, Out, error),
) {
	body := api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Out](), true, "")
	op.Responses = map[string]*huma.Response{}
	for status, meaning := range meanings {
		content := map[string]*huma.MediaType{"application/json": {Schema: body}}
		op.Responses[strconv.Itoa(status)] = &huma.Response{Description: meaning, Content: content}
	}
	problem := api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[huma.ErrorModel](), true, "")
	op.Responses["default"] = &huma.Response{
		Description: "Error", Content: map[string]*huma.MediaType{"application/problem+json": {Schema: problem}},
	}
	huma.Register(api, op, func(ctx context.Context, in *In) (*statusResponse[Out], error) {
		status, body, err := handle(ctx, in)
		if err != nil {
			return nil, withStatus(err)
		}
		return &statusResponse[Out]{Status: status, Body: body}, nil
	})
}

// jsonBody describes the body of a route whose handler reads the bytes that admission has loaded.
func jsonBody(schema *huma.Schema, required bool) *huma.RequestBody {
	return &huma.RequestBody{
		Required: required, Content: map[string]*huma.MediaType{"application/json": {Schema: schema}},
	}
}

func get(path, id, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodGet, Path: path, OperationID: id, Summary: summary}
}

func post(path, id, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodPost, Path: path, OperationID: id, Summary: summary}
}
