package chronicle

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/ledger"
)

// A Record is an entry or an order's record, and what the fold has made of it. It is valid until
// the function that was given it returns.
type Record struct {
	// Log is where it was first written.
	Log archive.Log
	// Place says where it was read, for people.
	Place Place
	// Text is its line in an export.
	Text []byte
	// Entry or Order is set, by the kind of the log.
	Entry ledger.Logged
	Order ledger.LoggedOrder
	// Unreadable says why it is neither.
	Unreadable error

	Flaws ledger.Flaws
	// SeqBefore and AcceptedBeforeMillis are those of the last record of its key or order.
	SeqBefore, AcceptedBeforeMillis int64
	// LacksCause says that it was taken although the history does not have what must have come before it.
	LacksCause bool

	key, rewritten []byte
}

// A Place is a record's offset in a partition, or its line in a log of an export.
type Place struct {
	// Within names the partition or the log, and the unit of At.
	Within string
	At     int64
}

func (p Place) String() string { return fmt.Sprint(p.Within, " ", p.At) }

// IsEntry reports whether the record is of the changelog.
func (r *Record) IsEntry() bool { return r.Log.Kind == archive.Entries }

// Seq is that of the entry or the order's record.
func (r *Record) Seq() int64 {
	if r.IsEntry() {
		return r.Entry.Seq
	}
	return r.Order.Seq
}

// AcceptedAt is that of the entry or the order's record.
func (r *Record) AcceptedAt() time.Time {
	if r.IsEntry() {
		return r.Entry.AcceptedAt
	}
	return r.Order.AcceptedAt
}

// Source is that of the entry or the order's record.
func (r *Record) Source() ledger.Source {
	if r.IsEntry() {
		return r.Entry.Source
	}
	return r.Order.Source
}

// Subject names the record's key or order.
func (r *Record) Subject() string {
	if r.IsEntry() {
		return fmt.Sprintf("key %q", r.key)
	}
	return fmt.Sprintf("order %q", r.Order.OrderID)
}

var errOtherKey = errors.New("it is not about its record's key")

func (r *Record) decode(line *Line) {
	r.Text = OneLine(line.Value)
	if r.IsEntry() {
		r.Unreadable = codec.DecodeEntry(line.Value, &r.Entry.Entry)
		r.key = ledger.AppendKey(r.key[:0], r.Entry.SellerID, r.Entry.SKU)
		r.Entry.RecordKey, r.Entry.Offset, r.Entry.Transactional = r.key, line.Offset, line.Transactional
	} else {
		r.Unreadable = codec.DecodeOrderRecord(line.Value, &r.Order.OrderRecord)
		r.key = append(r.key[:0], r.Order.OrderID...)
		r.Order.Offset, r.Order.Transactional = line.Offset, line.Transactional
	}
	if r.Unreadable == nil && line.Key != nil && !bytes.Equal(line.Key, r.key) {
		r.Unreadable = errOtherKey
	}
}

// eraseLines takes erased sellers out of an order's record.
func (r *Record) eraseLines(isErased func(sellerID string) bool) {
	if r.Order.Erase(isErased) {
		r.rewritten = codec.AppendOrderRecord(r.rewritten[:0], &r.Order.OrderRecord)
		r.Text = r.rewritten
	}
}

// OneLine returns JSON with spaces for its line breaks. Only another writer's JSON has any.
func OneLine(value []byte) []byte {
	if bytes.IndexByte(value, '\n') < 0 && bytes.IndexByte(value, '\r') < 0 {
		return value
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(value, []byte("\n"), []byte(" ")), []byte("\r"), []byte(" "))
}
