package processor_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/broker"
	"github.com/stockledger/stockledger/processor"
	"github.com/stockledger/stockledger/view"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// An event that is delivered twice counts once.
func Example() {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	embedded, err := broker.Start(ctx, dir+"/kafka", "127.0.0.1:0") // stands in for your cluster
	check(err)
	defer embedded.Close()
	kafka := processor.Kafka{Brokers: []string{embedded.Address()}}

	flow, err := processor.Init(ctx, processor.Setup{Kafka: kafka})
	check(err)
	p, err := processor.New(processor.Config{Kafka: kafka, DataDir: dir + "/processor"})
	check(err)
	ended := make(chan error)
	go func() { ended <- p.Run(ctx) }()

	producer, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...), kgo.DefaultProduceTopic(flow.Input))
	check(err)
	defer producer.Close()
	for _, id := range []string{"e1", "e1", "e2"} {
		event := `{"eventId":"` + id + `","sellerId":"acme","sku":"MUG",` +
			`"deltaQuantity":4,"eventTime":"2026-03-04T09:15:00Z"}`
		check(producer.ProduceSync(ctx, kgo.KeyStringRecord("acme:MUG", event)).FirstErr())
	}

	v, err := view.Open(ctx, view.Config{Kafka: kafka})
	check(err)
	defer v.Close()
	trace, err := v.Event(ctx, "acme", "MUG", "e2", time.Minute)
	check(err)
	fmt.Println("stock after e2:", trace.Entry.Quantity)

	stop()
	check(<-ended)
	// Output: stock after e2: 8
}
