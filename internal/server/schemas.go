package server

import (
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/ledger"
)

// eventSchema describes a posted event by the ledger's declarations of its fields, and returns a reference to that.
func eventSchema(schemas huma.Registry) *huma.Schema {
	reference := schemas.Schema(reflect.TypeFor[ledger.Event](), true, "")
	event := schemas.SchemaFromRef(reference.Ref)
	event.Description = "An event has the field of exactly one operation."
	event.Required = []string{ledger.FieldSellerID.Name, ledger.FieldSKU.Name, ledger.FieldEventTime.Name}
	members := event.Properties
	event.Properties = map[string]*huma.Schema{}
	for _, field := range ledger.Fields {
		event.Properties[field.Name] = members[field.Name]
	}
	for _, operation := range ledger.Operations {
		event.Properties[operation.Field.Name].Description = describeOperation(operation)
		event.OneOf = append(event.OneOf, &huma.Schema{Title: operation.Name, Required: []string{operation.Field.Name}})
	}
	return reference
}

func describeOperation(operation *ledger.Operation) string {
	text := "Asks for the operation " + operation.Name
	var options []string
	for _, option := range operation.With {
		options = append(options, option.Name)
	}
	if len(options) > 0 {
		text += ", which also reads " + strings.Join(options, " and ")
	}
	return text + "."
}

// The types below only describe bodies. The codec reads those, as it does on every other way in.

type orderBody struct {
	EventTime   time.Time          `json:"eventTime,omitzero" doc:"Defaults to now."`
	HoldSeconds int64              `json:"holdSeconds,omitempty" doc:"Holds the lines. Without it they are taken."`
	Lines       []ledger.OrderLine `json:"lines" nullable:"false" doc:"At most 250."`
}

type actionBody struct {
	EventTime time.Time `json:"eventTime,omitzero" doc:"Defaults to now."`
}

type extensionBody struct {
	EventTime   time.Time `json:"eventTime,omitzero" doc:"Defaults to now. A repeat with one time extends only once."`
	HoldSeconds int64     `json:"holdSeconds,omitempty" doc:"From now. Defaults to 900."`
}
