package server

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/revert"
)

// parseRevertRequest reads what huma has decoded from a body. Nothing that is wrong with it may widen the revert.
func parseRevertRequest(decoded client.RevertRequest, body []byte) (request revert.Request, err error) {
	if err := refuseEmptyMembers(body); err != nil {
		return request, err
	}
	request = revert.Request{Reason: decoded.Reason, Offsets: decoded.Offsets, Filter: revert.Filter{
		SellerID: decoded.SellerID, SKU: decoded.SKU,
		IDPrefix: decoded.IDPrefix, Reference: decoded.Reference, EventIDs: decoded.EventIDs, Except: decoded.Except,
	}}
	request.AcceptedFrom, err = timetext.Bound(string(decoded.AcceptedFrom), timetext.Since)
	if err != nil {
		return request, huma.Error400BadRequest("acceptedFrom: " + err.Error())
	}
	request.AcceptedTo, err = timetext.Bound(string(decoded.AcceptedTo), timetext.Until)
	if err != nil {
		return request, huma.Error400BadRequest("acceptedTo: " + err.Error())
	}
	if err := request.Check(); err != nil {
		return request, huma.Error422UnprocessableEntity(err.Error())
	}
	return request, nil
}

// refuseEmptyMembers looks at the body itself: once it is decoded, an empty member is like one that was left out.
func refuseEmptyMembers(body []byte) error {
	var members map[string]json.RawMessage
	if json.Unmarshal(body, &members) != nil {
		return huma.Error422UnprocessableEntity("the body must be a JSON object")
	}
	mayBeEmpty := []string{"reason", "runBy"}
	for name, value := range members {
		var text string
		isTextOrNull := json.Unmarshal(value, &text) == nil
		if isTextOrNull && strings.TrimSpace(text) == "" && !slices.Contains(mayBeEmpty, name) {
			return huma.Error422UnprocessableEntity(name + " is empty: give it a value, or leave it out")
		}
	}
	return nil
}

// refuseMovingTimes keeps "2h" from meaning other entries than it did in the preview, or in an earlier try.
func refuseMovingTimes(filter client.RevertFilter) error {
	for _, when := range []client.When{filter.AcceptedFrom, filter.AcceptedTo} {
		if when != "" && !timetext.IsFixed(strings.TrimSpace(string(when))) {
			const problem = "a revert needs exact times, not how long ago: use those in its preview's report"
			return huma.Error422UnprocessableEntity(problem)
		}
	}
	return nil
}

// withRevertStatus is withStatus for the errors of a request that does not fit the flow.
func withRevertStatus(err error) error {
	for _, misfit := range []error{revert.ErrOffsets, revert.ErrNeedsUpgrade, evidence.ErrErasedSeller} {
		if errors.Is(err, misfit) {
			return huma.Error422UnprocessableEntity(err.Error())
		}
	}
	return withStatus(err)
}
