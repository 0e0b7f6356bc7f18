package server

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/stockledger/stockledger/client"
)

func (s *Server) addRoutes(mux *http.ServeMux) {
	routes := admittingMux{slashMux: slashMux{ServeMux: mux}, admission: s.admission}
	api := humago.New(routes, apiConfig(s.config.Version))
	s.addStockRoutes(api)
	s.addHistoryRoutes(api)
	s.addLocationRoutes(api)
	s.addReportRoute(api)
	s.addRejectionRoute(api)
	s.ingest.addRoute(api)
	s.addReplayRoutes(api)
	s.addViewRoutes(api)
	s.addStatusRoute(api)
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

func get(path, id, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodGet, Path: path, OperationID: id, Summary: summary}
}

func post(path, id, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodPost, Path: path, OperationID: id, Summary: summary}
}
