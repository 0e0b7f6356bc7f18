package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"strings"
	"time"
)

// report times `report --csv` for a seller, over the middle third of its history.
func (b *bench) report(ctx context.Context) error {
	w := workload{events: 2e6, keys: 1e5, partitions: 8, oneSeller: true}
	return b.withLoadedFlow(ctx, w, func(f loadedFlow) error {
		server := b.current()
		defer server.close()
		pid, err := server.serve(ctx, f.job)
		if err != nil {
			return err
		}
		first, last := f.model.distinct/3, f.model.distinct*2/3
		want := f.modelReport(first, last)
		sellerID, _ := f.keyOf(0)
		// Each end lies between two events, so the model need not know whether ends are included.
		from, to := timeOf(first).Add(-eventGap/2), timeOf(last).Add(eventGap/2)
		var seconds []float64
		for range b.runs {
			began := time.Now()
			out, err := server.command(ctx, f.job, "report", "--csv", "--seller", sellerID,
				"--from", from.Format(time.RFC3339Nano), "--to", to.Format(time.RFC3339Nano))
			seconds = append(seconds, time.Since(began).Seconds())
			if err == nil {
				err = checkReport(out, want)
			}
			if err != nil {
				return err
			}
		}
		fmt.Printf("\n| report for %d SKUs, on %d entries | result |\n|---|---|\n", len(want), f.model.distinct)
		row("report --csv, the first time", "%.2f s", seconds[0])
		row("report --csv, median", "%.2f s", median(seconds))
		row("the server's peak", "%.0f MB", usageOf(pid).peakMB)
		return nil
	})
}

// A reportRow is a SKU's figures for a period.
type reportRow struct{ opening, in, out int64 }

// String has the report's columns from opening to closing.
func (r reportRow) String() string {
	return fmt.Sprint(r.opening, r.in, r.out, 0, r.opening+r.in-r.out)
}

// modelReport returns the rows, by SKU, for the period of the events from first to last.
func (w workload) modelReport(first, last int) map[string]reportRow {
	rows := map[string]reportRow{}
	for i := range last + 1 {
		e := w.event(i)
		row := rows[e.SKU]
		switch {
		case i < first:
			row.opening += e.DeltaQuantity
		case e.DeltaQuantity > 0:
			row.in += e.DeltaQuantity
		default:
			row.out -= e.DeltaQuantity
		}
		rows[e.SKU] = row
	}
	return rows
}

// checkReport lets a report leave out the rows that have only zeros.
func checkReport(report []byte, want map[string]reportRow) error {
	const skuColumn, openingColumn = 1, 3
	lines, err := csv.NewReader(bytes.NewReader(report)).ReadAll()
	if err != nil || len(lines) == 0 {
		return fmt.Errorf("the report is not CSV with a heading: %.200q", report)
	}
	listed := map[string]bool{}
	for _, cells := range lines[1:] {
		sku, figures := cells[skuColumn], strings.Join(cells[openingColumn:], " ")
		if figures != want[sku].String() || listed[sku] {
			return fmt.Errorf("the report has %s for %s, and the model one row of %s", figures, sku, want[sku])
		}
		listed[sku] = true
	}
	for sku, row := range want {
		if !listed[sku] && row != (reportRow{}) {
			return fmt.Errorf("the report lacks %s", sku)
		}
	}
	return nil
}
