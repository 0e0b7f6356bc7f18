package main

import (
	"context"
	"fmt"
)

// oneSKU is what the suites in this file vary.
var oneSKU = workload{events: 1e6, keys: 1, partitions: 8}

func (b *bench) holdsAgainstAdjustments(ctx context.Context) error {
	holds, plain := oneSKU, oneSKU
	holds.name, holds.asks = "holds and confirmations", confirmedHolds
	plain.name = "adjustments"
	return b.compare(ctx, "holds, on one SKU", holds, plain)
}

func (b *bench) manyLocationsAgainstOne(ctx context.Context) error {
	many, one := oneSKU, oneSKU
	many.name, many.locations = "in 5,000 locations", 5000
	one.name, one.locations = "in one location", 1
	return b.compare(ctx, "locations, of one SKU", many, one)
}

// compare drains two workloads in turn. The table's ratio is the first one's speed over the second's.
func (b *bench) compare(ctx context.Context, title string, first, second workload) error {
	table, err := b.drainInTurn(ctx, title, first, second)
	if err == nil {
		fmt.Print(table)
	}
	return err
}

// drainInTurn has stockledger drain each workload once in every run.
func (b *bench) drainInTurn(ctx context.Context, title string, compared ...workload) (*results, error) {
	table := &results{title: title}
	workloadOf := map[string]workload{}
	var sides []entrant
	for _, w := range compared {
		side := entrant{name: w.name, contender: b.current()}
		defer side.close()
		workloadOf[w.name] = w
		sides = append(sides, side)
	}
	for run := range b.runs {
		for _, side := range inRunOrder(sides, run) {
			in, err := b.input(ctx, workloadOf[side.name], unlimited)
			if err == nil {
				err = b.round(ctx, side, in, tables{drain: table})
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", side.name, err)
			}
		}
	}
	return table, nil
}
