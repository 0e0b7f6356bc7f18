package evidence

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A Settlement is an operator's word that lost input has been made good. The ledger
// cannot see that for itself: it does not know what the lost records were.
type Settlement struct {
	V    int    `json:"v"`
	Type string `json:"type"`
	ID   string `json:"id"`
	// FoundUpTo is when the latest loss that the operator was shown had been found.
	FoundUpTo time.Time `json:"foundUpTo"`

	Reason string    `json:"reason"`
	RunBy  string    `json:"runBy"`
	At     time.Time `json:"settledAt"`
}

// DecodeLoss returns nil for a record of any other type.
func DecodeLoss(value []byte) *Loss {
	var loss Loss
	if json.Unmarshal(value, &loss) != nil || loss.Type != TypeLost {
		return nil
	}
	return &loss
}

// DecodeSettlement returns nil for a record of any other type.
func DecodeSettlement(value []byte) *Settlement {
	var settlement Settlement
	if json.Unmarshal(value, &settlement) != nil || settlement.Type != TypeSettlement {
		return nil
	}
	return &settlement
}

// Apply takes what it settles out of the losses that were stored before it.
func (s *Settlement) Apply(open []Loss) []Loss {
	return slices.DeleteFunc(open, func(loss Loss) bool { return !loss.FoundAt.After(s.FoundUpTo) })
}

// OpenLosses returns the losses that are not settled, oldest first.
func OpenLosses(ctx context.Context, f *flow.Flow) ([]Loss, error) {
	open := []Loss{}
	err := f.Client.ReadAll(ctx, f.Name.Evidence(), kafka.Stable, func(r *kafka.Record) error {
		if loss := DecodeLoss(r.Value); loss != nil {
			open = append(open, *loss)
		} else if settlement := DecodeSettlement(r.Value); settlement != nil {
			open = settlement.Apply(open)
		}
		return nil
	})
	return open, err
}

// Settle stores a settlement of the open losses, of which there must be some.
func Settle(ctx context.Context, f *flow.Flow, open []Loss, reason string) error {
	latest := slices.MaxFunc(open, func(a, b Loss) int { return a.FoundAt.Compare(b.FoundAt) })
	now := time.Now().UTC()
	id := fmt.Sprint("settled-", now.UnixMilli())
	return Store(ctx, f, id, Settlement{
		V: Version, Type: TypeSettlement, ID: id, FoundUpTo: latest.FoundAt, Reason: reason, RunBy: WhoAmI(), At: now,
	})
}
