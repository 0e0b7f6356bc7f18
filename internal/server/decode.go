package server

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

var byteOrderMark = []byte("\ufeff")

// decodeEvents reads a posted event, or an array of them. Its error names every bad one.
// The headers describe a single event, so an array ignores them.
func decodeEvents(decoder *codec.Decoder, body []byte, headers codec.Headers) ([]ledger.Event, error) {
	body = bytes.TrimPrefix(body, byteOrderMark)
	if jx.DecodeBytes(body).Next() == jx.Array {
		return decodeArray(decoder, body)
	}
	event, fault := decoder.Decode(body, headers)
	if fault != nil {
		return nil, badEvents(1, faultAt("body", fault))
	}
	return []ledger.Event{event}, nil
}

func decodeArray(decoder *codec.Decoder, body []byte) ([]ledger.Event, error) {
	items, err := splitArray(body)
	if err != nil {
		return nil, err
	}
	events := make([]ledger.Event, len(items))
	var faults []error
	for i, item := range items {
		event, fault := decoder.Decode(item, codec.Headers{})
		if fault != nil {
			faults = append(faults, faultAt(fmt.Sprintf("body[%d]", i), fault))
		}
		events[i] = event
	}
	if len(faults) > 0 {
		return nil, badEvents(len(items), faults...)
	}
	return events, nil
}

func splitArray(body []byte) ([][]byte, error) {
	if err := jx.DecodeBytes(body).Validate(); err != nil {
		return nil, huma.Error400BadRequest(fmt.Sprintf("the body is not valid JSON: %.200s", err))
	}
	// The body is a valid array, so reading it cannot fail.
	reader := jx.DecodeBytes(body)
	array, _ := reader.ArrIter()
	var items [][]byte
	for array.Next() {
		if len(items) == client.MaxEvents {
			detail := fmt.Sprintf("a request holds at most %d events", client.MaxEvents)
			return nil, huma.NewError(http.StatusRequestEntityTooLarge, detail)
		}
		item, _ := reader.Raw()
		items = append(items, item)
	}
	return items, nil
}

func faultAt(location string, fault *codec.Fault) error {
	return &huma.ErrorDetail{Location: location, Message: fault.Detail, Value: fault.Reason}
}

func badEvents(total int, faults ...error) error {
	detail := fmt.Sprintf("%d of %d events are bad, so none was sent", len(faults), total)
	return huma.Error422UnprocessableEntity(detail, faults...)
}
