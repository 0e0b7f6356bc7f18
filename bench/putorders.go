package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/ledger"
)

const (
	ordersPerSecond = 1000
	// mostOpenRequests bounds the load on a server that falls behind. An order that has
	// to wait for room is still timed from when it was due.
	mostOpenRequests = 2000
)

// putOrders times PUT /v1/orders in an open loop: each order is sent when it is due,
// whether or not the earlier ones have their answers.
func (b *bench) putOrders(ctx context.Context) error {
	var p50, p99, worst []float64
	for range b.runs {
		waits, err := b.paceOrders(ctx)
		if err != nil {
			return err
		}
		p50 = append(p50, median(waits))
		p99 = append(p99, waits[len(waits)*99/100])
		worst = append(worst, slices.Max(waits))
	}
	fmt.Print("\n| PUT /v1/orders a second | p50 ms | p99 ms | worst ms | p99 of each run |\n|--:|--:|--:|--:|---|\n")
	const format = "| %d | %.0f | %.0f | %.0f | %.0f |\n"
	fmt.Printf(format, ordersPerSecond, median(p50), median(p99), slices.Max(worst), p99)
	return nil
}

// paceOrders returns the sorted milliseconds from when each order was due until it had its outcome.
func (b *bench) paceOrders(ctx context.Context) (waits []float64, err error) {
	w := workloads["orders"]
	w.keys = max(b.scaled(w.keys), linesInOrder)
	j := job{input: &input{workload: w, topic: b.newName(), model: newModel(w.opening())}, name: b.newName()}
	defer b.drop(j.topic)
	defer b.drop(j.name)
	if err := b.newTopic(ctx, j.topic, j.partitions, nil); err != nil {
		return nil, err
	}
	processor, server := b.current(), b.current()
	defer processor.close()
	defer server.close()
	pid, err := processor.start(ctx, j)
	if err != nil {
		return nil, err
	}
	if _, err := server.serve(ctx, j); err != nil {
		return nil, err
	}

	settling := b.scaled(ordersPerSecond * settleSeconds)
	waits, err = placeOrders(ctx, j, settling+b.scaled(ordersPerSecond*latencySeconds))
	if err != nil {
		return nil, err
	}
	if err := b.awaitSteps(ctx, pid, j.name); err != nil {
		return nil, err
	}
	return slices.Sorted(slices.Values(waits[settling:])), b.check(ctx, processor, j)
}

// placeOrders checks each answer against the job's model.
func placeOrders(ctx context.Context, j job, total int) (waits []float64, err error) {
	server, err := client.New(client.Config{Server: serverAddress})
	if err != nil {
		return nil, err
	}
	defer server.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	buyers, running := errgroup.WithContext(ctx)
	buyers.SetLimit(mostOpenRequests)
	waits = make([]float64, total)
	plan := schedule{began: time.Now(), rate: ordersPerSecond, total: total}
	for i := 0; i < total && clock.Sleep(running, time.Until(plan.due(i))); i++ {
		order := j.order(i)
		want := j.model.addOrder(&order)
		buyers.Go(func() error {
			err := placeOrder(running, server, order, want)
			waits[i] = time.Since(plan.due(i)).Seconds() * 1000
			return err
		})
	}
	return waits, errors.Join(buyers.Wait(), ctx.Err())
}

// placeOrder asks again for as long as the order is pending, as a shop would.
func placeOrder(ctx context.Context, server *client.Client, order ledger.OrderRequest, want ledger.OrderState) error {
	for {
		answer, err := server.PlaceOrder(ctx, order)
		switch {
		case errors.Is(err, client.ErrPending):
			continue
		case err != nil && !errors.Is(err, client.ErrRefused):
			return err
		case answer.State != want:
			return fmt.Errorf("order %s is %s, and should be %s", order.OrderID, answer.State, want)
		}
		return nil
	}
}
