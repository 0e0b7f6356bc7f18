package store

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARowLogFindsEachRowByItsPlace(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	valueSizes := []int{0, 1, 200, 200, 200, PageBytes - 30, PageBytes, 3 * PageBytes}
	var log RowLog
	values := make([]string, 200)
	for n := range values {
		values[n] = strings.Repeat("v", valueSizes[random.IntN(len(valueSizes))])
		log.Add(fmt.Append(nil, n), []byte(values[n]))
	}

	var places []uint32
	for place := range log.From(0) {
		places = append(places, place)
	}
	require.Len(t, places, len(values))
	for n, place := range places {
		key, value := log.At(place)
		require.Equal(t, fmt.Sprint(n), string(key))
		require.Equal(t, values[n], string(value))
	}

	var laterPlaces []uint32
	for place := range log.From(places[77]) {
		laterPlaces = append(laterPlaces, place)
	}
	require.Equal(t, places[77:], laterPlaces)
}

func TestDescendingYieldsTheLastKeyFirst(t *testing.T) {
	var log RowLog
	var want, got []string
	for _, n := range rand.New(rand.NewPCG(2, 2)).Perm(1000) {
		key := fmt.Sprint("a long shared prefix ", n)
		log.Add([]byte(key), []byte(key))
		want = append(want, key)
	}
	slices.Sort(want)
	slices.Reverse(want)
	for row := range log.Descending() {
		require.Equal(t, row.Key, row.Value)
		got = append(got, string(row.Key))
	}
	require.Equal(t, want, got)
}

func TestDescendingByHashKeepsTheOrderOfRowsWithOneKey(t *testing.T) {
	var log RowLog
	log.Add([]byte("aaaa"), []byte("first a"))
	log.Add([]byte("cccc"), []byte("c"))
	log.Add([]byte("aaaa"), []byte("second a"))
	log.Add([]byte("bbbb"), []byte("b"))
	var values []string
	for row := range log.DescendingByHash() {
		values = append(values, string(row.Value))
	}
	require.Equal(t, []string{"c", "b", "first a", "second a"}, values)
}

func TestSortByHighHalfIsAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var numbers []uint64
	for place := range uint64(5000) {
		high := random.Uint32() & 0x83038303 // few enough values for many ties
		numbers = append(numbers, uint64(high)<<32|place)
	}
	want := slices.Sorted(slices.Values(numbers))
	require.Equal(t, want, sortByHighHalf(numbers))
}

func TestAReaderTakesBackWhatWasAppended(t *testing.T) {
	row := AppendNumbers([]byte{7}, math.MinInt64, math.MaxInt64)
	row = AppendText(row, "")
	row = AppendText(row, "é\x00")

	reader := Reader(row)
	require.Equal(t, byte(7), reader.Byte())
	require.Equal(t, int64(math.MinInt64), reader.Number())
	require.Equal(t, int64(math.MaxInt64), reader.Number())
	require.Empty(t, reader.Text())
	require.Equal(t, "é\x00", reader.Text())
	require.Empty(t, reader)
}
