package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// orderSchema keeps an order's lines in its own row, which is the cheapest history there is.
// Rows are locked in the order of their keys, so that no two transactions deadlock.
const orderSchema = `
DROP TABLE IF EXISTS orders;
CREATE TABLE orders (
  order_id text COLLATE "C" PRIMARY KEY, event_time timestamptz NOT NULL,
  keys text[] NOT NULL, quantities bigint[] NOT NULL,
  state text NOT NULL DEFAULT 'taken', accepted_at timestamptz NOT NULL DEFAULT now());

CREATE OR REPLACE PROCEDURE take_orders(ids text[], times timestamptz[], all_keys text[], all_quantities bigint[])
LANGUAGE plpgsql AS $$
DECLARE line_keys text[]; line_quantities bigint[]; enough boolean;
BEGIN
  FOR i IN 1 .. cardinality(ids) LOOP
    line_keys := all_keys[3*i-2 : 3*i];
    line_quantities := all_quantities[3*i-2 : 3*i];
    INSERT INTO orders VALUES (ids[i], times[i], line_keys, line_quantities) ON CONFLICT DO NOTHING;
    IF FOUND THEN
      SELECT bool_and(quantity >= line_quantities[array_position(line_keys, key)]) INTO enough
      FROM (SELECT key, quantity FROM stock WHERE key = ANY (line_keys) ORDER BY key FOR NO KEY UPDATE) locked;
      IF enough THEN
        UPDATE stock SET quantity = quantity - line_quantities[array_position(line_keys, key)]
        WHERE key = ANY (line_keys);
      ELSE
        UPDATE orders SET state = 'refused' WHERE order_id = ids[i];
      END IF;
    END IF;
    COMMIT;
  END LOOP;
END $$;
ALTER ROLE CURRENT_USER SET plan_cache_mode = force_generic_plan;
ALTER ROLE CURRENT_USER SET enable_seqscan = off;
ALTER ROLE CURRENT_USER SET enable_bitmapscan = off`

// The statements of a batch of orders.
const (
	claimOrders = `
INSERT INTO orders (order_id, event_time, keys, quantities)
SELECT id, at, ARRAY[k1, k2, k3], ARRAY[q1, q2, q3]
FROM unnest($1::text[], $2::timestamptz[], $3::text[], $4::text[], $5::text[], $6::bigint[], $7::bigint[], $8::bigint[])
  AS o(id, at, k1, k2, k3, q1, q2, q3)
ON CONFLICT DO NOTHING RETURNING order_id`
	// With "key = ANY", a row that had been waited for would be compared with the whole array again.
	lockStock = `
SELECT locked.* FROM unnest($1::text[]) AS wanted(key),
  LATERAL (SELECT key, quantity FROM stock WHERE stock.key = wanted.key FOR NO KEY UPDATE) locked`
	writeStock = `
UPDATE stock SET quantity = new.quantity FROM unnest($1::text[], $2::bigint[]) AS new(key, quantity)
WHERE stock.key = new.key`
	refuseOrders = `UPDATE orders SET state = 'refused' WHERE order_id = ANY ($1::text[])`
)

var (
	// takeOrdersSingly commits each order by itself. The loop is in the server, so an order
	// costs no round trip, and there are enough connections for commits to share an fsync.
	takeOrdersSingly = postgresWriter{connections: 4, batch: 100, write: takeEachOrder}
	// takeOrdersInBatches commits many orders at once, as only a consumer of a backlog can.
	takeOrdersInBatches = postgresWriter{connections: 1, batch: 5000, write: takeAllOrders}
)

func prepareForOrders(ctx context.Context, conn *pgx.Conn, opening map[string]int64) error {
	if _, err := conn.Exec(ctx, orderSchema); err != nil {
		return err
	}
	var rows [][]any
	for key, quantity := range opening {
		rows = append(rows, []any{key, quantity})
	}
	_, err := conn.CopyFrom(ctx, pgx.Identifier{"stock"}, []string{"key", "quantity"}, pgx.CopyFromRows(rows))
	for _, statement := range []string{"VACUUM ANALYZE stock", "CHECKPOINT"} {
		_, failure := conn.Exec(ctx, statement)
		err = errors.Join(err, failure)
	}
	return err
}

