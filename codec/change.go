package codec

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// A change is Debezium's record of what happened to one row of a table.
type change struct {
	op changeOp
	// before and after are the row. A flattened change has neither: the row is the record itself.
	before, after Value
	isFlat        bool
	// position has the members of the source that place the change in the database's log, by positionNames.
	position [len(positionNames)]Value
	// millis and micros say when the database made the change.
	millis, micros Value
}

type changeOp string

const (
	snapshotOp changeOp = "r"
	deleteOp   changeOp = "d"
	insertOp   changeOp = "c"
	updateOp   changeOp = "u"
	truncateOp changeOp = "t"
)

// opsInOrder puts the changes of one position in order: a new primary key is a delete and then an insert.
// The ids of counts have an op's index, so this list and positionNames are a stored format.
var opsInOrder = []changeOp{snapshotOp, deleteOp, insertOp, updateOp, truncateOp}

var positionNames = [...]string{
	"lsn",                // PostgreSQL
	"file", "pos", "row", // MySQL and MariaDB
	"commit_lsn", "change_lsn", "event_serial_no", // SQL Server and Db2
	"scn", "rs_id", "ssn", // Oracle
}

// readChange returns the change that a valid JSON object is, or nil.
func readChange(object []byte) *change {
	c := new(change)
	var envelopeOp, flatOp changeOp
	eachMember(object, func(name string, v Value) {
		switch name {
		case "op":
			envelopeOp = changeOp(v.Bytes)
		case "before":
			c.before = v
		case "after":
			c.after = v
		case "source":
			eachMember(v.Bytes, c.noteSource)
		case "__op":
			flatOp = changeOp(v.Bytes)
		case "__deleted":
			flatOp = cmp.Or(opOfDeleted(v), flatOp)
			c.isFlat = true
		default:
			if name, isAdded := strings.CutPrefix(name, "__"); isAdded && name != "ts_ms" && name != "ts_us" {
				c.noteSource(strings.TrimPrefix(name, "source_"), v)
			}
		}
	})
	c.isFlat = c.isFlat || flatOp != ""
	hasRow := c.before.Type == jx.Object || c.after.Type == jx.Object
	switch {
	case c.isFlat:
		c.op = cmp.Or(flatOp, insertOp)
	case hasRow || envelopeOp == truncateOp && c.millis.written():
		c.op = envelopeOp
	}
	if !slices.Contains(opsInOrder, c.op) {
		return nil
	}
	return c
}

func opOfDeleted(deleted Value) changeOp {
	if string(deleted.Bytes) == "true" {
		return deleteOp
	}
	return ""
}

func (c *change) noteSource(name string, v Value) {
	if isUnsetZero(v) {
		v = zero
	}
	switch i := slices.Index(positionNames[:], name); {
	case i >= 0:
		c.position[i] = v
	case name == "ts_ms":
		c.millis = v
	case name == "ts_us":
		c.micros = v
	}
}

// isRowSource reports whether a source is a column of a change's row.
func isRowSource(source string) bool {
	source = strings.TrimPrefix(strings.TrimPrefix(source, recordPrefix), payloadName+".")
	return strings.HasPrefix(source, "after.") || strings.HasPrefix(source, "before.")
}

// changeOf returns the change that a record is, or nil. An event with its own quantity
// is none, whatever it says of the stock before and after it.
func (d *Decoder) changeOf(raw *Raw) *change {
	c := readChange(raw.object)
	if c == nil || c.isFlat {
		return c
	}
	for i := range d.operations {
		if f := d.operations[i].field; d.hasSourceOf(raw, f) && !isRowSource(d.Source(f)) {
			return nil
		}
	}
	return c
}

// unfoldChange yields what a change makes of its row.
func (d *Decoder) unfoldChange(raw *Raw, record *opened, c *change, yield func(*Fault) bool) {
	yieldRow := func(c *change) (more bool) {
		if fault := cmp.Or(d.readRow(raw, record, c), d.checkDeleteCanBeFiltered(raw)); fault != nil {
			return yield(fault)
		}
		return d.unfoldElements(raw, yield)
	}
	if c.op == truncateOp {
		yield(ledger.Faultf(ledger.Invalid, "this is a truncation of the table, which names no row: send counts"))
		return
	}
	if c.op == updateOp && c.before.Type == jx.Object && !d.HasEach() {
		deletion := *c
		deletion.op = deleteOp
		if d.endsOldRow(raw, record, &deletion, c) && !yieldRow(&deletion) {
			return
		}
	}
	yieldRow(c)
}

const wholeRowsAdvice = "have the table log whole rows, as PostgreSQL's REPLICA IDENTITY FULL does"

// checkDeleteCanBeFiltered keeps a delete from being ignored only because the log left out a column.
func (d *Decoder) checkDeleteCanBeFiltered(raw *Raw) *Fault {
	if raw.change.op != deleteOp || d.HasEach() {
		return nil
	}
	var fault *Fault
	for i := range d.conditions {
		switch c := &d.conditions[i]; {
		case c.isMetBy(raw):
		case !raw.operand(c.operand).Missing():
			return nil
		default:
			const detail = "this delete does not say the row's %q, which --where needs: %s"
			fault = ledger.Faultf(ledger.Invalid, detail, c.source, wholeRowsAdvice)
		}
	}
	return fault
}

