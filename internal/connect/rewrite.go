package connect

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/internal/logical"
)

var (
	errNotObject = errors.New("its schema says that it is an object, and it is not")
	errNotArray  = errors.New("its schema says that it is an array, and it is not")
	errNotPair   = errors.New("an entry of the map has more than a key and a value")
	errAmbiguous = errors.New("its schema allows several types, and the value does not say which it has")
	errTrailing  = errors.New("the value goes on after its JSON")
)

// A Schema rewrites the JSON values that were written with it. It is safe for concurrent use.
type Schema struct {
	root *rule
}

// Append appends the payload with its logical types written as package logical writes them, and all
// else as it is. If nothing changes, or there is an error, it returns dst as it was. A payload that is
// a string never changes: it holds the text of an event.
func (s Schema) Append(dst, payload []byte) (out []byte, changed bool, err error) {
	if s.root == nil {
		return dst, false, nil
	}
	j := jx.GetDecoder()
	defer jx.PutDecoder(j)
	j.ResetBytes(payload)
	if j.Next() == jx.String {
		return dst, false, nil
	}
	r := rewriter{json: j, payload: payload, out: dst, limit: len(dst) + logical.MaxJSONBytes}
	err = r.value(s.root, 0)
	switch {
	case err != nil:
		return dst, false, err
	case !errors.Is(j.Skip(), io.EOF):
		return dst, false, errTrailing
	case r.copied == 0:
		return dst, false, nil
	}
	out = append(r.out, payload[r.copied:]...)
	if len(out) > r.limit {
		return dst, false, logical.ErrTooLarge
	}
	return out, true, nil
}

// A rewriter copies a payload, and replaces the values that have a rule.
type rewriter struct {
	json    *jx.Decoder
	payload []byte
	copied  int // how much of the payload is dealt with in out
	out     []byte
	limit   int // for the length of out
}

func (r *rewriter) value(by *rule, depth int) error {
	if by == nil || r.json.Next() == jx.Null {
		return invalidJSON(r.json.Skip())
	}
	switch by.shape {
	case objectShape:
		return r.object(by, depth+1)
	case arrayShape, pairShape:
		return r.array(by, depth+1)
	case ambiguousShape:
		return errAmbiguous
	}
	return r.replace(by)
}

func (r *rewriter) object(by *rule, depth int) error {
	if depth > logical.MaxDepth {
		return logical.ErrTooDeep
	}
	if r.json.Next() != jx.Object {
		return errNotObject
	}
	members, err := r.json.ObjIter()
	if err != nil {
		return invalidJSON(err)
	}
	for members.Next() {
		member, named := by.members[string(members.Key())]
		if !named {
			member = by.elements
		}
		err := r.value(member, depth)
		if err != nil {
			return logical.InField(string(members.Key()), err)
		}
	}
	return invalidJSON(members.Err())
}

func (r *rewriter) array(by *rule, depth int) error {
	if depth > logical.MaxDepth {
		return logical.ErrTooDeep
	}
	if r.json.Next() != jx.Array {
		return errNotArray
	}
	elements, err := r.json.ArrIter()
	if err != nil {
		return invalidJSON(err)
	}
	for i := 0; elements.Next(); i++ {
		element := by.elements
		if by.shape == pairShape {
			if i >= len(by.pair) {
				return errNotPair
			}
			element = by.pair[i]
		}
		err := r.value(element, depth)
		if err != nil {
			return err
		}
	}
	return invalidJSON(elements.Err())
}

// replace copies the payload up to the next value, and writes that value by its rule.
func (r *rewriter) replace(by *rule) error {
	token, err := r.json.Raw()
	if err != nil {
		return invalidJSON(err)
	}
	start := cap(r.payload) - cap(token) // the token is a slice of the payload
	r.out = append(r.out, r.payload[r.copied:start]...)
	r.copied = start + len(token)
	r.out, err = appendLeaf(r.out, token, by)
	if len(r.out) > r.limit {
		return logical.ErrTooLarge
	}
	return err
}

func invalidJSON(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("it is not valid JSON: %.120s", err.Error())
}
