package logical

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const unreadable = `{"unreadable":`

func TestDecimalsAreExact(t *testing.T) {
	for _, test := range []struct {
		unscaled string
		scale    int
		want     string
	}{
		{"\xf7\xdd\xf8", 3, "-533.000"},
		{"\x0f\xa0", 3, "4.000"},
		{"\x00", 0, "0"},
		{"\x00", 2, "0.00"},
		{"\x00", -2, "0"},
		{"\xff", 3, "-0.001"},
		{"\x7b", 3, "0.123"},
		{"\x0c", -2, "1200"},
		{"\x00\x80", 0, "128"},
		{"\xff\x7f", 0, "-129"},
		{"\x80\x00\x00\x00\x00\x00\x00\x00", 0, "-9223372036854775808"},
		{"\x00\x80\x00\x00\x00\x00\x00\x00\x00", 1, "922337203685477580.8"},
		{"\xff\x00\x00\x00\x00\x00\x00\x00\x00", 0, "-18446744073709551616"},
		{strings.Repeat("\xff", 1000) + "\xfe", 0, "-2"},
	} {
		assert.Equal(t, test.want, string(AppendDecimal(nil, []byte(test.unscaled), test.scale)))
	}
}

func TestFloatsAreShortest(t *testing.T) {
	assert.Equal(t, "0.1", string(AppendFloat(nil, float64(float32(0.1)), 32)))
	assert.Equal(t, "16777215", string(AppendFloat(nil, 1<<24-1, 32)))
	assert.Equal(t, "-9007199254740991", string(AppendFloat(nil, 1-1<<53, 64)))
	assert.Equal(t, "0", string(AppendFloat(nil, math.Copysign(0, -1), 64)))
	assert.Equal(t, "1e-300", string(AppendFloat(nil, 1e-300, 64)))
}

func TestIntegersAreWrittenAsTheTimesThatTheyCount(t *testing.T) {
	for _, test := range []struct {
		meaning Type
		count   int64
		want    string
	}{
		{Type{}, -4, "-4"},
		{Type{Kind: Date}, 20516, `"2026-03-04"`},
		{Type{Kind: Date}, -719162, `"0001-01-01"`},
		{Type{Kind: Date}, 2932896, `"9999-12-31"`},
		{Type{Kind: TimeOfDay, Unit: time.Millisecond}, 68472500, `"19:01:12.5"`},
		{Type{Kind: TimeOfDay, Unit: time.Nanosecond}, 0, `"00:00:00"`},
		{Type{Kind: Instant, Unit: time.Millisecond}, 1772615700000, `"2026-03-04T09:15:00Z"`},
		{Type{Kind: Instant, Unit: time.Microsecond}, -1, `"1969-12-31T23:59:59.999999Z"`},
		{Type{Kind: Instant, Unit: time.Nanosecond}, math.MinInt64, `"1677-09-21T00:12:43.145224192Z"`},
		{Type{Kind: LocalTimestamp, Unit: time.Microsecond}, 1772615700000010, `"2026-03-04T09:15:00.00001"`},
	} {
		assert.Equal(t, test.want, string(test.meaning.AppendInteger(nil, test.count)))
	}
}

func TestInstantsAreWrittenAsTheStandardLibraryWritesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		seconds := firstSecond + random.Int64N(lastSecond-firstSecond+1)
		nanos := random.Int64N(1e9) >> random.IntN(32)
		want := time.Unix(seconds, nanos).UTC().Format(`"` + time.RFC3339Nano + `"`)
		require.Equal(t, want, string(AppendInstant(nil, seconds, nanos)))
	}
}

func BenchmarkInstant(b *testing.B) {
	var out []byte
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			out = AppendInstant(out[:0], 1772615700, 123e6)
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			out = time.Unix(1772615700, 123e6).UTC().AppendFormat(out[:0], time.RFC3339Nano)
		}
	})
}

