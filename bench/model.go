package main

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A level is the part of a stock record that is checked.
type level struct{ Quantity, Held int64 }

// A place is one location of one key.
type place struct{ key, locationID string }

// A model is what an input adds up to. It shares no rule with any contender.
type model struct {
	// distinct counts the events that are no copies.
	distinct int
	stock    map[string]level
	// locations has only those with names.
	locations map[place]int64
	openHolds map[string]int64
}

func newModel(opening map[string]int64) *model {
	m := &model{stock: map[string]level{}, locations: map[place]int64{}, openHolds: map[string]int64{}}
	for key, quantity := range opening {
		m.stock[key] = level{Quantity: quantity}
	}
	return m
}

func (m *model) addEvent(e *ledger.Event) {
	m.distinct++
	key := e.Key()
	stock := m.stock[key]
	switch {
	case e.HoldQuantity != nil:
		m.openHolds[e.EventID] = *e.HoldQuantity
		stock.Held += *e.HoldQuantity
	case e.Confirms != "":
		stock.Held -= m.openHolds[e.Confirms]
		stock.Quantity -= m.openHolds[e.Confirms]
		delete(m.openHolds, e.Confirms)
	default:
		stock.Quantity += e.DeltaQuantity
	}
	m.stock[key] = stock
	if e.LocationID != "" {
		m.locations[place{key: key, locationID: e.LocationID}] += e.DeltaQuantity
	}
}

func (m *model) addOrder(order *ledger.OrderRequest) ledger.OrderState {
	for _, line := range order.Lines {
		if m.stock[line.Key()].Quantity < line.Quantity {
			return ledger.OrderRefused
		}
	}
	for _, line := range order.Lines {
		m.stock[line.Key()] = level{Quantity: m.stock[line.Key()].Quantity - line.Quantity}
	}
	return ledger.OrderTaken
}

func (m *model) expireHolds() {
	clear(m.openHolds)
	for key, stock := range m.stock {
		m.stock[key] = level{Quantity: stock.Quantity}
	}
}

func (m *model) checkStock(stock map[string]level) error {
	for key, want := range m.stock {
		if got, found := stock[key]; !found || got != want {
			return fmt.Errorf("the stock differs from the model: %s has %+v, and should have %+v", key, got, want)
		}
	}
	if len(stock) != len(m.stock) {
		return fmt.Errorf("the stock has %d keys, and the model %d", len(stock), len(m.stock))
	}
	return nil
}

// check compares what a contender has made of a job with the job's model.
func (b *bench) check(ctx context.Context, c contender, j job) error {
	stock, err := c.stock(ctx, j)
	if err != nil || stock == nil {
		return err
	}
	if len(j.model.locations) == 0 {
		return j.model.checkStock(stock)
	}
	return errors.Join(j.model.checkStock(stock), b.checkLocations(ctx, j))
}

func (b *bench) checkLocations(ctx context.Context, j job) error {
	locations := map[place]int64{}
	var e ledger.Entry
	err := b.client.ReadAll(ctx, flow.Name(j.name).Table(), kafka.End, func(r *kafka.Record) error {
		err := codec.DecodeEntry(r.Value, &e)
		locations[place{key: string(r.Key), locationID: e.LocationID}] += e.Change()
		return err
	})
	if err == nil && !maps.Equal(locations, j.model.locations) {
		return errors.New("the locations differ from the model")
	}
	return err
}
