package checkpoint

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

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

func receiptID(checkpointID, sellerTag string) string {
	return "erasure-" + sellerTag + "-" + checkpointID
}

// Stored is the checkpoints and the receipts among a ledger's evidence. The zero Stored has none.
type Stored struct {
	Checkpoints []Record
	// receipts are by their ids.
	receipts map[string]Receipt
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
		s.Checkpoints = append(s.Checkpoints, record)
	case record.Type == evidence.TypeErasure && json.Unmarshal(value, &receipt) == nil:
		s.addReceipt(receipt)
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

// statements leaves out what cannot be read, and copies.
func (s *Stored) statements() (statements []Statement) {
	for _, record := range s.Checkpoints {
		if signed, err := Read(strings.NewReader(record.Text)); err == nil {
			statements = append(statements, signed.Statement)
		}
	}
	slices.SortStableFunc(statements, func(a, b Statement) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(statements, func(a, b Statement) bool { return a.ID == b.ID })
}
