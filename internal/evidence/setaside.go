package evidence

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A SetAside is an operator's word that the faults in a span of the changelog, or of
// the orders topic, have been looked into, so that replays no longer fail on them.
type SetAside struct {
	V    int    `json:"v"`
	Type string `json:"type"`
	ID   string `json:"id"`
	kafka.Span
	// Counted says that it also covers entries that count in the stock. Each was
	// undone by the event UndoneBy, or was kept if that is empty.
	Counted  bool   `json:"counted,omitempty"`
	UndoneBy string `json:"undoneBy,omitempty"`
	// Records has the RecordHash of each record at fault that counts. An import gives those other offsets.
	Records []string `json:"recordsSha256,omitempty"`
	// StrayRecords has that of each stray which can be read and is no copy.
	// A mirror cannot tell those from real records.
	StrayRecords []string `json:"straysSha256,omitempty"`

	Reason string    `json:"reason"`
	RunBy  string    `json:"runBy"`
	At     time.Time `json:"setAsideAt"`
}

// MaxSetAsideRecords bounds a SetAside's Records, which then take 175 kB.
const MaxSetAsideRecords = 5000

// RecordHash returns the first half of the SHA-256 of a record's value, in hexadecimal.
// It takes a newline for a space, since an export has one line for each record.
func RecordHash(value []byte) string {
	sum := sha256.Sum256(bytes.ReplaceAll(value, []byte("\n"), []byte(" ")))
	return hex.EncodeToString(sum[:sha256.Size/2])
}

// ByRecordHash returns the last SetAside that names each record.
func ByRecordHash(all []SetAside) map[string]*SetAside {
	byHash := map[string]*SetAside{}
	for i, aside := range all {
		for _, hash := range aside.Records {
			byHash[hash] = &all[i]
		}
	}
	return byHash
}

const setAsidePrefix = "set-aside-"

// SetAsideID returns the id of a span's SetAside, if it covers only strays.
func SetAsideID(f *flow.Flow, span kafka.Span) string {
	prefix := setAsidePrefix
	if f.Lineage != nil { // an earlier flow may have set aside the same offsets
		prefix += fmt.Sprintf("flow%d-", len(f.Generations()))
	}
	if span.Topic == f.Name.Orders() {
		prefix += "orders-"
	}
	return fmt.Sprintf("%s%d-%d-%d", prefix, span.Partition, span.From, span.To-1)
}

// These end the id of a SetAside that covers an entry which counts.
const (
	KeptSuffix   = "-kept"
	UndoneSuffix = "-undone"
)

// SetAsides returns all that has been set aside in this flow.
func SetAsides(ctx context.Context, f *flow.Flow) ([]SetAside, error) {
	return readSetAsides(ctx, f, isOwn)
}

// ImportedSetAsides returns what was set aside in earlier flows. Their spans mean nothing in this one.
func ImportedSetAsides(ctx context.Context, f *flow.Flow) ([]SetAside, error) {
	if f.Lineage == nil {
		return nil, nil
	}
	return readSetAsides(ctx, f, changelog.IsImported)
}

func readSetAsides(ctx context.Context, f *flow.Flow, isWanted func(*kafka.Record) bool) ([]SetAside, error) {
	all, err := readSome[SetAside](ctx, f, setAsidePrefix, isWanted)
	isJunk := func(s SetAside) bool { return s.V != Version || s.Type != TypeSetAside }
	return slices.DeleteFunc(all, isJunk), err
}
