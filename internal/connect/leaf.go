package connect

import (
	"encoding/base64"
	"errors"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/internal/logical"
)

var (
	errNotBase64          = errors.New("its schema says that it is a decimal or bytes, and it is not base64")
	errNotInteger         = errors.New("its schema says that it is a date or a time, and it is not an integer")
	errNotVariableDecimal = errors.New("its schema says that it is a decimal, and it is not a scale and a value")
)

// usualDecimalBytes is room on the stack for 38 digits.
const usualDecimalBytes = 18

// appendLeaf appends a valid JSON token as the bytes or the logical type that it stands for.
func appendLeaf(dst []byte, token jx.Raw, by *rule) ([]byte, error) {
	switch by.shape {
	case temporalShape:
		count, err := strconv.ParseInt(string(token), 10, 64)
		if err != nil {
			return dst, errNotInteger
		}
		return by.meaning.AppendInteger(dst, count), nil
	case variableDecimalShape:
		return appendVariableDecimal(dst, token)
	}
	if token.Type() == jx.Number { // decimal.format=NUMERIC, which has the scale applied
		return logical.AppendDecimalNumber(dst, token), nil
	}
	return appendBase64(dst, token, by.meaning)
}

func appendBase64(dst []byte, token jx.Raw, meaning logical.Type) ([]byte, error) {
	j := jx.GetDecoder()
	defer jx.PutDecoder(j)
	j.ResetBytes(token)
	text, err := j.StrBytes()
	if err != nil {
		return dst, errNotBase64
	}
	value, err := base64.StdEncoding.AppendDecode(make([]byte, 0, usualDecimalBytes), text)
	if err != nil {
		return dst, errNotBase64
	}
	if meaning.Kind == logical.Decimal {
		return logical.AppendDecimal(dst, value, meaning.Scale), nil
	}
	return logical.AppendBytes(dst, value), nil
}

// appendVariableDecimal reads Debezium's {"scale":3,"value":"D6A="}.
func appendVariableDecimal(dst []byte, token jx.Raw) ([]byte, error) {
	j := jx.GetDecoder()
	defer jx.PutDecoder(j)
	j.ResetBytes(token)
	var scale, value jx.Raw
	err := j.ObjBytes(func(j *jx.Decoder, name []byte) error {
		j.Next() // passes over white space
		member, err := j.Raw()
		switch string(name) {
		case "scale":
			scale = member
		case "value":
			value = member
		}
		return err
	})
	if err != nil || value == nil {
		return dst, errNotVariableDecimal
	}
	places, err := strconv.Atoi(string(scale))
	if err != nil {
		return dst, errNotVariableDecimal
	}
	return appendBase64(dst, value, logical.Type{Kind: logical.Decimal, Scale: places})
}
