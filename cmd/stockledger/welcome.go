package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/demo"
	"github.com/stockledger/stockledger/internal/flow"
)

const sampleEvent = `{"eventId":"e1","sellerId":"acme","sku":"MUG",` +
	`"deltaQuantity":4,"eventTime":"2026-03-04T09:15:00Z"}`

// printWelcome says where `dev` is running, and gives commands that work as they stand.
func (d *devOptions) printWelcome(w io.Writer, url, brokerAddress string) {
	program := os.Args[0]
	if strings.Contains(program, "go-build") {
		program = "go run ./cmd/stockledger"
	}
	var toServer, toBroker string
	if url != "http://"+client.DefaultServer {
		toServer = " --server " + url
	}
	if brokerAddress != cluster.DefaultBroker {
		toBroker = " --brokers " + brokerAddress
	}
	if d.setup.Flow != string(flow.Default) {
		toBroker += " --flow " + d.setup.Flow
	}

	fmt.Fprint(w, "stockledger is running. Stop it with Ctrl-C.\n\n")
	fmt.Fprintf(w, "  Console  %s\n", url)
	fmt.Fprintf(w, "  Kafka    %s\n", brokerAddress)
	fmt.Fprintf(w, "  Data     %s\n\n", safe(d.ledgerDir()))
	fmt.Fprint(w, "In another terminal, try:\n\n")
	if d.demo {
		printDemoTour(w, program, toServer, toBroker)
		return
	}
	fmt.Fprintf(w, "  echo '%s' | %s send - --wait%s\n", sampleEvent, program, toBroker)
	fmt.Fprintf(w, "  %s stock%s\n", program, toServer)
	fmt.Fprintf(w, "  %s replay%s\n\n", program, toBroker)
}

func printDemoTour(w io.Writer, program, toServer, toBroker string) {
	const tent = demo.OutdoorSeller + " " + demo.OutdoorSKU
	fmt.Fprintf(w, "  %s stock%s\n", program, toServer)
	fmt.Fprintf(w, "  %s history %s %s%s\n", program, demo.Seller, demo.SKU, toServer)
	fmt.Fprintf(w, "  %s rejections%s\n", program, toServer)
	fmt.Fprintf(w, "  %s replay%s\n\n", program, toBroker)
	fmt.Fprint(w, "One seller has locations, transfers, counts, holds that expire, orders and reversals:\n\n")
	fmt.Fprintf(w, "  %s stock %s --locations%s\n", program, demo.OutdoorSeller, toServer)
	fmt.Fprintf(w, "  %s stock %s --holds%s\n", program, tent, toServer)
	fmt.Fprintf(w, "  %s history %s%s\n", program, tent, toServer)
	fmt.Fprintf(w, "  %s order show %s%s\n", program, demo.RefusedOrder, toServer)
	fmt.Fprintf(w, "  %s report --seller %s --from 12h%s\n", program, demo.OutdoorSeller, toServer)
	fmt.Fprintf(w, "  %s revert --seller %s --reference %s%s\n\n", program, demo.Seller, demo.Delivery, toBroker)
	fmt.Fprint(w, "This is the demo's own ledger. For your data, run dev without --demo.\n\n")
}

// showTraffic prints the demo's outcome counters after a second, and then every five.
func showTraffic(ctx context.Context, metrics prometheus.Gatherer, name flow.Name) {
	wait := time.Second
	for clock.Sleep(ctx, wait) {
		wait = 5 * time.Second
		families, _ := metrics.Gather() // what could not be gathered is only not shown
		for _, family := range families {
			if family.GetName() != name.Metrics()+"_consumer_events_total" {
				continue
			}
			line := time.Now().Format(time.TimeOnly)
			for _, metric := range family.GetMetric() {
				outcome := metric.GetLabel()[0].GetValue()
				line += fmt.Sprintf("  %s %.0f", outcome, metric.GetCounter().GetValue())
			}
			fmt.Fprintln(os.Stderr, line)
		}
	}
}
