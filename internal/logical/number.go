package logical

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"
)

// These keep every decimal cheap to write, and are far beyond any quantity or id.
const (
	maxDecimalBytes = 64
	maxScale        = 128
)

const tooManyDigits = "a decimal with too many digits"

// AppendDecimal appends unscaled × 10^-scale as an exact number, with no exponent.
// The unscaled value is a big-endian integer in two's complement.
func AppendDecimal(dst, unscaled []byte, scale int) []byte {
	unscaled = trimSignExtension(unscaled)
	switch {
	case len(unscaled) == 0:
		return appendUnreadable(dst, "a decimal with no digits")
	case len(unscaled) > maxDecimalBytes || scale > maxScale || scale < -maxScale:
		return appendUnreadable(dst, tooManyDigits)
	}
	var buffer [len("-9223372036854775808")]byte
	digits := appendInteger(buffer[:0], unscaled)
	if digits[0] == '-' {
		dst = append(dst, '-')
		digits = digits[1:]
	}
	return appendScaled(dst, digits, scale)
}

// AppendDecimalNumber appends a decimal that is a valid JSON number already. An exponent is
// written out, so that Java's 1.2E+3 is the same id as the 1200 of any other form.
func AppendDecimalNumber(dst, number []byte) []byte {
	e := bytes.IndexAny(number, "eE")
	if e < 0 {
		return append(dst, number...)
	}
	exponent, err := strconv.ParseInt(string(number[e+1:]), 10, 16)
	mantissa, negative := bytes.CutPrefix(number[:e], []byte("-"))
	whole, fraction, _ := bytes.Cut(mantissa, []byte("."))
	scale := len(fraction) - int(exponent)
	if err != nil || scale > maxScale || scale < -maxScale {
		return appendUnreadable(dst, tooManyDigits)
	}
	digits := bytes.TrimLeft(slices.Concat(whole, fraction), "0")
	if len(digits) == 0 {
		return appendScaled(dst, []byte("0"), scale)
	}
	if negative {
		dst = append(dst, '-')
	}
	return appendScaled(dst, digits, scale)
}

// trimSignExtension drops the leading bytes that only repeat the sign.
func trimSignExtension(integer []byte) []byte {
	for len(integer) > 1 && int8(integer[0]) == int8(integer[1])>>7 {
		integer = integer[1:]
	}
	return integer
}

// appendInteger appends the digits of an integer in two's complement.
func appendInteger(dst, integer []byte) []byte {
	if len(integer) <= 8 {
		n := int64(int8(integer[0]))
		for _, b := range integer[1:] {
			n = n<<8 | int64(b)
		}
		return strconv.AppendInt(dst, n, 10)
	}
	n := new(big.Int).SetBytes(integer)
	if int8(integer[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(integer))))
	}
	return n.Append(dst, 10)
}

func appendScaled(dst, digits []byte, scale int) []byte {
	whole := len(digits) - scale
	switch {
	case scale <= 0 && digits[0] == '0':
		return append(dst, '0')
	case scale <= 0:
		return appendZeros(append(dst, digits...), -scale)
	case whole <= 0:
		dst = appendZeros(append(dst, "0."...), -whole)
		return append(dst, digits...)
	}
	dst = append(dst, digits[:whole]...)
	dst = append(dst, '.')
	return append(dst, digits[whole:]...)
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}

// AppendFloat appends the shortest number that reads back as a float of 32 or 64 bits.
// NaN, the infinities and a float so large that its units may have been rounded are unreadable.
func AppendFloat(dst []byte, value float64, bits int) []byte {
	firstRounded := float64(1 << 53)
	if bits == 32 {
		firstRounded = 1 << 24
	}
	size := math.Abs(value)
	switch {
	case math.IsNaN(value) || size >= firstRounded:
		return appendUnreadable(dst, "the inexact float "+strconv.FormatFloat(value, 'g', -1, bits))
	case size == 0: // also the negative zero
		return append(dst, '0')
	case size < 1e-9: // it would have up to 323 zeros
		return strconv.AppendFloat(dst, value, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, value, 'f', -1, bits)
}
