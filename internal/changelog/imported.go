package changelog

import (
	"bytes"
	"strconv"

	"github.com/stockledger/stockledger/internal/kafka"
)

// importedHeader is on every record that an import has copied from an earlier flow. On an entry
// or an order's record, its value is a Birth.
const importedHeader = "stockledger-imported"

// A Birth says where an imported entry or order's record was first written. It lets a ledger be read
// in its first order whatever its partitions are now, which is the order that a checkpoint has signed.
type Birth struct {
	// Generation counts the ledger's flows from 1, and Partition is that flow's.
	Generation int
	Partition  int32
	// Number counts all the entries and orders' records of the import from 1.
	Number int64
}

// Append appends the Birth as GENERATION:PARTITION:NUMBER.
func (b Birth) Append(dst []byte) []byte {
	dst = append(strconv.AppendInt(dst, int64(b.Generation), 10), ':')
	dst = append(strconv.AppendInt(dst, int64(b.Partition), 10), ':')
	return strconv.AppendInt(dst, b.Number, 10)
}

// ImportedHeader returns the header of an imported record. The birth is empty for evidence and rejections.
func ImportedHeader(birth []byte) kafka.Header {
	return kafka.Header{Key: importedHeader, Value: birth}
}

// IsImported reports whether a record says that an import wrote it. Its offsets and sources are then an earlier flow's.
func IsImported(r *kafka.Record) bool {
	return len(r.Headers) > 0 && r.Headers[0].Key == importedHeader
}

// BirthOf returns the zero Birth for a record that has none.
func BirthOf(r *kafka.Record) Birth {
	if !IsImported(r) {
		return Birth{}
	}
	first, rest, _ := bytes.Cut(r.Headers[0].Value, []byte(":"))
	second, third, _ := bytes.Cut(rest, []byte(":"))
	generation, errGeneration := strconv.ParseUint(string(first), 10, 15)
	partition, errPartition := strconv.ParseUint(string(second), 10, 31)
	number, errNumber := strconv.ParseUint(string(third), 10, 63)
	if errGeneration != nil || errPartition != nil || errNumber != nil {
		return Birth{}
	}
	return Birth{Generation: int(generation), Partition: int32(partition), Number: int64(number)}
}
