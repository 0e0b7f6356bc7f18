package replay

import (
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A location is a partition and an offset in one number. As a source, it is in
// the input topic unless it has the loopBit. As a record of the history, it is in the
// changelog unless it has the ordersBit.
type location uint64

const (
	offsetBits          = 48
	loopBit    location = 1 << 63
	ordersBit           = loopBit
	// unknownOffset stands for the loop offset of a sent event, which processors of the first release did not record.
	unknownOffset = 1<<offsetBits - 1
)

func locate(partition int32, offset int64) location {
	return (location(partition)<<offsetBits | location(offset)&(1<<offsetBits-1)) &^ loopBit
}

func locateInLoop(partition int32, offset int64) location { return locate(partition, offset) | loopBit }

func locateInOrders(partition int32, offset int64) location {
	return locate(partition, offset) | ordersBit
}

// canLocate reports whether a source could be an input record's.
func canLocate(s ledger.Source) bool {
	l := locate(s.Partition, s.Offset)
	return l.partition() == s.Partition && l.offset() == s.Offset
}

func (l location) partition() int32 { return int32(l &^ loopBit >> offsetBits) }
func (l location) offset() int64    { return int64(l & (1<<offsetBits - 1)) }
func (l location) inLoop() bool     { return l&loopBit != 0 }
func (l location) inOrders() bool   { return l&ordersBit != 0 }

// log returns the location of offset zero in the same partition, which stands for that partition.
func (l location) log() location { return l >> offsetBits << offsetBits }

// locateSource returns the location of a record of the input or the loop topic.
func (r *run) locateSource(topic string, partition int32, offset int64) location {
	if topic == r.flow.Name.Loop() {
		return locateInLoop(partition, offset)
	}
	return locate(partition, offset)
}

func (r *run) topicOf(source location) string {
	if source.inLoop() {
		return r.flow.Name.Loop()
	}
	return r.flow.Input
}

// locateNamed returns the record that a partition's entry or order says it comes from, if there can be one.
func (r *run) locateNamed(named ledger.Source, partition int32) (source location, isPossible bool) {
	switch {
	case canLocate(named):
		return locate(named.Partition, named.Offset), true
	case named.Sent() && r.flow.TakesSentEvents():
		return locateInLoop(partition, named.Offset), named.Offset < unknownOffset
	}
	return 0, false
}

// historyLog returns the log of a span of the changelog or the orders topic.
func (r *run) historyLog(span kafka.Span) location {
	if span.Topic == r.flow.Name.Orders() {
		return locateInOrders(span.Partition, 0)
	}
	return locate(span.Partition, 0)
}

func (r *run) historyTopic(at location) string {
	if at.inOrders() {
		return r.flow.Name.Orders()
	}
	return r.flow.Name.Table()
}

// isIn reports whether a record of the history is in a span.
func (r *run) isIn(span kafka.Span, at location) bool {
	return r.historyLog(span) == at.log() && span.Has(at.offset())
}
