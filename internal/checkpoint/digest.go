package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/store"
)

// A Digest hashes the lines of each log, once as they are and once in a way that outlasts an erasure.
// For entries, the erasable hash takes each seller's apart. For orders, it takes only what names no seller.
type Digest struct {
	logs map[archive.Log]*logDigest
	// skipsErasable saves the time of a hash that will not be asked for.
	skipsErasable bool
	// resting has the hashes that did not fit in memory, by log and seller's tag.
	resting           *store.Table
	hashes, maxHashes int
}

type logDigest struct {
	lines int64
	all   hash.Hash
	// outlines is for orders, and bySeller for entries.
	outlines hash.Hash
	bySeller map[string]hash.Hash
}

// NewDigest returns a digest of no lines, for a process with that much memory.
func NewDigest(tally *chronicle.Tally, memory int) *Digest {
	const bytesPerHash = 256
	return &Digest{logs: map[archive.Log]*logDigest{}, resting: tally.Spare, maxHashes: memory / 24 / bytesPerHash}
}

func (d *Digest) of(log archive.Log) *logDigest {
	if d.logs[log] == nil {
		d.logs[log] = &logDigest{all: sha256.New(), outlines: sha256.New(), bySeller: map[string]hash.Hash{}}
	}
	return d.logs[log]
}

// Add hashes a log's next line.
func (d *Digest) Add(r *chronicle.Record) (err error) {
	log := d.of(r.Log)
	log.lines++
	writeLine(log.all, r.Text)
	if d.skipsErasable {
		return nil
	}
	if !r.IsEntry() {
		fmt.Fprintln(log.outlines, r.Order.Seq, r.Order.State, r.Order.OrderID)
		return nil
	}
	sellers := log.bySeller[r.Entry.SellerID]
	if sellers == nil {
		sellers, err = d.wake(r.Log, r.Entry.SellerID)
	}
	if err == nil {
		writeLine(sellers, r.Text)
	}
	return err
}

var newline = []byte{'\n'}

func writeLine(h hash.Hash, text []byte) {
	h.Write(text)
	h.Write(newline)
}

func rowPrefix(log archive.Log) string { return log.String() + " " }

func (d *Digest) wake(log archive.Log, sellerID string) (hash.Hash, error) {
	if d.hashes >= d.maxHashes {
		d.restAll()
	}
	h := sha256.New()
	d.logs[log].bySeller[strings.Clone(sellerID)] = h
	d.hashes++
	state, err := d.resting.Get([]byte(rowPrefix(log) + erasure.Tag(sellerID)))
	if state == nil {
		return h, err
	}
	return h, h.(encoding.BinaryUnmarshaler).UnmarshalBinary(state)
}

func (d *Digest) restAll() {
	for log, digest := range d.logs {
		for sellerID, h := range digest.bySeller {
			state, _ := h.(encoding.BinaryMarshaler).MarshalBinary() // SHA-256's cannot fail
			d.resting.Put([]byte(rowPrefix(log)+erasure.Tag(sellerID)), state)
		}
		clear(digest.bySeller)
	}
	d.hashes = 0
}

// Prefixes returns what has been hashed of each log.
func (d *Digest) Prefixes(ctx context.Context) ([]Prefix, error) {
	prefixes := []Prefix{}
	for _, log := range slices.SortedFunc(maps.Keys(d.logs), archive.Log.Compare) {
		erasable, err := d.erasableSum(ctx, log, nil)
		if err != nil {
			return nil, err
		}
		prefixes = append(prefixes, Prefix{Log: log, Lines: d.logs[log].lines, SHA256: d.sum(log), Erasable: erasable})
	}
	return prefixes, nil
}

func (d *Digest) sum(log archive.Log) string { return hex.EncodeToString(d.of(log).all.Sum(nil)) }

// erasableSum is, for entries, the hash of a list with a line for each seller, in the order of
// their tags. erased has the hashes of those whose lines are gone, by their tags.
func (d *Digest) erasableSum(ctx context.Context, log archive.Log, erased map[string]string) (string, error) {
	if log.Kind == archive.Orders {
		return hex.EncodeToString(d.of(log).outlines.Sum(nil)), nil
	}
	d.restAll()
	list, seller := sha256.New(), sha256.New()
	erasedTags := slices.Sorted(maps.Keys(erased))
	const afterEveryTag = "g"
	listErasedBefore := func(tag string) {
		for ; len(erasedTags) > 0 && erasedTags[0] < tag; erasedTags = erasedTags[1:] {
			fmt.Fprintln(list, erasedTags[0], erased[erasedTags[0]])
		}
	}
	prefix := rowPrefix(log)
	err := d.resting.Scan(ctx, prefix, prefix+afterEveryTag, func(key string, state []byte) bool {
		tag := key[len(prefix):]
		listErasedBefore(tag)
		_ = seller.(encoding.BinaryUnmarshaler).UnmarshalBinary(state) // the store has checked it
		fmt.Fprintln(list, tag, hex.EncodeToString(seller.Sum(nil)))
		return true
	})
	listErasedBefore(afterEveryTag)
	return hex.EncodeToString(list.Sum(nil)), err
}