// readRow reads a change with its row as "after", which a delete has in "before". A source
// that the envelope lacks is looked for in the row.
func (d *Decoder) readRow(raw *Raw, record *opened, c *change) *Fault {
	raw.change = c
	if c.isFlat {
		return nil
	}
	row := c.after
	if c.op == deleteOp {
		row = c.before
	}
	if row.Type != jx.Object {
		return ledger.Faultf(ledger.Invalid, "this change, whose op is %q, lacks its row", c.op)
	}
	columns := raws.Get().(*Raw)
	defer raws.Put(columns)
	columns.Reset()
	fault := d.open(row.Bytes, d.paths, columns, new(envelope))
	raw.clearValues()
	eachMember(raw.object, func(name string, v Value) {
		if name != "after" {
			fault = cmp.Or(fault, d.takeMember(record.paths, []byte(name), v, raw))
		}
	})
	fault = cmp.Or(fault, d.takeMember(record.paths, []byte("after"), row, raw))
	d.inherit(raw, columns, anyField)
	d.takeOuterConditions(raw)
	return fault
}

// endsOldRow reports whether an update amounts to a delete of the old row too. It does if it takes
// that row out of the mapping's conditions, or gives a stock level another key or location.
func (d *Decoder) endsOldRow(raw *Raw, record *opened, deletion, update *change) bool {
	read := func(e *ledger.Event, c *change) *Fault {
		if fault := cmp.Or(d.readRow(raw, record, c), d.Assemble(raw)); fault != nil {
			return fault
		}
		return d.Build(e, raw)
	}
	var was, is ledger.Event
	oldFault, newFault := read(&was, deletion), read(&is, update)
	switch {
	case oldFault == Ignored:
		return false
	case newFault == Ignored:
		return true
	}
	hasMoved := was.SellerID != is.SellerID || was.SKU != is.SKU || was.LocationID != is.LocationID
	return oldFault == nil && newFault == nil && hasMoved
}

// applyChange makes the fields of a change's row into those of its event.
func (d *Decoder) applyChange(raw *Raw) *Fault {
	c := raw.change
	if operation, _ := d.operation(raw); operation.field != countedQuantity {
		return c.checkMovement()
	}
	if c.op == deleteOp {
		if fault := d.checkDeletedRow(raw); fault != nil {
			return fault
		}
		raw.Set(countedQuantity, zero)
	}
	if raw.values[EventTime].Missing() {
		raw.Set(EventTime, c.time())
	}
	if raw.values[EventTime].Missing() && !d.IsMapped(EventTime) {
		const detail = "this change has no source.ts_ms: add that to the transform's add.fields, or map eventTime"
		return ledger.Faultf(ledger.Invalid, detail)
	}
	rowID, fault := d.textOfPart(raw, EventID, raw.values[EventID])
	raw.Set(EventID, Value{Type: jx.String, Bytes: append(c.appendID(nil, raw.offset), rowID...)})
	return fault
}

// checkDeletedRow finds a log that has only the row's primary key, and null or "" for its other columns.
//
// A time that the mapping reads from the row is needed too. The database's own is by another clock, and
// could put the delete after an insert that followed it.
func (d *Decoder) checkDeletedRow(raw *Raw) *Fault {
	for _, f := range []Field{SellerID, SKU, locationID, EventTime} {
		isNeeded := f == SellerID || f == SKU || d.IsMapped(f) || raw.values[f].Type == jx.String
		if isNeeded && d.Source(f) != "" && raw.values[f].Missing() {
			return ledger.Faultf(ledger.Invalid, "this delete does not say the row's %s: %s", f, wholeRowsAdvice)
		}
	}
	return nil
}

func (c *change) checkMovement() *Fault {
	const advice = "a movement counts once, as it was inserted. Send an event that reverses or corrects it; " +
		"for a table of stock levels, map countedQuantity"
	switch c.op {
	case updateOp:
		return ledger.Faultf(ledger.Invalid, "this is an update of a movement's row, and %s", advice)
	case deleteOp:
		return ledger.Faultf(ledger.Invalid, "this is a delete of a movement's row, and %s", advice)
	}
	return nil
}

// time returns when the database made the change, if that is known.
func (c *change) time() Value {
	stamp := c.micros
	if stamp.Missing() {
		stamp = c.millis
	}
	if c.op != snapshotOp {
		return stamp
	}
	// A snapshot is stamped a moment after it was taken, and MySQL stamps the changes that follow
	// in whole seconds. Those have to win, so it is dated at the start of the second before.
	stamped, err := ParseTime(stamp.Bytes, time.UTC)
	if err != nil {
		return stamp
	}
	return Text(strconv.FormatInt(stamped.Unix()-1, 10))
}

// appendID appends the start of a count's id. A row keeps its own id through all its changes, and of two
// counts with one time the greater id wins, so ids have to rise with the database's log. Where the change
// does not give its position, the record's own offset stands in.
func (c *change) appendID(dst []byte, offset int64) []byte {
	start := len(dst)
	for _, part := range c.position {
		if !part.Missing() {
			dst = append(appendSortable(dst, part.withoutMembers()), '-')
		}
	}
	if len(dst) == start {
		dst = append(appendSortable(dst, strconv.AppendInt(nil, offset, 10)), '-')
	}
	dst = strconv.AppendInt(dst, int64(slices.Index(opsInOrder, c.op)), 10)
	if !c.millis.Missing() { // another server's log has the same positions again
		dst = append(append(dst, '-'), c.millis.withoutMembers()...)
	}
	return append(dst, ':')
}

// appendSortable pads a number, so that its text sorts as it does.
func appendSortable(dst, text []byte) []byte {
	const digits = 20
	if _, err := strconv.ParseUint(string(text), 10, 64); err == nil && len(text) < digits {
		dst = append(dst, strings.Repeat("0", digits-len(text))...)
	}
	return append(dst, text...)
}
