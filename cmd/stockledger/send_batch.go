package main

import (
	"cmp"
	"context"

	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/outcomes"
	"github.com/stockledger/stockledger/ledger"
)

const rowsPerBatch = 8192

// A batchSender sends rows a batch at a time. One batch is in flight while the next is read.
type batchSender struct {
	sender     *intake.Sender
	partitions int32
	// tracker is nil unless the outcomes are wanted.
	tracker *outcomes.Tracker

	events               []ledger.Event
	orders               []ledger.OrderRequest
	eventRows, orderRows []sentRow
	waitForInFlight      func() error
}

// A sentRow is what a tracker needs of a row, besides its record's source.
type sentRow struct {
	outcomes.Row
	partition int32
}

func (b *batchSender) add(ctx context.Context, file int, row *files.Row) error {
	sent := sentRow{Row: outcomes.Row{File: file, Line: row.Line}}
	if row.Order != nil {
		sent.partition = ledger.OrderOwner(row.Order.OrderID, b.partitions)
		b.orders = append(b.orders, *row.Order)
		b.orderRows = append(b.orderRows, sent)
	} else {
		key := ledger.AppendKey(make([]byte, 0, 96), row.Event.SellerID, row.Event.SKU)
		sent.partition = ledger.Owner(key, b.partitions)
		b.events = append(b.events, row.Event)
		b.eventRows = append(b.eventRows, sent)
	}
	if len(b.events)+len(b.orders) < rowsPerBatch {
		return nil
	}
	return b.flush(ctx)
}

// flush starts the rows that have been added, and waits for the batch before them.
// A batch's orders follow its events, whose stock they may need.
func (b *batchSender) flush(ctx context.Context) error {
	var eventsErr, ordersErr error
	if len(b.events) > 0 {
		eventsErr = b.follow(b.sender.StartWithSources(ctx, b.events), b.eventRows)
	}
	if len(b.orders) > 0 && eventsErr == nil {
		ordersErr = b.follow(b.sender.StartOrders(ctx, b.orders), b.orderRows)
	}
	b.events, b.orders = b.events[:0], b.orders[:0]
	b.eventRows, b.orderRows = nil, nil // those in flight are still needed
	return cmp.Or(eventsErr, ordersErr)
}

// follow takes a write that has started for the one in flight, and waits for the one before it.
func (b *batchSender) follow(wait func() ([]ledger.Source, error), rows []sentRow) error {
	err := b.wait()
	b.waitForInFlight = func() error {
		sources, err := wait()
		if err != nil || b.tracker == nil {
			return err
		}
		for i, row := range rows {
			b.tracker.Add(row.partition, sources[i], row.Row)
		}
		return nil
	}
	return err
}

// wait returns once Kafka has answered for all that has been started.
func (b *batchSender) wait() error {
	if b.waitForInFlight == nil {
		return nil
	}
	return b.waitForInFlight()
}
