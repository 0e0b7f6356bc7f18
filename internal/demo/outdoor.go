package demo

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

const (
	warehouse  = "warehouse"
	highStreet = "high-street"
	// The outdoor shop's orders also have a line of another seller.
	stoveSeller = "demo-camping"
	stoveSKU    = "STOVE-MINI"
	// cartSeconds is short enough to watch a hold expire, and longer than a round, so that one is always open.
	cartSeconds = 30
)

// A step makes one record, dated at.
type step func(at time.Time) kafka.Record

func (s *shop) nextOutdoorStep(at time.Time) kafka.Record {
	if len(s.steps) == 0 {
		s.rounds++
		s.steps = outdoorRound(fmt.Sprintf("%x-%d", s.run, s.rounds), s.rounds == 1)
	}
	next := s.steps[0]
	s.steps = s.steps[1:]
	return next(at)
}

// outdoorRound goes once through all that a ledger can do. Its ids end in name.
func outdoorRound(name string, isFirst bool) []step {
	id := func(what string) string { return what + "-" + name }
	refusedID := id("bulk-order")
	if isFirst {
		refusedID = RefusedOrder
	}
	one, aCartsTime := new(int64(1)), new(int64(cartSeconds))
	return []step{
		tent(warehouse, ledger.Event{EventID: id("delivery"), DeltaQuantity: 8, Reference: Delivery}),
		event(ledger.Event{EventID: id("delivery"), SellerID: stoveSeller, SKU: stoveSKU, DeltaQuantity: 3}),
		tent(warehouse, ledger.Event{EventID: id("van"), TransferQuantity: new(int64(3)), ToLocationID: highStreet}),

		tent(warehouse, ledger.Event{EventID: id("abandoned-cart"), HoldQuantity: one, HoldSeconds: aCartsTime}),
		tent(highStreet, ledger.Event{EventID: id("cart"), HoldQuantity: new(int64(2))}),
		tent(highStreet, ledger.Event{EventID: id("payment"), Confirms: id("cart")}),

		order(ledger.OrderRequest{OrderID: id("order"), Lines: tentsAndAStove(1)}),
		order(ledger.OrderRequest{OrderID: id("checkout"), Lines: tentsAndAStove(2), HoldSeconds: 900}),
		order(ledger.OrderRequest{OrderID: refusedID, Lines: tentsAndAStove(1_000_000)}),
		order(ledger.OrderRequest{OrderID: id("checkout"), Action: ledger.ConfirmOrder}),

		tent(warehouse, ledger.Event{EventID: id("typo"), DeltaQuantity: 800, Reference: "typed 800 for 8"}),
		tent(warehouse, ledger.Event{EventID: id("undo"), Reverses: id("typo")}),
		tent(highStreet, ledger.Event{EventID: id("stocktake"), CountedQuantity: new(4 + rand.Int64N(3))}),
	}
}

func tentsAndAStove(tents int64) []ledger.OrderLine {
	return []ledger.OrderLine{
		{SellerID: OutdoorSeller, SKU: OutdoorSKU, LocationID: warehouse, Quantity: tents},
		{SellerID: stoveSeller, SKU: stoveSKU, Quantity: 1},
	}
}

func tent(locationID string, e ledger.Event) step {
	e.SellerID, e.SKU, e.LocationID = OutdoorSeller, OutdoorSKU, locationID
	return event(e)
}

func event(e ledger.Event) step {
	return func(at time.Time) kafka.Record {
		e.EventTime = at
		return record(e)
	}
}

func order(request ledger.OrderRequest) step {
	return func(at time.Time) kafka.Record {
		request.EventTime = at
		return kafka.Record{Key: []byte(request.OrderID), Value: codec.AppendOrder(nil, &request)}
	}
}
