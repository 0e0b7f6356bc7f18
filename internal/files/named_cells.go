package files

import (
	"bytes"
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

// A CellReader gives what events' rows have, for telling one from another.
type CellReader struct {
	// readKeys has the keys of the JSON members that fields come from.
	readKeys map[string]bool
	// list is the path of the array that is unfolded, if any.
	list string
	// record is the last JSON record, whose members its elements share.
	record        []byte
	recordMembers []Cell
}

// NewCellReader returns one for this reader's rows.
func (r *Reader) NewCellReader() *CellReader {
	c := &CellReader{readKeys: map[string]bool{}, list: strings.TrimPrefix(r.mapping.Each, "$.")}
	for f := range codec.FieldCount {
		for _, source := range append(r.decoder.Sources(f), r.decoder.Source(f)) {
			c.readKeys[fold(source)] = source != ""
			c.readKeys[fold(strings.TrimPrefix(source, "after."))] = source != "" // in a change's row
		}
	}
	return c
}

// Cells returns a cell for each of a table's columns. Of JSON it gives neither the envelopes nor the
// members that are read, since one event may be written in several ways.
func (c *CellReader) Cells(row *Row) []Cell {
	if row.Header == nil {
		return c.unreadMembers(row.raw)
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

func (c *CellReader) unreadMembers(raw *codec.Raw) []Cell {
	if !bytes.Equal(c.record, raw.Record()) {
		c.record = append(c.record[:0], raw.Record()...)
		c.recordMembers = slices.DeleteFunc(appendMembers(nil, "", c.record), func(member Cell) bool {
			// A change that Debezium has flattened has its envelope in members such as "__ts_ms".
			return member.Name == c.list || strings.HasPrefix(member.Name, "__")
		})
	}
	members := appendMembers(nil, "", raw.Element())
	ofElement := make(map[string]bool, len(members))
	for _, member := range members {
		ofElement[member.Name] = true
	}
	var shadowed []Cell
	for _, member := range c.recordMembers {
		if ofElement[member.Name] {
			shadowed = append(shadowed, Cell{Name: "$." + member.Name, Text: member.Text})
		} else {
			members = append(members, member)
		}
	}
	members = slices.DeleteFunc(members, func(member Cell) bool { return c.readKeys[member.Key()] })
	return append(members, shadowed...)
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
	return compact.String()
}
