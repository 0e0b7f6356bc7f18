package view

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/internal/evidence"
)

// These keep a page of large reports small in memory.
const (
	maxReplayPageBytes = 2 << 20
	replaysReadAtOnce  = 16
)

// An evidenceHead is what every record of the evidence topic starts with.
type evidenceHead struct {
	V         int       `json:"v"`
	Type      string    `json:"type"`
	ID        string    `json:"id"`
	StartedAt time.Time `json:"startedAt"`
}

// listOfBeginning gives the list in which the beginning of a replay or a revert stands.
var listOfBeginning = map[string]string{
	evidence.TypeBegun:       evidence.TypeReplay,
	evidence.TypeRevertBegun: evidence.TypeRevert,
}

// indexEvidence lists each record under its type. Only replays and reverts are asked for in order.
func indexEvidence(document *documents.Document) error {
	var head evidenceHead
	if json.Unmarshal(document.Record.Value, &head) != nil || head.V != evidence.Version {
		return fmt.Errorf("it is not version %d evidence", evidence.Version)
	}
	list, key := head.Type, head.ID
	if begunList, isBeginning := listOfBeginning[head.Type]; isBeginning {
		list, key = begunList, evidence.BegunKey(head.ID)
	}
	if (list == evidence.TypeReplay || list == evidence.TypeRevert) && document.Key != key {
		return fmt.Errorf("its key is not its %s's id", list)
	}
	document.Time, document.Terms = head.StartedAt, []string{list}
	return nil
}

// Replays returns a page of replays, newest first, and the next page's cursor.
// Each item is for replay.DecodeEvidence. A replay that has stored no result is listed as it began.
func (v *View) Replays(ctx context.Context, paging Paging) (items []json.RawMessage, cursor string, err error) {
	return v.listRuns(ctx, evidence.TypeReplay, paging)
}

// Reverts is Replays for reverts. Each item is a revert.Report as JSON.
func (v *View) Reverts(ctx context.Context, paging Paging) (items []json.RawMessage, cursor string, err error) {
	return v.listRuns(ctx, evidence.TypeRevert, paging)
}

func (v *View) listRuns(
	ctx context.Context, list string, paging Paging,
) (items []json.RawMessage, cursor string, err error) {
	limit := paging.limit()
	pageBytes := 0
	for {
		paging.Limit = min(limit-len(items), replaysReadAtOnce)
		records, next, err := v.listDocuments(ctx, evidenceOf, documents.Query{Term: list}, paging)
		if err != nil {
			return nil, "", err
		}
		for _, record := range records {
			item, err := v.listedFor(record)
			if err != nil {
				return nil, "", err
			}
			if item != nil {
				items = append(items, item)
				pageBytes += len(item)
			}
		}
		if next == "" || len(items) == limit || pageBytes > maxReplayPageBytes {
			return items, next, nil
		}
		paging.Cursor = next
	}
}

// listedFor returns what stands in the list for a record, or nil. A replay or a revert has a
// record of its beginning, of its result or of both, and is listed once.
func (v *View) listedFor(record json.RawMessage) (json.RawMessage, error) {
	var head evidenceHead
	if err := json.Unmarshal(record, &head); err != nil {
		return nil, err
	}
	if _, isBeginning := listOfBeginning[head.Type]; isBeginning {
		return v.latestRecord(head.ID)
	}
	begun, err := v.evidenceRecord(evidence.BegunKey(head.ID))
	if begun != nil {
		return nil, err
	}
	return record, err
}

// Replay returns one replay's evidence or, if it has stored none, the record of its beginning.
func (v *View) Replay(id string) (json.RawMessage, error) { return v.latestRecord(id) }

// Revert is Replay for a revert.
func (v *View) Revert(id string) (json.RawMessage, error) { return v.latestRecord(id) }

func (v *View) latestRecord(id string) (json.RawMessage, error) {
	for _, key := range []string{id, evidence.BegunKey(id)} {
		record, err := v.evidenceRecord(key)
		if record != nil || err != nil {
			return record, err
		}
	}
	return nil, ErrNotFound
}

func (v *View) evidenceRecord(key string) (value json.RawMessage, err error) {
	err = v.readDocuments(evidenceOf, func(s *documents.Store) (err error) {
		value, err = s.Get(key)
		return err
	})
	return value, err
}