// orderColumns are three-line orders as the arrays that SQL takes. Lines follow one another.
type orderColumns struct {
	ids        []string
	times      []time.Time
	keys       []string
	quantities []int64
}

const linesInOrder = 3

func decodeOrders(records []*kgo.Record) (c orderColumns, err error) {
	var order ledger.OrderRequest
	for _, r := range records {
		isOrder, fault := codec.Plain.DecodeOrder(&order, r.Value, codec.Headers{})
		if !isOrder || fault != nil || len(order.Lines) != linesInOrder {
			return c, fmt.Errorf("offset %d is no order of %d lines", r.Offset, linesInOrder)
		}
		c.ids = append(c.ids, order.OrderID)
		c.times = append(c.times, order.EventTime)
		for _, line := range order.Lines {
			c.keys = append(c.keys, line.Key())
			c.quantities = append(c.quantities, line.Quantity)
		}
	}
	return c, nil
}

// ofLine returns one line's value from each order.
func ofLine[T any](values []T, line int) (picked []T) {
	for i := line; i < len(values); i += linesInOrder {
		picked = append(picked, values[i])
	}
	return picked
}

func takeEachOrder(ctx context.Context, conn *pgx.Conn, records []*kgo.Record) error {
	c, err := decodeOrders(records)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, "CALL take_orders($1, $2, $3, $4)", c.ids, c.times, c.keys, c.quantities)
	return err
}

// takeAllOrders claims the ids, locks the rows, decides the orders in turn, and writes each row once.
func takeAllOrders(ctx context.Context, conn *pgx.Conn, records []*kgo.Record) error {
	c, err := decodeOrders(records)
	if err != nil {
		return err
	}
	sortedKeys := slices.Compact(slices.Sorted(slices.Values(c.keys)))
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		isNew, err := c.claim(ctx, tx)
		if err != nil {
			return err
		}
		locked, _ := tx.Query(ctx, lockStock, sortedKeys) // readStock reports a failure
		stock, err := readStock(locked)
		if err != nil {
			return err
		}
		refused := c.decide(isNew, stock)
		var keys []string
		var quantities []int64
		for key, left := range stock {
			keys = append(keys, key)
			quantities = append(quantities, left.Quantity)
		}
		var writes pgx.Batch
		writes.Queue(writeStock, keys, quantities)
		writes.Queue(refuseOrders, refused)
		return tx.SendBatch(ctx, &writes).Close()
	})
}

func (c orderColumns) claim(ctx context.Context, tx pgx.Tx) (isNew map[string]bool, err error) {
	rows, _ := tx.Query(ctx, claimOrders, c.ids, c.times, // ForEachRow reports a failure
		ofLine(c.keys, 0), ofLine(c.keys, 1), ofLine(c.keys, 2),
		ofLine(c.quantities, 0), ofLine(c.quantities, 1), ofLine(c.quantities, 2))
	isNew = map[string]bool{}
	var id string
	_, err = pgx.ForEachRow(rows, []any{&id}, func() error {
		isNew[id] = true
		return nil
	})
	return isNew, err
}

// decide takes the new orders out of stock, and returns the ids of those that it cannot.
func (c orderColumns) decide(isNew map[string]bool, stock map[string]level) (refused []string) {
	for i, id := range c.ids {
		if !isNew[id] {
			continue
		}
		delete(isNew, id) // a batch can hold a copy too
		first, end := i*linesInOrder, (i+1)*linesInOrder
		isShort := false
		for line := first; line < end; line++ {
			isShort = isShort || stock[c.keys[line]].Quantity < c.quantities[line]
		}
		if isShort {
			refused = append(refused, id)
			continue
		}
		for line := first; line < end; line++ {
			stock[c.keys[line]] = level{Quantity: stock[c.keys[line]].Quantity - c.quantities[line]}
		}
	}
	return refused
}
