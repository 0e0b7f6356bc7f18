package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"slices"
	"time"

	"github.com/IBM/sarama"
	"github.com/lovoo/goka"
	gokacodec "github.com/lovoo/goka/codec"
	"github.com/lovoo/goka/storage"

	"github.com/stockledger/stockledger/codec"
)

// runPeer runs one of the Go peers until ctx ends.
func runPeer(ctx context.Context, args []string) error {
	kind, brokers, group, topic, dir, database := args[0], args[1], args[2], args[3], args[4], args[5]
	switch kind {
	case "postgres-batched":
		return consumeIntoPostgres(ctx, brokers, group, topic, database, adjustInBatchesOf(5000))
	case "postgres-single":
		return consumeIntoPostgres(ctx, brokers, group, topic, database, adjustInBatchesOf(1))
	case "postgres-batched-orders":
		return consumeIntoPostgres(ctx, brokers, group, topic, database, takeOrdersInBatches)
	case "postgres-single-orders":
		return consumeIntoPostgres(ctx, brokers, group, topic, database, takeOrdersSingly)
	case "goka-usual":
		return runGoka(ctx, brokers, dir, goka.DefineGroup(goka.Group(group),
			goka.Input(goka.Stream(topic), new(gokacodec.Bytes), applyUsually), goka.Persist(usualCodec{})))
	}
	return runGoka(ctx, brokers, dir, goka.DefineGroup(goka.Group(group),
		goka.Input(goka.Stream(topic), new(gokacodec.Bytes), func(goka.Context, any) {})))
}

// usualValue is the obvious design: the seen ids live in the table's value.
type usualValue struct {
	Quantity int64    `json:"quantity"`
	Seen     []string `json:"seen"`
}

type usualCodec struct{}

func (usualCodec) Encode(value any) ([]byte, error) { return json.Marshal(value) }

func (usualCodec) Decode(data []byte) (any, error) {
	value := new(usualValue)
	return value, json.Unmarshal(data, value)
}

func applyUsually(ctx goka.Context, message any) {
	event, fault := codec.Plain.Decode(message.([]byte), codec.Headers{})
	if fault != nil {
		ctx.Fail(fault)
	}
	value, ok := ctx.Value().(*usualValue)
	if !ok {
		value = new(usualValue)
	}
	if !slices.Contains(value.Seen, event.EventID) {
		value.Quantity += event.DeltaQuantity
		value.Seen = append(value.Seen, event.EventID)
		ctx.SetValue(value)
	}
}

func runGoka(ctx context.Context, brokers, dir string, graph *goka.GroupGraph) error {
	config := goka.DefaultConfig()
	config.Version = sarama.V3_6_0_0
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = 100 * time.Millisecond
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Flush.Frequency = 10 * time.Millisecond
	// At the default, a batch that does not compress can pass the broker's limit.
	config.Producer.MaxMessageBytes = 1_000_000
	config.ChannelBufferSize = 4096
	goka.ReplaceGlobalConfig(config)
	topics := goka.NewTopicManagerConfig()
	topics.Table.Replication = 1
	processor, err := goka.NewProcessor([]string{brokers}, graph,
		goka.WithStorageBuilder(storage.DefaultBuilder(dir)),
		goka.WithTopicManagerBuilder(goka.TopicManagerBuilderWithTopicManagerConfig(topics)),
		goka.WithPartitionChannelSize(512),
		goka.WithLogger(log.New(io.Discard, "", 0)),
	)
	if err != nil {
		return err
	}
	go func() {
		if err := processor.WaitForReadyContext(ctx); err == nil {
			fmt.Println("ready")
		}
	}()
	return processor.Run(ctx)
}
