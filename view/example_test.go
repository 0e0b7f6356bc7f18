package view_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/stockledger/stockledger/internal/broker"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/processor"
	"github.com/stockledger/stockledger/view"
)

// A view of the changelog answers for stock and for its history.
func ExampleOpen() {
	v, err := view.Open(context.Background(), view.Config{Kafka: view.Kafka{Brokers: brokers}})
	check(err)
	defer v.Close()

	stock, err := v.Stock("acme", "MUG")
	check(err)
	entries, _, err := v.History(view.HistoryQuery{SellerID: "acme", SKU: "MUG"})
	check(err)
	fmt.Println(stock.Quantity, entries[0].EventID)
	// Output: 12 opening-stock
}

// A view of the stock topic is ready sooner. Either kind is a Goka view.
func ExampleView_Goka() {
	v, err := view.Open(context.Background(), view.Config{Kafka: view.Kafka{Brokers: brokers}, StockOnly: true})
	check(err)
	defer v.Close()

	value, err := v.Goka().Get(ledger.Key("acme", "MUG"))
	check(err)
	fmt.Println(value.(ledger.Stock).Quantity)

	rows, err := v.Goka().Iterator()
	check(err)
	defer rows.Release()
	for rows.Next() {
		fmt.Println(rows.Key())
	}
	// Output:
	// 12
	// acme:MUG
}

var brokers []string

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// TestMain gives the examples a flow with twelve mugs.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	embedded, err := broker.Start(context.Background(), dir, "127.0.0.1:0")
	check(err)
	defer embedded.Close()
	brokers = []string{embedded.Address()}
	_, err = processor.Init(context.Background(), processor.Setup{
		Kafka: processor.Kafka{Brokers: brokers},
		Opening: func(yield func(ledger.Stock, error) bool) {
			yield(ledger.Stock{SellerID: "acme", SKU: "MUG", Quantity: 12}, nil)
		},
	})
	check(err)
	m.Run()
}
