package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/internal/orderindex"
	"github.com/stockledger/stockledger/ledger"
)

// OpenHolds counts the open holds of all keys, with the lines of orders.
func (v *View) OpenHolds() (open int64, err error) {
	if v.config.StockOnly {
		return 0, ErrStockOnly
	}
	c, err := v.readable()
	if err != nil {
		return 0, err
	}
	for _, p := range c.partitions {
		err := p.query(func(s *history.Store) error {
			open += s.OpenHolds()
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return open, nil
}

// Overdue is the orders and holds that the processors should have moved on.
type Overdue struct {
	// AsOf is the time up to which the view had both stock and orders.
	AsOf time.Time
	// Orders counts stuck orders, up to MaxStuckOrders, and Holds the other holds that have not expired in time.
	Orders, Holds int
	// FirstOrder and FirstHold each describe one in words, if there is any.
	FirstOrder, FirstHold string
}

// MaxStuckOrders bounds the memory that counting them takes.
const MaxStuckOrders = 10_000

// Overdue finds all that has been due for longer than grace. It reads every open hold,
// and the order of each that is a line.
func (v *View) Overdue(ctx context.Context, grace time.Duration) (Overdue, error) {
	if err := cmp.Or(v.Check(AllOrders), v.Check(AllStock)); err != nil {
		return Overdue{}, err
	}
	c, err := v.readable()
	if err != nil {
		return Overdue{}, err
	}
	// The two topics are read apart. Going by the older keeps one's lead from looking like a fault.
	search := overdueSearch{stuck: map[string]bool{}}
	search.AsOf = v.CurrentAsOf(AllStock, AllOrders)
	search.cutoff = search.AsOf.Add(-grace)
	if !c.flow().Format().HasOrders() {
		return search.Overdue, nil
	}
	err = c.orders.read(func(orders *orderindex.Store) error {
		search.orders = orders
		err := search.inOrders(ctx)
		for _, p := range c.partitions {
			if err == nil {
				err = p.query(func(stock *history.Store) error { return search.inHolds(ctx, stock) })
			}
		}
		return err
	})
	return search.Overdue, err
}

type overdueSearch struct {
	Overdue
	cutoff time.Time
	orders *orderindex.Store
	stuck  map[string]bool
}

func (s *overdueSearch) addOrder(orderID, trouble string, since time.Time) {
	if s.Orders == 0 {
		s.FirstOrder = fmt.Sprintf("%q %s %s", orderID, trouble, since.UTC().Format(time.RFC3339))
	}
	if s.Orders < MaxStuckOrders {
		s.stuck[orderID] = true
		s.Orders = len(s.stuck)
	}
}

// inOrders finds the orders that their own owners have left standing.
func (s *overdueSearch) inOrders(ctx context.Context) error {
	var readErr error
	err := s.orders.Due(ctx, s.cutoff, func(orderID string) bool {
		var order ledger.Order
		order, readErr = s.orders.Order(orderID)
		switch {
		case order.State == ledger.OrderPending:
			s.addOrder(orderID, "has been pending since", order.AcceptedAt)
		case order.State == ledger.OrderHeld && order.ExpiresAt.Before(s.cutoff):
			s.addOrder(orderID, "is still held, and was to expire at", order.ExpiresAt)
		}
		return readErr == nil && s.Orders < MaxStuckOrders
	})
	return errors.Join(err, readErr)
}

func (s *overdueSearch) inHolds(ctx context.Context, stock *history.Store) error {
	var lineErr error
	err := stock.DueHolds(math.MaxInt64-1, func(key string, hold ledger.OpenHold) bool {
		if hold.OrderID == "" {
			s.checkHold(key, hold)
		} else {
			lineErr = s.checkLine(key, hold)
		}
		return lineErr == nil && ctx.Err() == nil
	})
	return errors.Join(err, lineErr, context.Cause(ctx))
}

func (s *overdueSearch) checkHold(key string, hold ledger.OpenHold) {
	expiry := time.UnixMilli(hold.ExpiresMillis).UTC()
	if !expiry.Before(s.cutoff) {
		return
	}
	if s.Holds == 0 {
		s.FirstHold = fmt.Sprintf("%q of %q was to expire at %s", hold.ID, key, expiry.Format(time.RFC3339))
	}
	s.Holds++
}

// checkLine finds an order whose line has not followed it.
func (s *overdueSearch) checkLine(key string, line ledger.OpenHold) error {
	heldAt := time.UnixMilli(line.AcceptedMillis)
	if !heldAt.Before(s.cutoff) {
		return nil
	}
	order, err := s.orders.Order(line.OrderID)
	follows := order.State == ledger.OrderPending ||
		order.State == ledger.OrderHeld && order.ExpiresAt.UnixMilli() == line.ExpiresMillis
	switch {
	case err != nil || follows || !order.UpdatedAt.Before(s.cutoff):
	case order.State == ledger.OrderUnknown:
		s.addOrder(line.OrderID, fmt.Sprintf("has no record, but has held %q since", key), heldAt)
	default:
		trouble := fmt.Sprintf("is %s, but its line in %q has not followed since", order.State, key)
		s.addOrder(line.OrderID, trouble, order.UpdatedAt)
	}
	return err
}
