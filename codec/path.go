package codec

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// A path is one step of the JSON paths that a Decoder reads.
type path struct {
	name     string
	fields   []Field
	operands []int
	next     []path
}

// since is the first format that has a field which is read at this step, or zero if it has only further steps.
func (p path) since() ledger.Format {
	if len(p.fields) == 0 {
		return 0
	}
	return p.fields[0].Declared().Since
}

// addSource adds the paths of a source, and calls use with the last step of each.
func (d *Decoder) addSource(source string, use func(*path)) {
	d.paths = addPath(d.paths, strings.Split(source, "."), use)
	if strings.Contains(source, ".") { // a flattened record has the dots in its key
		d.paths = addPath(d.paths, []string{source}, use)
	}
}

func addPath(paths []path, steps []string, use func(*path)) []path {
	i := slices.IndexFunc(paths, func(p path) bool { return p.name == steps[0] })
	if i < 0 {
		i = len(paths)
		paths = append(paths, path{name: steps[0]})
	}
	if len(steps) == 1 {
		use(&paths[i])
	} else {
		paths[i].next = addPath(paths[i].next, steps[1:], use)
	}
	return paths
}

func findPath(paths []path, name []byte) *path {
	for i := range paths {
		if paths[i].name == string(name) {
			return &paths[i]
		}
	}
	return nil
}

// takeMember gives raw whatever the decoder reads of one member of an outermost object.
func (d *Decoder) takeMember(paths []path, name []byte, v Value, raw *Raw) *Fault {
	if p := findPath(paths, name); p != nil {
		return p.take(v, raw)
	}
	folded := appendFolded(make([]byte, 0, 64), name)
	if f, ours := d.spellings[string(folded)]; ours {
		raw.respelled = append(raw.respelled, fieldValue{field: f, value: v})
	}
	if f, ours := d.tooNew[string(folded)]; ours && !v.Missing() {
		raw.TooNew = append(raw.TooNew, f)
	}
	return nil
}

// take gives a value to the fields and operands at this step, and looks in it for the next steps.
func (p *path) take(v Value, raw *Raw) *Fault {
	for _, f := range p.fields {
		switch {
		case !raw.values[f].written() || bytes.Equal(raw.values[f].Bytes, v.Bytes):
			raw.Set(f, v)
		case f.isNew(): // Build finds this fault, once it knows what format 1 makes of the record
			raw.respelled = append(raw.respelled, fieldValue{field: f, value: v})
		default:
			return givenTwice(f)
		}
	}
	for _, i := range p.operands {
		if earlier := raw.operand(i); earlier.written() && !bytes.Equal(earlier.Bytes, v.Bytes) {
			return ledger.Faultf(ledger.Invalid, "%q is given twice, with different values", p.name)
		}
		raw.SetOperand(i, v)
	}
	if len(p.next) == 0 || v.Type != jx.Object {
		return nil
	}
	var first *Fault
	_ = jx.DecodeBytes(v.Bytes).ObjBytes(func(j *jx.Decoder, name []byte) error { // it has been read once
		inner, err := readValue(j)
		if next := findPath(p.next, name); next != nil {
			first = cmp.Or(first, next.take(inner, raw))
		}
		return err
	})
	return first
}

// eachMember visits the members of a valid JSON object. Anything else has none.
func eachMember(object []byte, visit func(name string, v Value)) {
	_ = jx.DecodeBytes(object).ObjBytes(func(j *jx.Decoder, name []byte) error {
		v, err := readValue(j)
		visit(string(name), v)
		return err
	})
}