func TestAValueWithNoExactJSONPassesForNoNumberTimeOrID(t *testing.T) {
	for name, written := range map[string][]byte{
		"empty decimal":       AppendDecimal(nil, nil, 0),
		"long decimal":        AppendDecimal(nil, []byte(strings.Repeat("\x01", maxDecimalBytes+1)), 0),
		"large scale":         AppendDecimal(nil, []byte{1}, maxScale+1),
		"negative scale":      AppendDecimal(nil, []byte{1}, -maxScale-1),
		"NaN":                 AppendFloat(nil, math.NaN(), 64),
		"infinity":            AppendFloat(nil, math.Inf(-1), 64),
		"rounded double":      AppendFloat(nil, 1<<53, 64),
		"rounded float":       AppendFloat(nil, -1<<24, 32),
		"date that wraps":     AppendDate(nil, 1<<57+20516),
		"year 0":              AppendDate(nil, -719163),
		"year 10000":          AppendInstant(nil, lastSecond+1, 0),
		"earliest time":       AppendLocalTimestamp(nil, math.MinInt64, 0),
		"nanos of a second":   AppendInstant(nil, 1772615700, 1e9),
		"negative nanos":      AppendInstant(nil, 1772615700, -1),
		"time of a later day": AppendTimeOfDay(nil, secondsPerDay, 0),
		"negative time":       AppendTimeOfDay(nil, -1, 0),
	} {
		assert.True(t, strings.HasPrefix(string(written), unreadable), "%s: %s", name, written)
		assert.True(t, json.Valid(written), name)
	}
}

func TestTextAndBytes(t *testing.T) {
	assert.Equal(t, `"a\"b\\c\u000aé"`, string(AppendString(nil, "a\"b\\c\né")))
	assert.Equal(t, "\"\xff\\u0000\"", string(AppendString(nil, []byte{0xff, 0})), "text is never mended")
	assert.Equal(t, `{"bytes":"9934"}`, string(AppendBytes(nil, []byte{0xf7, 0xdd, 0xf8})))
	id := [16]byte{0xab, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	assert.Equal(t, `"ab010203-0405-0607-0809-0a0b0c0d0e0f"`, string(AppendUUID(nil, id)))
}

func TestUsualValuesAllocateNothing(t *testing.T) {
	buffer := make([]byte, 0, 1024)
	allocations := testing.AllocsPerRun(10, func() {
		dst := AppendDecimal(buffer, []byte{0xf7, 0xdd, 0xf8}, 3)
		dst = AppendFloat(dst, 1.5, 64)
		dst = AppendDate(dst, 20516)
		dst = AppendTimeOfDay(dst, 60, 5)
		dst = AppendInstant(dst, 1772615700, 5)
		dst = AppendLocalTimestamp(dst, 1772615700, 5)
		dst = AppendUUID(dst, [16]byte{})
		dst = AppendBytes(dst, []byte{1})
		AppendString(dst, "a\nb")
	})
	assert.Zero(t, allocations)
}

func FuzzDecimal(f *testing.F) {
	f.Add([]byte{0xf7, 0xdd, 0xf8}, int8(3))
	f.Add([]byte("\x80 more than eight bytes"), int8(-7))
	f.Fuzz(func(t *testing.T, unscaled []byte, scale int8) {
		if len(unscaled) == 0 || len(unscaled) > maxDecimalBytes {
			t.Skip()
		}
		want := big.NewInt(int64(int8(unscaled[0])))
		for _, b := range unscaled[1:] {
			want.Lsh(want, 8).Add(want, big.NewInt(int64(b)))
		}
		written := AppendDecimal(nil, unscaled, int(scale))
		require.True(t, json.Valid(written), "%s", written)
		got, ok := new(big.Rat).SetString(string(written) + "e" + big.NewInt(int64(scale)).String())
		require.True(t, ok)
		require.Equal(t, want.String(), got.RatString())
	})
}
