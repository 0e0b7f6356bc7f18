package files

import (
	"slices"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/codec"
)

// suggestForJSON returns lines to add to the refusal of a file's first record. raw has been built.
func (r *Reader) suggestForJSON(raw *codec.Raw) string {
	missing := r.missingFrom(raw)
	var record members
	record.add("", raw.Record(), 0)
	s := suggestion{reader: r, candidates: record.candidates}
	if len(missing) == 0 || len(record.candidates)+len(record.lists) == 0 {
		return ""
	}
	var elements members
	lacksLine := slices.Contains(missing, codec.SKU) && skuRole.best(record.candidates) == nil
	if r.decoder.HasEach() {
		elements.add("", raw.Element(), 0)
	} else if lacksLine && len(record.lists) > 0 {
		chosen := record.lists[max(0, slices.IndexFunc(record.lists, list.hasSKU))]
		elements = chosen.elements
		s.flags = append(s.flags, "--each "+shellWord(chosen.source))
	}
	if elements.candidates != nil {
		s.hasElements, s.candidates = true, elements.candidates
		for _, c := range record.candidates {
			if c.source == "id" || s.named(c.source) != nil {
				c.source = "$." + c.source
			}
			c.ofRecord = true
			s.candidates = append(s.candidates, c)
		}
	}
	s.addFields(missing)
	return s.String()
}

// missingFrom returns the fields that an event needs and raw lacks. deltaQuantity stands for any operation.
func (r *Reader) missingFrom(raw *codec.Raw) []codec.Field {
	missing := []codec.Field{codec.SellerID, codec.SKU, deltaQuantity, codec.EventTime}
	if !r.mapping.DeriveIDs {
		missing = append(missing, codec.EventID)
	}
	_ = raw.Rewrite(func(f codec.Field, v codec.Value) (codec.Value, *codec.Fault) { // it only looks
		if !v.Missing() || isOperation(f) && v.Type != jx.Invalid {
			missing = slices.DeleteFunc(missing, func(m codec.Field) bool {
				return m == f || isOperation(m) && isOperation(f)
			})
		}
		return v, nil
	})
	return missing
}

// members are those of some JSON objects, by their dotted paths.
type members struct {
	candidates []candidate
	lists      []list
}

// A list is an array of objects.
type list struct {
	source   string
	elements members
}

func (l list) hasSKU() bool { return skuRole.best(l.elements.candidates) != nil }

// These keep a suggestion quick, whatever the record.
const (
	maxMemberDepth = 4
	maxMembers     = 500
)

// add takes a JSON value that has been read once, and so is valid.
func (m *members) add(path string, value []byte, depth int) {
	if depth > maxMemberDepth || len(m.candidates)+len(m.lists) > maxMembers || path != asSource(path) {
		return
	}
	j := jx.DecodeBytes(value)
	switch j.Next() {
	case jx.Object:
		for iterator, _ := j.ObjIter(); iterator.Next(); {
			name := string(iterator.Key())
			if path != "" {
				name = path + "." + name
			}
			member, _ := j.Raw()
			m.add(name, member, depth+1)
		}
	case jx.Array:
		m.addList(path, j, depth)
	case jx.String:
		text, _ := j.Str()
		m.addValue(path, text, false)
	case jx.Number:
		m.addValue(path, string(value), true)
	default:
	}
}

func (m *members) addList(path string, j *jx.Decoder, depth int) {
	l := list{source: path}
	for iterator, _ := j.ArrIter(); iterator.Next() && j.Next() == jx.Object; {
		element, _ := j.Raw()
		l.elements.add("", element, depth+1)
	}
	if l.elements.candidates != nil {
		m.lists = append(m.lists, l)
	}
}

func (m *members) addValue(path, value string, isNumber bool) {
	i := slices.IndexFunc(m.candidates, func(c candidate) bool { return c.source == path })
	if i < 0 {
		i = len(m.candidates)
		m.candidates = append(m.candidates, candidate{source: path, isNumber: isNumber})
	}
	if text := cleanCell(value); text != "" {
		m.candidates[i].values = append(m.candidates[i].values, text)
	}
}
