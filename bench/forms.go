package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/stockledger/stockledger/ledger"
)

// A form is a way of writing adjustments whose schema is in a registry.
type form struct {
	registryURL string
	encode      func(*ledger.Event) []byte
}

const (
	avroSchemaID     = 1
	protobufSchemaID = 2
)

// The schemas that the project ships, with all their optional fields.
const (
	avroSchemaFile     = "schemas/event.avsc"
	protobufSchemaFile = "schemas/event.proto"
)

// forms drains the same adjustments as JSON, as Avro and as Protobuf.
func (b *bench) forms(ctx context.Context) error {
	avroText, err := os.ReadFile(avroSchemaFile)
	if err != nil {
		return err
	}
	protobufText, err := os.ReadFile(protobufSchemaFile)
	if err != nil {
		return err
	}
	avroSchema, err := avro.Parse(string(avroText))
	if err != nil {
		return err
	}
	registry := srfake.New()
	defer registry.Close()
	registry.SeedSchema("avro", 1, avroSchemaID, sr.Schema{Schema: string(avroText)})
	registry.SeedSchema("protobuf", 1, protobufSchemaID, sr.Schema{Schema: string(protobufText), Type: sr.TypeProtobuf})

	asJSON := workloads["even"]
	asAvro, asProtobuf := asJSON, asJSON
	asJSON.name = "JSON"
	asAvro.name, asAvro.form = "Avro", &form{registryURL: registry.URL(), encode: avroEncoder(avroSchema)}
	asProtobuf.name, asProtobuf.form = "Protobuf", &form{registryURL: registry.URL(), encode: encodeProtobuf}
	table, err := b.drainInTurn(ctx, "forms", asJSON, asAvro, asProtobuf)
	if err != nil {
		return err
	}
	fmt.Printf("%s\n| forms | share of JSON's speed |\n|---|--:|\n", table)
	for _, name := range []string{asAvro.name, asProtobuf.name} {
		row(name, "%.0f%%", 100/table.ratio(name))
	}
	return nil
}

// schemaPrefix is Confluent's framing.
func schemaPrefix(id byte) []byte { return append(make([]byte, 0, 100), 0, 0, 0, 0, id) }

func avroEncoder(schema *avro.Schema) func(*ledger.Event) []byte {
	return func(e *ledger.Event) []byte {
		value, err := schema.AppendEncode(schemaPrefix(avroSchemaID), map[string]any{
			"eventId": e.EventID, "sellerId": e.SellerID, "sku": e.SKU,
			"eventTime": e.EventTime, "deltaQuantity": e.DeltaQuantity,
		})
		if err != nil {
			log.Panicf("%s does not take an adjustment: %v", avroSchemaFile, err)
		}
		return value
	}
}

// encodeProtobuf has the field numbers of protobufSchemaFile.
func encodeProtobuf(e *ledger.Event) []byte {
	number := func(dst []byte, field protowire.Number, value uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), value)
	}
	text := func(dst []byte, field protowire.Number, value string) []byte {
		return protowire.AppendString(protowire.AppendTag(dst, field, protowire.BytesType), value)
	}
	timestamp := number(nil, 1, uint64(e.EventTime.Unix()))
	timestamp = number(timestamp, 2, uint64(e.EventTime.Nanosecond()))
	const firstMessage = 0
	dst := append(schemaPrefix(protobufSchemaID), firstMessage)
	dst = text(dst, 1, e.EventID)
	dst = text(dst, 2, e.SellerID)
	dst = text(dst, 3, e.SKU)
	dst = text(dst, 4, string(timestamp))
	return number(dst, 9, protowire.EncodeZigZag(e.DeltaQuantity))
}
