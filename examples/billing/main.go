// Command billing is a downstream consumer of a flow. It prints one invoice line
// for each charge in the history, however often it is restarted.
//
// Its output file is also its memory. A key's seq rises by one with each entry,
// so an entry whose seq is not above the last one acted on has been dealt with.
// With a database, store that seq in the transaction that does the work.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

type line struct {
	Tenant  string `json:"tenant"`
	Account string `json:"account"`
	Seq     int64  `json:"seq"`
	Charge  string `json:"charge"`
	Cents   int64  `json:"cents"`
}

func main() {
	brokers := flag.String("brokers", "127.0.0.1:9092", "bootstrap addresses")
	flow := flag.String("flow", "billing", "the flow to follow")
	path := flag.String("out", "invoice.jsonl", "the file of invoice lines")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, strings.Split(*brokers, ","), *flow+"-table", *path)
	stop()
	if err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func run(ctx context.Context, brokers []string, changelog, path string) error {
	out, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()
	done, err := lastSeqs(out)
	if err != nil {
		return err
	}
	// Without read_committed it would see entries that were aborted.
	client, err := kgo.NewClient(
		kgo.SeedBrokers(brokers...),
		kgo.ConsumeTopics(changelog),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	lines := json.NewEncoder(out)
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			var e ledger.Entry
			if err := codec.DecodeEntry(record.Value, &e); err != nil {
				return err
			}
			// A hold, its release and its expiry are applied entries too, but move no money.
			if e.Kind != ledger.Applied || e.DeltaQuantity == 0 || e.Seq <= done[e.Key()] {
				continue
			}
			charge := line{Tenant: e.SellerID, Account: e.SKU, Seq: e.Seq, Charge: e.EventID, Cents: e.DeltaQuantity}
			if err := lines.Encode(charge); err != nil {
				return err
			}
			done[e.Key()] = e.Seq
		}
	}
}

func lastSeqs(file io.Reader) (map[string]int64, error) {
	done := map[string]int64{}
	lines := json.NewDecoder(file)
	for lines.More() {
		var l line
		if err := lines.Decode(&l); err != nil {
			return nil, err
		}
		done[ledger.Key(l.Tenant, l.Account)] = l.Seq
	}
	return done, nil
}
