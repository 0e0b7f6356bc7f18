package replay

import (
	"context"
	"encoding/binary"
	"hash"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A digest hashes one partition's entries in scope, in their order.
type digest struct {
	hash   hash.Hash
	length [4]byte
	// Several passes do not meet the entries in order. So hashing is put off from the
	// offset at which the keys were first split, and the passes note what to leave out.
	isPutOff   bool
	putOffFrom int64
	strays     offsetSet
}

func (d *digest) putOff(from int64) {
	if !d.isPutOff {
		d.isPutOff, d.putOffFrom, d.strays = true, from, offsetSet{}
	}
}

func (d *digest) addEntry(value []byte) {
	if !d.isPutOff {
		d.write(value)
	}
}

func (d *digest) addStray(offset int64) {
	if d.isPutOff {
		d.strays.add(offset)
	}
}

func (d *digest) write(value []byte) {
	d.hash.Write(binary.BigEndian.AppendUint32(d.length[:0], uint32(len(value))))
	d.hash.Write(value)
}

// finishDigest hashes the entries that were put off.
func (h *history) finishDigest(ctx context.Context) error {
	if !h.digest.isPutOff {
		return nil
	}
	rest := h.span
	rest.From = min(h.digest.putOffFrom, rest.To)
	h.total.Add(rest.To - rest.From)
	var e ledger.Logged
	return h.scanRecords(ctx, "hashing the changelog", rest, func(record *kafka.Record) error {
		if !h.request.hasKey(record.Key) || h.digest.strays.has(record.Offset) {
			return nil
		}
		if err := changelog.Decode(record, &e); err != nil {
			return err
		}
		if h.request.hasEntry(&e) {
			h.digest.write(record.Value)
		}
		return nil
	})
}
