package files

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/codec"
)

// maxPathBytes keeps a member's path from being copied for each of very many values below it.
const maxPathBytes = 200

// A Cell is a row's text in one column, or a member of its JSON.
type Cell struct {
	// Name is the column's, or the member's dotted path.
	Name, Text string
	// IsRead says that some field comes from it.
	IsRead bool
}

// Key is the same for all spellings of the cell's name.
func (c Cell) Key() string { return fold(c.Name) }

// Cells returns what an event's row has, for telling it from another: a cell for each of a table's columns.
// Of JSON it gives neither the envelopes nor the members that are read, since one event may be written in
// several ways.
func (r *Reader) Cells(row *Row) []Cell {
	if row.Header == nil {
		return r.unreadMembers(row)
	}
	cells := make([]Cell, len(row.Header.Names()))
	for column, name := range row.Header.Names() {
		cells[column].Name = strings.TrimSpace(name)
		if cells[column].Name == "" {
			cells[column].Name = "column " + strconv.Itoa(column+1)
		}
		if column < len(row.Cells) {
			cells[column].Text = row.Cells[column]
		}
	}
	for f := range codec.FieldCount {
		for _, column := range row.Header.Columns(f) {
			cells[column].IsRead = true
		}
	}
	return cells
}

func (r *Reader) unreadMembers(row *Row) []Cell {
	return slices.DeleteFunc(appendMembers(nil, "", row.JSON), r.readsMember)
}

func (r *Reader) readsMember(member Cell) bool {
	key := member.Key()
	for f := range codec.FieldCount {
		if source := r.decoder.Source(f); source != "" && fold(source) == key {
			return true
		}
	}
	return false
}

// appendMembers appends those of a valid JSON object, and of the objects in it. An array is one value.
func appendMembers(cells []Cell, prefix string, object []byte) []Cell {
	_ = jx.DecodeBytes(object).ObjBytes(func(j *jx.Decoder, name []byte) error {
		path, kind := prefix+string(name), j.Next()
		value, err := j.Raw()
		if kind == jx.Object && len(path) < maxPathBytes {
			cells = appendMembers(cells, path+".", value)
		} else {
			cells = append(cells, Cell{Name: path, Text: textOfJSON(kind, value)})
		}
		return err
	})
	return cells
}

// textOfJSON writes a valid value as a table's cell would have it.
func textOfJSON(kind jx.Type, value []byte) string {
	switch kind {
	case jx.Null:
		return ""
	case jx.String:
		text, _ := jx.DecodeBytes(value).Str()
		return strings.TrimSpace(text)
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value)
	return cmp.Or(compact.String(), string(value))
}
