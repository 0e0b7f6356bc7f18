package replay

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// The orders topic and the entries of orders' lines meet in a spill, by orderId. Each record
// there starts with its location. The orders topic is read first, so the join knows all of an
// order before its first line. Its ends are fixed after the changelog's, and a line's entry is
// written only once its cause is committed, so no line is ahead of its order.

// orderLoad returns the memory that the join may keep for a record of the orders topic.
func orderLoad(record *kafka.Record) int { return 128 + 3*len(record.Value) }

// usualOrderLoad is that of a usual record, for choosing a number of files.
const usualOrderLoad = 1024

// orderSpans returns the spans of the orders topic, which a flow of format 1 does not have.
func (r *run) orderSpans(ctx context.Context) ([]kafka.Span, error) {
	if !r.flow.Format().HasOrders() {
		return nil, nil
	}
	return r.spans(ctx, r.flow.Name.Orders())
}

// verifyOrders refuses an orders topic that has been made anew. Every line would look false.
func (r *run) verifyOrders(ctx context.Context) error {
	if !r.flow.Format().HasOrders() {
		return nil
	}
	return r.flow.VerifyOrders(ctx)
}

// readOrders spills all of the orders topic, since any order can have a line in the scope.
func (in *inspection) readOrders(ctx context.Context, spans []kafka.Span) error {
	return in.inParallel(ctx, len(spans), func(ctx context.Context, i int) error {
		span, writer := spans[i], in.spills.byOrder.writer()
		log := logState{start: span.From}
		var encoded []byte
		err := in.scan(ctx, "reading the orders", span, func(chunk kafka.Chunk) error {
			log.compacted = log.compacted || chunk.Compacted
			for _, record := range chunk.Records {
				encoded = appendOrderRecord(encoded[:0], record)
				if err := writer.add(maphash.Bytes(hashSeed, record.Key), encoded, orderLoad(record)); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		start := Fault{Topic: span.Topic, Partition: span.Partition, Offset: span.From}
		in.found.fail(in.check(CheckLogStart), start, describeOrdersLog(&log, span))
		in.found.add(counts{}, span)
		return writer.flush()
	})
}

func describeOrdersLog(log *logState, span kafka.Span) string {
	detail := checkLogWhole(log)
	if detail == "" {
		return ""
	}
	return fmt.Sprintf("in %s partition %d, %s", span.Topic, span.Partition, detail)
}

const (
	locationEncodedBytes = 8
	// orderHeadBytes follow the location of an order's record: whether it is transactional, and its key's length.
	orderHeadBytes = 1 + 4
)

func appendLocation(b []byte, at location) []byte {
	return binary.LittleEndian.AppendUint64(b, uint64(at))
}

func cutLocation(b []byte) (at location, rest []byte) {
	return location(binary.LittleEndian.Uint64(b)), b[locationEncodedBytes:]
}

func appendOrderRecord(b []byte, record *kafka.Record) []byte {
	var transactional byte
	if record.Transactional() {
		transactional = 1
	}
	b = append(appendLocation(b, locateInOrders(record.Partition, record.Offset)), transactional)
	b = binary.LittleEndian.AppendUint32(b, uint32(len(record.Key)))
	return append(append(b, record.Key...), record.Value...)
}

// readOrderRecord undoes appendOrderRecord, from after the location.
func readOrderRecord(b []byte) (key, value []byte, transactional bool) {
	keyEnd := orderHeadBytes + binary.LittleEndian.Uint32(b[1:])
	return b[orderHeadBytes:keyEnd], b[keyEnd:], b[0] == 1
}

// markLine spills an entry of an order's line.
func (h *history) markLine() error {
	e := &h.record.entry
	b := appendLocation(h.encoded[:0], locate(h.span.Partition, e.Offset))
	b = binary.LittleEndian.AppendUint32(b, uint32(len(e.RecordKey)))
	h.encoded = ledger.AppendEntry(append(b, e.RecordKey...), &e.Entry)
	return h.byOrder.add(maphash.String(hashSeed, e.OrderID), h.encoded, 0)
}

// readLine undoes markLine, from after the location.
func readLine(b []byte, e *ledger.Entry) {
	keyBytes, text := binary.LittleEndian.Uint32(b), string(b[4:])
	ledger.ReadEntry(text[keyBytes:], e)
	e.SellerID, e.SKU = ledger.SplitKey(text[:keyBytes])
}

// hasEveryKey reports whether the scope has all keys, if perhaps not all of their entries.
func (in *inspection) hasEveryKey() bool {
	return in.request.SellerID == "" && in.request.SKU == "" && len(in.partitions) == int(in.flow.Partitions)
}

func (in *inspection) hasLine(line ledger.OrderLine) bool {
	return in.hasEveryKey() || in.hasKey([]byte(line.Key()))
}

// hasRequest reports whether the audit covers an order or an action. An action names no
// line, so only a replay of every key can tell that it belongs to the scope.
func (in *inspection) hasRequest(r *ledger.OrderRequest) bool {
	return in.request.hasTime(r.EventTime) && (in.hasEveryKey() || slices.ContainsFunc(r.Lines, in.hasLine))
}
