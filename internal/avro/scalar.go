package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/stockledger/stockledger/internal/logical"
)

const uuidBytes = 16

var errBigDecimal = errors.New("a big-decimal goes on after its scale")

// otherScalar reads the types that an event seldom has.
func (w *walker) otherScalar(p *plan) error {
	switch p.kind {
	case booleanKind:
		return w.boolean()
	case floatKind:
		return w.float()
	case doubleKind:
		return w.double()
	case bytesKind, fixedKind:
		return w.bytes(p)
	case enumKind:
		return w.enum(p)
	case bigDecimalKind:
		return w.bigDecimal()
	case variableDecimalKind:
		return w.variableDecimal()
	}
	w.out = append(w.out, "null"...)
	return nil
}

func (w *walker) text() error {
	text, err := w.in.bytes()
	if err != nil {
		return err
	}
	w.out = logical.AppendString(w.out, text)
	return nil
}

func (w *walker) integer(p *plan) error {
	read := w.in.long
	if p.kind == intKind {
		read = w.in.int
	}
	n, err := read()
	if err != nil {
		return err
	}
	w.out = p.meaning.AppendInteger(w.out, n)
	return nil
}

func (w *walker) boolean() error {
	value, err := w.in.fixed(1)
	if err != nil {
		return err
	}
	if value[0] > 1 {
		return fmt.Errorf("%d is not a boolean", value[0])
	}
	w.out = strconv.AppendBool(w.out, value[0] == 1)
	return nil
}

func (w *walker) float() error {
	value, err := w.in.fixed(4)
	if err != nil {
		return err
	}
	number := math.Float32frombits(binary.LittleEndian.Uint32(value))
	w.out = logical.AppendFloat(w.out, float64(number), 32)
	return nil
}

func (w *walker) double() error {
	value, err := w.in.fixed(8)
	if err != nil {
		return err
	}
	number := math.Float64frombits(binary.LittleEndian.Uint64(value))
	w.out = logical.AppendFloat(w.out, number, 64)
	return nil
}

func (w *walker) bytes(p *plan) error {
	var value []byte
	var err error
	if p.kind == fixedKind {
		value, err = w.in.fixed(p.size)
	} else {
		value, err = w.in.bytes()
	}
	if err != nil {
		return err
	}
	switch p.meaning.Kind {
	case logical.Decimal:
		w.out = logical.AppendDecimal(w.out, value, p.meaning.Scale)
	case logical.UUID:
		w.out = logical.AppendUUID(w.out, [uuidBytes]byte(value))
	default:
		w.out = logical.AppendBytes(w.out, value)
	}
	return nil
}

func (w *walker) enum(p *plan) error {
	chosen, err := w.in.index(len(p.symbols), "enum symbol")
	if err != nil {
		return err
	}
	w.out = append(w.out, p.symbols[chosen]...)
	return nil
}

func (w *walker) bigDecimal() error {
	value, err := w.in.bytes()
	if err != nil {
		return err
	}
	inner := reader{data: value}
	unscaled, err := inner.bytes()
	if err != nil {
		return err
	}
	scale, err := inner.int()
	if err != nil {
		return err
	}
	if inner.left() > 0 {
		return errBigDecimal
	}
	w.out = logical.AppendDecimal(w.out, unscaled, int(scale))
	return nil
}

func (w *walker) variableDecimal() error {
	scale, err := w.in.int()
	if err != nil {
		return err
	}
	unscaled, err := w.in.bytes()
	if err != nil {
		return err
	}
	w.out = logical.AppendDecimal(w.out, unscaled, int(scale))
	return nil
}
