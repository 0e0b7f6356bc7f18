package view

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/internal/evidence"
)

// indexEvidence lists each record under its type. Only replays are asked for in order.
func indexEvidence(document *documents.Document) error {
	var head struct {
		V         int       `json:"v"`
		Type      string    `json:"type"`
		StartedAt time.Time `json:"startedAt"`
	}
	if json.Unmarshal(document.Value, &head) != nil || head.V != evidence.Version {
		return fmt.Errorf("it is not version %d evidence", evidence.Version)
	}
	document.Time, document.Terms = head.StartedAt, []string{head.Type}
	return nil
}

// Replays returns a page of replay evidence, newest first, and the next page's
// cursor. Each item decodes into a replay.Evidence.
func (v *View) Replays(ctx context.Context, paging Paging) ([]json.RawMessage, string, error) {
	return v.listDocuments(ctx, evidenceOf, documents.Query{Term: evidence.TypeReplay}, paging)
}

// Replay returns one replay's evidence.
func (v *View) Replay(id string) (value json.RawMessage, err error) {
	err = v.readDocuments(evidenceOf, func(s *documents.Store) (err error) {
		value, err = s.Get(id)
		return err
	})
	if err == nil && value == nil {
		err = ErrNotFound
	}
	return value, err
}
