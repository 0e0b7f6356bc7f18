// Package files reads events and stock from files as people save them: CSV, TSV,
// JSON Lines and JSON arrays. It streams, and never guesses at an ambiguous value.
package files

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

const (
	// headBytes is how far into a file its header may be.
	headBytes = 64 << 10
	// maxRowBytes stops a stray quote or bracket from filling the memory.
	maxRowBytes = 1 << 20
)

// A Reader reads files by one mapping and one way of writing dates and numbers.
type Reader struct {
	decoder  *codec.Decoder
	mapping  codec.Mapping
	spelling Spelling
	// names rewords messages for a file of stock.
	names *strings.Replacer
	// isStock says that the files give stock, and not events.
	isStock bool
	rules   codec.Rules
}

// NewReader returns a reader of events for a flow with these rules.
func NewReader(m codec.Mapping, rules codec.Rules, s Spelling) (*Reader, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	decoder, err := rules.NewDecoder(m)
	if err != nil {
		return nil, err
	}
	if m.Timezone != "" {
		s.zone, err = time.LoadLocation(m.Timezone)
	}
	return &Reader{decoder: decoder, mapping: m, rules: rules, spelling: s, names: strings.NewReplacer()}, err
}

// A Source is a row as its file has it. The next row overwrites Cells and JSON, but not a cell's text.
type Source struct {
	// Line is the line that the row starts on.
	Line int
	// Header is nil unless the file is a table. All rows of one reading of a file share it.
	Header *Header
	// Cells are a table's cells, without their padding. Empty cells at the end are left off.
	Cells []string
	// JSON is the row's value, in a JSON file.
	JSON []byte
}

// A Row is one event, one order, one bad row or one row that is left out.
type Row struct {
	Source
	Event ledger.Event
	// Order is set, in place of Event, for an order or an action on one.
	Order *ledger.OrderRequest
	// Bad names the file, the line and the cause. Event then has whichever fields could be read.
	Bad error
	// Ignored says that the mapping passes over the row, which has no event.
	Ignored bool
	// LeftOut says what a row is that is no data, such as "a row of totals". It has no event, and is to be reported.
	LeftOut string
	// TooNew lists the row's fields that the flow's format is too old to read. The next row overwrites it.
	TooNew []codec.Field

	raw *codec.Raw
}

// IsEvent reports whether the row is a good event.
func (r *Row) IsEvent() bool { return r.Bad == nil && r.Order == nil && r.LeftOut == "" && !r.Ignored }

// DeriveID returns the id of an event that has none, until the next row is read. The occurrence counts
// a file's identical rows from 1.
func (r *Row) DeriveID(occurrence int64) string { return r.raw.DeriveID(&r.Event, occurrence) }

// A rawRow is a row's fields, or why it has none.
type rawRow func(source Source, raw *codec.Raw, fault *codec.Fault) (more bool)

// notData is the reason of a fault that leaves a row out. Its detail says what the row is.
const notData ledger.Reason = "not_data"

func leftOut(what string) *codec.Fault { return &codec.Fault{Reason: notData, Detail: what} }

var (
	locationID = codec.FieldOf(ledger.FieldLocationID)
	jsonStart  = regexp.MustCompile(`^\s*(\{\s*["}]|"\{\\|\[\s*[{\]"])`)
	errStopped = errors.New("stopped")
)

// Events yields a file's rows. It leaves an id that is to be derived empty, for Row.DeriveID. An error ends the file.
func (r *Reader) Events(name string, file io.Reader) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		rows := rowBuilder{reader: r, fileName: name}
		err := r.read(file, func(source Source, raw *codec.Raw, fault *codec.Fault) bool {
			return yield(rows.build(source, raw, fault), nil)
		})
		err = cmp.Or(err, rows.conditions.check())
		if err != nil && !errors.Is(err, errStopped) {
			yield(Row{}, fmt.Errorf("%s: %s", name, r.names.Replace(err.Error())))
		}
	}
}

// A rowBuilder makes the rows of one reading of a file.
type rowBuilder struct {
	reader   *Reader
	fileName string
	event    ledger.Event
	// conditions finds those of --where that a JSON file gives no source to.
	conditions conditionCheck
	// isPastFirst says that an earlier row had fields.
	isPastFirst bool
}

func (b *rowBuilder) build(source Source, raw *codec.Raw, fault *codec.Fault) Row {
	r := b.reader
	b.event = ledger.Event{}
	if source.JSON != nil {
		b.conditions.add(r.decoder, raw)
	}
	switch {
	case fault == codec.Ignored:
		return Row{Source: source, Ignored: true}
	case fault != nil && fault.Reason == notData:
		return Row{Source: source, LeftOut: fault.Detail}
	}
	suggests := fault == nil && !b.isPastFirst
	if fault == nil {
		b.isPastFirst = true
		fault = cmp.Or(raw.Rewrite(r.spelling.normalize), r.decoder.Build(&b.event, raw))
	}
	switch {
	case fault == nil:
		return Row{Source: source, Event: b.event, TooNew: raw.TooNew, raw: raw}
	case source.JSON == nil:
		return b.bad(source, fault.Detail)
	}
	order, orderFault := r.readOrder(source.JSON, fault)
	switch {
	case orderFault == nil:
		return Row{Source: source, Order: order}
	case orderFault == fault && suggests:
		return b.bad(source, fault.Detail+r.suggestForJSON(raw))
	}
	return b.bad(source, orderFault.Detail)
}

func (b *rowBuilder) bad(source Source, cause string) Row {
	bad := fmt.Errorf("%s:%d: %s", b.fileName, source.Line, b.reader.names.Replace(cause))
	return Row{Source: source, Event: b.event, Bad: bad}
}

func isBinary(head []byte) bool {
	const zip, gzip = "PK\x03\x04", "\x1f\x8b"
	return bytes.HasPrefix(head, []byte(zip)) || bytes.HasPrefix(head, []byte(gzip)) || bytes.IndexByte(head, 0) >= 0
}

func (r *Reader) read(file io.Reader, row rawRow) error {
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), headBytes)
	head, err := text.Peek(headBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case len(bytes.TrimSpace(head)) == 0 && err != nil:
		return nil
	case isBinary(head):
		return errors.New("this is not UTF-8 text: unpack it or, in a spreadsheet, save it as CSV UTF-8")
	case bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0:
		return r.read(macLines{text}, row)
	case !jsonStart.Match(head):
		return r.readTable(text, head, row)
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	first = bytes.TrimSpace(first)
	if first[0] == '[' || len(first) == 1 {
		return r.readJSONValues(text, first[0] == '[', row)
	}
	return r.readJSONLines(text, row)
}

// macLines reads lines that end in a bare carriage return.
type macLines struct{ io.Reader }

func (m macLines) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// A rowLimiter fails a read that goes too far past the start of the current row.
type rowLimiter struct {
	io.Reader
	read, rowStart int64
}

var errRowTooLong = fmt.Errorf(
	"a row is longer than %d bytes: look for a quote or a bracket that is never closed", maxRowBytes)

func (f *rowLimiter) Read(p []byte) (int, error) {
	if f.read-f.rowStart > maxRowBytes {
		return 0, errRowTooLong
	}
	n, err := f.Reader.Read(p[:min(len(p), headBytes)])
	f.read += int64(n)
	return n, err
}
