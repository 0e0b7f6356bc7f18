package view

import (
	"context"

	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/internal/orderindex"
	"github.com/stockledger/stockledger/ledger"
)

// MaxOrderEntries bounds the entries of an OrderHistory. Its lines share them equally.
const MaxOrderEntries = 8 * ledger.MaxOrderLines

// An OrderHistory is an order and how it came to stand as it does.
type OrderHistory struct {
	Order ledger.Order
	// Records are oldest first, and end with the one that made Order.
	Records []ledger.OrderRecord
	// Lines may lack the entries for the latest record, which their owners write a moment after it.
	Lines []ledger.LineHistory
	// More says that a list was cut. It then has its first item and its latest, at most DefaultLimit in all.
	More bool
}

// OrderHistory returns an order with its records and the entries of its lines, or ErrNotFound.
func (v *View) OrderHistory(ctx context.Context, orderID string) (h OrderHistory, err error) {
	h.Order, err = v.Order(ctx, orderID)
	if err != nil {
		return OrderHistory{}, err
	}
	err = v.readOrders(ctx, func(s *orderindex.Store) (err error) {
		h.Records, err = s.Records(&h.Order, DefaultLimit)
		return err
	})
	if err != nil {
		return OrderHistory{}, err
	}
	h.More = int64(len(h.Records)) < h.Order.Seq
	h.Lines = make([]ledger.LineHistory, len(h.Order.Lines))
	for i, line := range h.Order.Lines {
		limit := min(DefaultLimit, MaxOrderEntries/len(h.Lines))
		err := v.readKey(line.Key(), func(s *history.Store) error {
			entries, isCut, err := s.EntriesOfLine(ctx, h.Order.OrderID, line, limit)
			h.Lines[i] = ledger.LineHistory{OrderLine: line, Entries: entries}
			h.More = h.More || isCut
			return err
		})
		if err != nil {
			return OrderHistory{}, err
		}
	}
	return h, nil
}
