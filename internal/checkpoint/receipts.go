package checkpoint

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"maps"
	"slices"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/evidence"
)

// linesLeft returns how many of a statement's lines each log still has, after some erasures.
func linesLeft(statement *Statement, receipts []Receipt) map[archive.Log]int64 {
	left := map[archive.Log]int64{}
	for _, prefix := range statement.Logs {
		left[prefix.Log] = prefix.Lines
	}
	for _, receipt := range receipts {
		for _, erased := range receipt.Logs {
			left[erased.Log] -= erased.Lines
		}
	}
	return left
}

// A Cashier writes the receipts for sellers who are about to be erased, from a walk of the whole history.
type Cashier struct {
	sellers erasure.Sellers
	lines   map[archive.Log]int64
	running map[sellerLog]*runningHash
	drafts  []*draft
	// ending has the drafts whose checkpoints end at a line of a log.
	ending map[logLine][]*draft
}

type sellerLog struct {
	tag string
	log archive.Log
}

type logLine struct {
	log  archive.Log
	line int64
}

type runningHash struct {
	hash.Hash
	lines int64
}

type draft struct {
	Receipt
	logsToReach int
}

// NewCashier returns one for each stored checkpoint that lacks a receipt for one of the sellers. The
// history has already lost the entries of erasedBefore.
func NewCashier(stored *Stored, sellers, erasedBefore erasure.Sellers) *Cashier {
	c := &Cashier{
		sellers: sellers, lines: map[archive.Log]int64{},
		running: map[sellerLog]*runningHash{}, ending: map[logLine][]*draft{},
	}
	for _, id := range slices.Sorted(maps.Keys(stored.statements)) {
		statement := stored.statements[id]
		left := linesLeft(&statement, stored.receiptsFor(statement.ID, erasedBefore.Tags()))
		for _, tag := range sellers.Tags() {
			if len(stored.receiptsFor(statement.ID, []string{tag})) == 0 {
				c.addDraft(statement.ID, tag, left)
			}
		}
	}
	return c
}

func (c *Cashier) addDraft(checkpointID, tag string, linesLeft map[archive.Log]int64) {
	d := &draft{Receipt: Receipt{
		V: evidence.Version, Type: evidence.TypeErasure, ID: receiptID(checkpointID, tag),
		Checkpoint: checkpointID, Seller: tag, Logs: []Prefix{},
	}}
	for log, lines := range linesLeft {
		if end := (logLine{log: log, line: lines}); log.Kind == archive.Entries && lines > 0 {
			c.ending[end] = append(c.ending[end], d)
			d.logsToReach++
		}
	}
	c.drafts = append(c.drafts, d)
}

// HasWork reports whether any receipt is wanted.
func (c *Cashier) HasWork() bool { return len(c.drafts) > 0 }

// Add takes in a log's next line.
func (c *Cashier) Add(r *chronicle.Record) error {
	if !r.IsEntry() {
		return nil
	}
	if c.sellers.Has(r.Entry.SellerID) {
		key := sellerLog{tag: erasure.Tag(r.Entry.SellerID), log: r.Log}
		if c.running[key] == nil {
			c.running[key] = &runningHash{Hash: sha256.New()}
		}
		writeLine(c.running[key], r.Text)
		c.running[key].lines++
	}
	c.lines[r.Log]++
	for _, d := range c.ending[logLine{log: r.Log, line: c.lines[r.Log]}] {
		d.logsToReach--
		if seller := c.running[sellerLog{tag: d.Seller, log: r.Log}]; seller != nil {
			sum := hex.EncodeToString(seller.Sum(nil))
			d.Logs = append(d.Logs, Prefix{Log: r.Log, Lines: seller.lines, SHA256: sum})
		}
	}
	return nil
}

// Receipts returns those for the checkpoints whose ends the history has reached.
func (c *Cashier) Receipts() (receipts []Receipt) {
	for _, d := range c.drafts {
		if d.logsToReach == 0 {
			receipts = append(receipts, d.Receipt)
		}
	}
	return receipts
}
