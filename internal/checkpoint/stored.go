package checkpoint

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
)

// A Record is a checkpoint in the evidence topic. It is kept there so that an erasure can allow for it.
type Record struct {
	V    int    `json:"v"`
	Type string `json:"type"`
	ID   string `json:"id"`
	// Text is the checkpoint's two lines.
	Text string `json:"checkpoint"`
}

// Store puts a checkpoint in the evidence topic.
func Store(ctx context.Context, f *flow.Flow, id string, text []byte) error {
	record := Record{V: evidence.Version, Type: evidence.TypeCheckpoint, ID: id, Text: string(text)}
	return evidence.Store(ctx, f, id, record)
}

// Decode returns the checkpoint in a record of the evidence topic, or nil if it holds none.
func Decode(value []byte) *Signed {
	var record Record
	if json.Unmarshal(value, &record) != nil || record.V != evidence.Version || record.Type != evidence.TypeCheckpoint {
		return nil
	}
	signed, _ := Read(strings.NewReader(record.Text)) // one that cannot be read is none
	return signed
}

// A Receipt stands in for one erased seller's entries in one checkpoint.
type Receipt struct {
	V          int    `json:"v"`
	Type       string `json:"type"`
	ID         string `json:"id"`
	Checkpoint string `json:"checkpointId"`
	// Seller is an erasure.Tag.
	Seller string   `json:"sellerSha256"`
	Logs   []Prefix `json:"logs"`
}

// isWellFormed matters because nobody signs a receipt. With a line break in a hash, it could stand
// for a second seller too, and with a negative count it could make room for added lines.
func (r Receipt) isWellFormed() bool {
	return !slices.ContainsFunc(r.Logs, func(erased Prefix) bool {
		return erased.Log.Kind != archive.Entries || erased.Lines <= 0 || !erasure.IsSHA256(erased.SHA256)
	})
}

func receiptID(checkpointID, sellerTag string) string {
	return "erasure-" + sellerTag + "-" + checkpointID
}

// Stored is the checkpoints and the receipts among a ledger's evidence. The zero Stored has none.
type Stored struct {
	// Last is the text of the latest checkpoint, if there is one.
	Last string
	// statements and receipts are by their ids.
	statements map[string]Statement
	receipts   map[string]Receipt
}

// Add takes in the value of a record of any type.
func (s *Stored) Add(value []byte) {
	var record Record
	if json.Unmarshal(value, &record) != nil || record.V != evidence.Version {
		return
	}
	var receipt Receipt
	switch {
	case record.Type == evidence.TypeCheckpoint:
		s.addCheckpoint(record.Text)
	case record.Type == evidence.TypeErasure && json.Unmarshal(value, &receipt) == nil && receipt.isWellFormed():
		s.addReceipt(receipt)
	}
}

func (s *Stored) addCheckpoint(text string) {
	signed, err := Read(strings.NewReader(text))
	if err != nil {
		return
	}
	if s.statements == nil {
		s.statements = map[string]Statement{}
	}
	if _, isKnown := s.statements[signed.ID]; !isKnown {
		s.statements[signed.ID], s.Last = signed.Statement, text
	}
}

func (s *Stored) addReceipt(receipt Receipt) {
	if s.receipts == nil {
		s.receipts = map[string]Receipt{}
	}
	if _, isKnown := s.receipts[receipt.ID]; !isKnown {
		s.receipts[receipt.ID] = receipt
	}
}

// receiptsFor returns those that a checkpoint has for some sellers.
func (s *Stored) receiptsFor(checkpointID string, sellerTags []string) (found []Receipt) {
	for _, tag := range sellerTags {
		if receipt, isKnown := s.receipts[receiptID(checkpointID, tag)]; isKnown {
			receipt.Seller = tag
			found = append(found, receipt)
		}
	}
	return found
}
