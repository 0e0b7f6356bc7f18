// Package steps writes and reads the steps of orders, in the compact form that the loop topic holds.
package steps

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/ledger"
)

// kinds are written as their indexes, so each must keep its place.
var kinds = []engine.Kind{engine.Prepare, engine.Vote, engine.Settle, engine.Ask}

// Append appends a step: its kind, and then varints and texts, each of those after its length.
func Append(dst []byte, step *engine.OrderStep) []byte {
	dst = appendNumbers(dst, int64(slices.Index(kinds, step.Kind)))
	dst = appendTexts(dst, step.OrderID)
	switch step.Kind {
	case engine.Prepare:
		dst = appendOrigin(appendLine(dst, step), step)
		return appendNumbers(dst, int64(step.Index), step.ArrivedMicros)
	case engine.Vote:
		return appendTexts(appendNumbers(dst, int64(step.Index), step.Available), string(step.Refusal))
	case engine.Settle:
		dst = appendOrigin(appendLine(dst, step), step)
		return appendTexts(appendNumbers(dst, step.ExpiresMillis), string(step.State))
	}
	return appendLine(dst, step)
}

func appendLine(dst []byte, step *engine.OrderStep) []byte {
	return appendNumbers(appendTexts(dst, step.SellerID, step.SKU, step.LocationID), step.Quantity)
}

func appendOrigin(dst []byte, step *engine.OrderStep) []byte {
	return appendNumbers(dst, step.EventTime.UnixNano(), int64(step.Source.Partition), step.Source.Offset)
}

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func appendTexts(dst []byte, texts ...string) []byte {
	for _, text := range texts {
		dst = append(binary.AppendVarint(dst, int64(len(text))), text...)
	}
	return dst
}

// ErrUnreadable says that some bytes are no step that an owner can have sent.
var ErrUnreadable = errors.New("this record does not hold steps of orders that this release can read")

// Read takes a step off the front of encoded, whose memory the step's texts then share.
func Read(encoded string, step *engine.OrderStep) (rest string, err error) {
	r := reader{rest: encoded}
	*step = engine.OrderStep{Kind: kinds[r.below(len(kinds))]}
	step.OrderID = r.name()
	switch step.Kind {
	case engine.Prepare:
		r.line(step)
		r.origin(step)
		step.Index, step.ArrivedMicros = r.below(ledger.MaxOrderLines), r.number()
	case engine.Vote:
		step.Index, step.Available, step.Refusal = r.below(ledger.MaxOrderLines), r.number(), ledger.Reason(r.text())
		r.require(step.Refusal == "" || slices.Contains(ledger.Reasons, step.Refusal))
	case engine.Settle:
		r.line(step)
		r.origin(step)
		step.ExpiresMillis, step.State = r.number(), ledger.OrderState(r.text())
		r.require(slices.Contains(ledger.OrderStates, step.State) && step.State != ledger.OrderPending)
		r.require(step.State != ledger.OrderHeld || isInRange(time.UnixMilli(step.ExpiresMillis)))
	default:
		r.line(step)
	}
	if r.failed {
		return "", ErrUnreadable
	}
	return r.rest, nil
}

func isInRange(t time.Time) bool { return t.Year() >= ledger.FirstYear && t.Year() <= ledger.LastYear }

// A reader takes values off its front. Anyone may have written them, so it checks each.
type reader struct {
	rest   string
	failed bool
}

func (r *reader) require(isSound bool) bool {
	r.failed = r.failed || !isSound
	return isSound
}

func (r *reader) number() int64 {
	n, size := binary.Varint([]byte(r.rest))
	if r.require(size > 0) {
		r.rest = r.rest[size:]
	}
	return n
}

// below reads a number from zero up to, but not including, a limit.
func (r *reader) below(limit int) int {
	n := r.number()
	if !r.require(n >= 0 && n < int64(limit)) {
		return 0
	}
	return int(n)
}

func (r *reader) text() string {
	length := r.below(ledger.MaxTextBytes + 1)
	if !r.require(length <= len(r.rest)) {
		return ""
	}
	text := r.rest[:length]
	r.rest = r.rest[length:]
	r.require(utf8.ValidString(text))
	return text
}

// name reads a text that cannot be empty.
func (r *reader) name() string {
	text := r.text()
	r.require(text != "")
	return text
}

func (r *reader) line(step *engine.OrderStep) {
	step.SellerID, step.SKU, step.LocationID, step.Quantity = r.name(), r.name(), r.text(), r.number()
	r.require(step.Quantity > 0)
}

func (r *reader) origin(step *engine.OrderStep) {
	step.EventTime = time.Unix(0, r.number()).UTC()
	step.Source = ledger.Source{Partition: int32(r.number()), Offset: r.number()}
}
