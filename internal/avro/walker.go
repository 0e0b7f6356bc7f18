package avro

import (
	"errors"

	"github.com/stockledger/stockledger/internal/logical"
)

var errBlockSize = errors.New("a block of its items is not of the size that it states")

// A walker reads a value by its plan, and writes the JSON as it goes.
//
// Every value writes at least a byte, even one that reads none. So the limit on the JSON also bounds the
// time that is spent on a billion nulls, or on records that double at each level.
type walker struct {
	in    reader
	out   []byte
	limit int // for the length of out
}

func (w *walker) value(p *plan, depth int) error {
	var err error
	switch p.kind {
	case stringKind:
		err = w.text()
	case intKind, longKind:
		err = w.integer(p)
	case unionKind:
		err = w.union(p, depth)
	case recordKind:
		err = w.record(p, depth+1)
	case arrayKind:
		err = w.collection(p, depth+1, '[', ']')
	case mapKind:
		err = w.collection(p, depth+1, '{', '}')
	default:
		err = w.otherScalar(p)
	}
	if err == nil && len(w.out) > w.limit {
		return logical.ErrTooLarge
	}
	return err
}

func (w *walker) union(p *plan, depth int) error {
	chosen, err := w.in.index(len(p.branches), "union branch")
	if err != nil {
		return err
	}
	return w.value(p.branches[chosen], depth)
}

func (w *walker) record(p *plan, depth int) error {
	if depth > logical.MaxDepth {
		return logical.ErrTooDeep
	}
	w.out = append(w.out, '{')
	start := len(w.out)
	for i := range p.fields {
		field := &p.fields[i]
		// An event leaves most of its optional fields null, and the codec would look up each name.
		// Further in, a null is written so that it counts towards the limit.
		if depth == 1 && w.skipNull(field.plan) {
			continue
		}
		if len(w.out) > start {
			w.out = append(w.out, ',')
		}
		w.out = append(w.out, field.prefix...)
		valueStart := len(w.out)
		err := w.value(field.plan, depth)
		if err == nil && len(field.aliases) > 0 {
			err = w.repeat(w.out[valueStart:], field.aliases)
		}
		if err != nil {
			return logical.InField(field.name, err)
		}
	}
	w.out = append(w.out, '}')
	return nil
}

// repeat writes a member's value again after each of some prefixes.
func (w *walker) repeat(value []byte, prefixes []string) error {
	for _, prefix := range prefixes {
		w.out = append(append(append(w.out, ','), prefix...), value...)
		if len(w.out) > w.limit {
			return logical.ErrTooLarge
		}
	}
	return nil
}

// skipNull reads the next value only if it is the null of a union that has that first, as an optional field does.
func (w *walker) skipNull(p *plan) (skipped bool) {
	isOptional := p.kind == unionKind && len(p.branches) > 0 && p.branches[0].kind == nullKind
	if !isOptional || w.in.left() == 0 || w.in.data[w.in.offset] != 0 {
		return false
	}
	w.in.offset++
	return true
}

// collection reads the blocks of an array or a map.
func (w *walker) collection(p *plan, depth int, opening, closing byte) error {
	if depth > logical.MaxDepth {
		return logical.ErrTooDeep
	}
	w.out = append(w.out, opening)
	start := len(w.out)
	for {
		block, err := w.in.block()
		if err != nil {
			return err
		}
		if block.count == 0 {
			w.out = append(w.out, closing)
			return nil
		}
		for range block.count {
			if len(w.out) > start {
				w.out = append(w.out, ',')
			}
			err := w.item(p, depth)
			if err != nil {
				return err
			}
		}
		if block.sized && w.in.offset != block.end {
			return errBlockSize
		}
	}
}

func (w *walker) item(collection *plan, depth int) error {
	if collection.kind == mapKind {
		err := w.text()
		if err != nil {
			return err
		}
		w.out = append(w.out, ':')
	}
	return w.value(collection.elements, depth)
}
