package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/ledger"
)

// Post an event, wait for its outcome, and read the stock.
func Example() {
	ctx := context.Background()
	c, err := client.New(client.Config{Server: serverURL, Token: writeToken})
	check(err)
	defer c.Close()

	delivery := ledger.Event{EventID: "e1", SellerID: "acme", SKU: "MUG", DeltaQuantity: 4, EventTime: time.Now()}
	_, err = c.PostEvents(ctx, delivery)
	check(err)
	outcome, err := c.Event(ctx, client.EventQuery{SellerID: "acme", SKU: "MUG", EventID: "e1", Wait: time.Minute})
	check(err)
	fmt.Println("e1 was", outcome.Entry.Kind)

	stock, err := c.Fresh().Stock(ctx, "acme", "MUG")
	check(err)
	fmt.Println("mugs:", stock.Quantity)

	_, err = c.Stock(ctx, "acme", "TEAPOT")
	if errors.Is(err, client.ErrNotFound) {
		fmt.Println("no teapots")
	}
	// Output:
	// e1 was applied
	// mugs: 4
	// no teapots
}

// A sender needs only Kafka. An event that is sent twice counts once.
func ExampleSender() {
	ctx := context.Background()
	sender, err := client.OpenSender(ctx, client.SenderConfig{Kafka: cluster.Config{Brokers: brokers}})
	check(err)
	defer sender.Close()

	delivery := ledger.Event{EventID: "in", SellerID: "acme", SKU: "JUG", DeltaQuantity: 10, EventTime: time.Now()}
	sale := ledger.Event{EventID: "out", SellerID: "acme", SKU: "JUG", DeltaQuantity: -3, EventTime: time.Now()}
	check(sender.Send(ctx, delivery, delivery, sale))

	c, err := client.New(client.Config{Server: serverURL, Token: readToken})
	check(err)
	defer c.Close()
	_, err = c.Event(ctx, client.EventQuery{SellerID: "acme", SKU: "JUG", EventID: "out", Wait: time.Minute})
	check(err)
	for entry, err := range c.AllHistory(ctx, client.HistoryQuery{SellerID: "acme", SKU: "JUG"}) {
		check(err)
		fmt.Println(entry.EventID, entry.Quantity)
	}
	// Output:
	// out 7
	// in 10
}

// If any event is bad, none is sent, and the error says which.
func ExampleBadEventsError() {
	ctx := context.Background()
	sender, err := client.OpenSender(ctx, client.SenderConfig{Kafka: cluster.Config{Brokers: brokers}})
	check(err)
	defer sender.Close()

	err = sender.Send(ctx, ledger.Event{EventID: "e1", SellerID: "acme", DeltaQuantity: 4, EventTime: time.Now()})
	if refused, ok := errors.AsType[*client.BadEventsError](err); ok {
		for _, bad := range refused.Bad {
			fmt.Printf("event %d: %s\n", bad.Index, bad.Detail)
		}
	}
	// Output: event 0: sku is missing
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
