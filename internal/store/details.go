package store

import (
	"context"
	"encoding/binary"
	"strings"
	"sync/atomic"

	"github.com/stockledger/stockledger/ledger"
)

// The kinds of row that Details has. They are neighbours, and are written in this order,
// so that a cut's tables overlap few others.
const (
	holdRow      = 'o' // ledger key, hold's name → the open hold
	locationRow  = 'l' // ledger key, location → its stock and latest count
	dueRow       = 'k' // time, then a hold's row key → the open hold
	holdCountRow = 'j' // the only one of its kind → the number of open holds
)

// textEnd follows a text in a row's key. No text has it, because it is not UTF-8.
const textEnd = "\xff"

// Details is a store's locations and open holds, as ledger.Details. One goroutine
// at a time may change them, and any may read.
type Details struct {
	db                    *DB
	locations, holds, due *Table
	openHolds             atomic.Int64
}

// A DetailsCut is the details that changed between two writes.
type DetailsCut struct {
	locations, holds, due *TableCut
	openHolds             int64
}

// NewDetails returns a database's details.
func NewDetails(db *DB, budget Budget) (*Details, error) {
	d := &Details{
		db:        db,
		locations: NewTable(db, locationRow, budget.Share(16)),
		holds:     NewTable(db, holdRow, budget.Share(32)),
		due:       NewTable(db, dueRow, 0),
	}
	return d, d.loadCount()
}

func (d *Details) loadCount() error {
	openHolds, err := d.db.Number([]byte{holdCountRow})
	d.openHolds.Store(openHolds)
	return err
}

// Reset drops every change that is not on disk. No write may be under way.
func (d *Details) Reset() error {
	d.locations.Reset()
	d.holds.Reset()
	d.due.Reset()
	return d.loadCount()
}

// Unwritten returns the memory that the changes since the last Seal take.
func (d *Details) Unwritten() int {
	return d.locations.Unwritten() + d.holds.Unwritten() + d.due.Unwritten()
}

// Seal returns the changes since the last Seal, whose cut must be Written by now.
func (d *Details) Seal() *DetailsCut {
	return &DetailsCut{
		locations: d.locations.Seal(), holds: d.holds.Seal(), due: d.due.Seal(), openHolds: d.openHolds.Load(),
	}
}

// Put adds the cut's rows to a write.
func (c *DetailsCut) Put(w *Write) {
	c.holds.Put(w)
	c.locations.Put(w)
	c.due.Put(w)
	w.Put(holdCountRow, nil, AppendNumbers(nil, c.openHolds))
}

// Written lets go of a cut that is on disk.
func (d *Details) Written(cut *DetailsCut) {
	d.locations.Written(cut.locations)
	d.holds.Written(cut.holds)
	d.due.Written(cut.due)
}

// usualKeyBytes is room for most rows' keys, which then need no allocation.
const usualKeyBytes = 192

func appendLocationKey(dst []byte, key, locationID string) []byte {
	return append(append(append(dst, key...), textEnd...), locationID...)
}

// Location implements ledger.Details.
func (d *Details) Location(key, locationID string) (ledger.Location, error) {
	value, err := d.locations.Get(appendLocationKey(make([]byte, 0, usualKeyBytes), key, locationID))
	if value == nil {
		return ledger.Location{}, err
	}
	return readLocation(value), nil
}

// SetLocation implements ledger.Details.
func (d *Details) SetLocation(key, locationID string, l ledger.Location) {
	value := AppendNumbers(make([]byte, 0, 64), l.Quantity, l.Held, l.Counted.Nanos)
	value = AppendText(AppendText(value, l.Counted.EventID), l.Counted.Origin)
	d.locations.Put(appendLocationKey(make([]byte, 0, usualKeyBytes), key, locationID), value)
}

func readLocation(value Reader) (l ledger.Location) {
	l.Quantity = value.Number()
	l.Held = value.Number()
	l.Counted.Nanos = value.Number()
	l.Counted.EventID = value.Text()
	l.Counted.Origin = value.Text()
	return l
}

// limitOf is above the row keys of a ledger key, and below those of any other.
func limitOf(key string) string { return key + textEnd + textEnd + textEnd }

// Locations visits a key's locations in the order of their ids, from one on. A key
// whose level does not say HasLocations has none here.
func (d *Details) Locations(
	ctx context.Context, key, from string, visit func(locationID string, l ledger.Location) (more bool),
) error {
	prefix := key + textEnd
	return d.locations.Scan(ctx, prefix+from, limitOf(key), func(rowKey string, value []byte) bool {
		return visit(rowKey[len(prefix):], readLocation(value))
	})
}

func appendHoldKey(dst []byte, key string, name ledger.HoldName) []byte {
	dst = append(dst, key...)
	for _, text := range [...]string{name.ID, name.LocationID, name.Origin, name.OrderID} {
		dst = append(append(dst, textEnd...), text...)
	}
	return dst
}

func readHold(rowKey string, value []byte) (key string, hold ledger.OpenHold) {
	texts := strings.Split(rowKey, textEnd)
	scope := ledger.Scope{LocationID: texts[2], Origin: texts[3]}
	return texts[0], readHoldValue(ledger.HoldName{ID: texts[1], Scope: scope, OrderID: texts[4]}, value)
}

const holdValueBytes = 3 * binary.MaxVarintLen64

func appendHoldValue(dst []byte, hold ledger.OpenHold) []byte {
	return AppendNumbers(dst, hold.Quantity, hold.AcceptedMillis, hold.ExpiresMillis)
}

func readHoldValue(name ledger.HoldName, value Reader) ledger.OpenHold {
	hold := ledger.OpenHold{HoldName: name}
	hold.Quantity = value.Number()
	hold.AcceptedMillis = value.Number()
	hold.ExpiresMillis = value.Number()
	return hold
}

const dueBytes = 8

func appendDueTime(dst []byte, millis int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(millis))
}

func appendDueKey(dst []byte, key string, hold ledger.OpenHold) []byte {
	return appendHoldKey(appendDueTime(dst, hold.DueMillis()), key, hold.HoldName)
}

// Hold implements ledger.Details.
func (d *Details) Hold(key string, name ledger.HoldName) (ledger.OpenHold, bool, error) {
	value, err := d.holds.Get(appendHoldKey(make([]byte, 0, usualKeyBytes), key, name))
	if value == nil {
		return ledger.OpenHold{}, false, err
	}
	return readHoldValue(name, value), true, nil
}

// AddHold implements ledger.Details.
func (d *Details) AddHold(key string, hold ledger.OpenHold) {
	dueKey := appendDueKey(make([]byte, 0, usualKeyBytes), key, hold)
	value := appendHoldValue(make([]byte, 0, holdValueBytes), hold)
	d.holds.Insert(dueKey[dueBytes:], value)
	d.due.Insert(dueKey, value)
	d.openHolds.Add(1)
}

// RemoveHold implements ledger.Details.
func (d *Details) RemoveHold(key string, hold ledger.OpenHold) {
	dueKey := appendDueKey(make([]byte, 0, usualKeyBytes), key, hold)
	d.holds.Delete(dueKey[dueBytes:])
	d.due.Delete(dueKey)
	d.openHolds.Add(-1)
}

// CacheHold spares Hold its read of the disk for a hold that DueHolds has just given. Only
// the goroutine that changes the details may call it.
func (d *Details) CacheHold(key string, hold ledger.OpenHold) {
	rowKey := appendHoldKey(make([]byte, 0, usualKeyBytes), key, hold.HoldName)
	d.holds.Cache(rowKey, appendHoldValue(make([]byte, 0, holdValueBytes), hold))
}

// OpenHolds counts the open holds of all keys.
func (d *Details) OpenHolds() int64 { return d.openHolds.Load() }

// Holds visits a key's open holds in a fixed order, from a name on. The zero name is before all.
func (d *Details) Holds(
	ctx context.Context, key string, from ledger.HoldName, visit func(ledger.OpenHold) (more bool),
) error {
	start := key + textEnd
	if from.ID != "" {
		start = string(appendHoldKey(nil, key, from))
	}
	return d.holds.Scan(ctx, start, limitOf(key), func(rowKey string, value []byte) bool {
		_, hold := readHold(rowKey, value)
		return visit(hold)
	})
}

// DueHolds visits open holds in the order of their DueMillis, from one place in that
// order up to and including a time.
func (d *Details) DueHolds(
	from ledger.DuePlace, toMillis int64, visit func(key string, hold ledger.OpenHold) (more bool),
) error {
	first := appendDueTime(nil, from.Millis)
	if from.Key != "" {
		first = appendHoldKey(first, from.Key, from.HoldName)
	}
	start, limit := string(first), string(appendDueTime(nil, toMillis+1))
	if limit <= start {
		return nil
	}
	return d.due.Scan(context.Background(), start, limit, func(rowKey string, value []byte) bool {
		return visit(readHold(rowKey[dueBytes:], value))
	})
}
