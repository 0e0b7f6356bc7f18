package replay

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A history is the replay of one changelog partition.
//
// Its copies are read first, once they have had the chance to reach the fixed
// end. The changelog is then read past everything that they can have seen, so a
// copy that leads is checked against the very entry that it claims to be at.
type history struct {
	*run
	found *findings
	span  kafka.Span // up to the fixed end
	keys  map[string]*keyState
	ids   *spillWriter

	digest           hash.Hash
	length           [4]byte
	entries, applied int64
}

// A keyState is all that is known of one key.
type keyState struct {
	sum ledger.Sum
	seq int64
	// checked is the key at the fixed end, and recorded its entry's quantity.
	checked  Row
	recorded int64
	// wrong is the latest entry, since the last correction, whose quantity is not the sum.
	wrong     *Change
	corrected int64
	selected  bool
	// copies holds the stock topic's row and then each view's.
	copies []copyState
}

type copyState struct {
	// row has seq zero if the copy lacks the key, and -1 if it cannot be read.
	row Row
	// want is the sum after the entry with the row's seq, if that was found.
	want  int64
	found bool
}

func (h *history) key(key []byte) *keyState {
	k := h.keys[string(key)]
	if k == nil {
		k = &keyState{copies: make([]copyState, 1+len(h.views))}
		h.keys[string(key)] = k
	}
	return k
}

func (r *run) checkPartition(ctx context.Context, found *findings, span kafka.Span, stockStart int64, ids *spill) ([]byte, error) {
	h := &history{run: r, found: found, span: span, keys: map[string]*keyState{}, ids: ids.writer(), digest: sha256.New()}
	if span.From > 0 {
		h.fail(CheckLogStart, nil, span.From, fmt.Sprintf("the first %d offsets have been deleted", span.From))
	}
	// Reading the last offset waits out any transaction that the end cuts through.
	last := span
	last.From = max(span.From, span.To-1)
	if err := r.flow.Client.Scan(ctx, last, func(kafka.Chunk) error { return nil }); err != nil {
		return nil, err
	}
	if err := h.readStockTopic(ctx, stockStart); err != nil {
		return nil, err
	}
	if err := h.readViews(ctx); err != nil {
		return nil, err
	}
	further := span
	var err error
	if further.To, err = r.flow.Client.Offset(ctx, span.Topic, span.Partition, kafka.End); err != nil {
		return nil, err
	}
	var entry ledger.Entry
	err = r.scan(ctx, "reading the changelog", further, func(chunk kafka.Chunk) error {
		for _, record := range chunk.Records {
			if r.request.hasKey(record.Key) {
				h.fold(record, &entry)
			}
		}
		return h.ids.err()
	})
	if err != nil {
		return nil, err
	}
	found.read(span)
	h.compare()
	return h.digest.Sum(nil), h.ids.flush()
}

func (h *history) fail(check string, key []byte, offset int64, detail string) {
	h.found.fail(check, Fault{string(key), h.span.Topic, h.span.Partition, offset, detail})
}

func (h *history) fold(record *kafka.Record, e *ledger.Entry) {
	key, inside := record.Key, record.Offset < h.span.To
	if err := codec.DecodeEntry(record.Value, e); err != nil {
		h.fail(CheckDecode, key, record.Offset, err.Error())
		return
	}
	if string(ledger.AppendKey(make([]byte, 0, 96), e.SellerID, e.SKU)) != string(key) {
		h.fail(CheckDecode, key, record.Offset, fmt.Sprintf("the entry is for %.300q, which is not its record's key", e.Key()))
		return
	}
	k := h.key(key)
	if k.seq == 0 {
		if owner := ledger.Owner(key, h.flow.Partitions); owner != h.span.Partition {
			h.fail(CheckPartition, key, record.Offset, fmt.Sprintf("the key belongs on partition %d", owner))
		}
	}
	if e.Seq != k.seq+1 {
		h.fail(CheckSeq, key, record.Offset, fmt.Sprintf("seq %d comes where %d should", e.Seq, k.seq+1))
	}
	k.sum.Add(e.Kind, e.DeltaQuantity)
	sum, _ := k.sum.Value()
	if k.seq = e.Seq; e.Kind == ledger.Correction {
		k.wrong, k.corrected = nil, e.Seq
	}
	for i := range k.copies {
		if c := &k.copies[i]; c.row.Seq == e.Seq {
			c.want, c.found = sum, true
		}
	}
	if !inside {
		return
	}
	if k.checked, k.recorded = (Row{sum, e.Seq}), e.Quantity; e.Quantity != sum {
		k.wrong = &Change{Problem: "wrong", Before: &Row{e.Quantity, e.Seq}, After: &Row{sum, e.Seq}}
	}
	if e.Kind != ledger.Correction {
		h.ids.addEntry(record, e)
	}
	if h.request.hasTime(e.EventTime) && h.request.hasOffset(record.Offset) {
		k.selected = true
		if h.entries++; e.Kind == ledger.Applied {
			h.applied++
		}
		h.digest.Write(binary.BigEndian.AppendUint32(h.length[:0], uint32(len(record.Value))))
		h.digest.Write(record.Value)
	}
}

// compare reports the drift of every selected key, and what would repair it.
func (h *history) compare() {
	var keys int64
	var repairs []intake.Command
	stale := make([]bool, len(h.views))
	for key, k := range h.keys {
		// A key with no history has no time or offset for a scope to select it by.
		if !k.selected && (k.checked.Seq > 0 || !h.request.wholeHistory()) {
			continue
		}
		if k.selected {
			keys++
		}
		report := func(copyName string, change *Change) bool {
			if change != nil {
				change.Copy, change.Partition = copyName, h.span.Partition
				change.SellerID, change.SKU = ledger.SplitKey(key[:min(len(key), 1024)])
				h.found.drift(*change)
			}
			return change != nil
		}
		inTable, inTopic := report(CopyTable, k.wrong), report(CopyStockTopic, k.drift(k.copies[0]))
		if inTable || inTopic {
			repairs = append(repairs, intake.Command{Partition: h.span.Partition, Key: key, Repair: ledger.Repair{
				V: ledger.Version, ReplayID: h.id, Seq: k.checked.Seq, Sum: k.checked.Quantity, Recorded: k.recorded,
			}})
		}
		for i, url := range h.request.Views {
			stale[i] = report(viewCopy(url), k.drift(k.copies[1+i])) || stale[i]
		}
	}
	f := h.found
	f.update(func() {
		f.counts.KeysChecked += keys
		f.counts.EventsRead += h.entries
		f.counts.Accepted += h.applied
		f.repairs = append(f.repairs, repairs...)
		for i := range stale {
			if stale[i] {
				f.stale[i][h.span.Partition] = true
			}
		}
	})
}

func (k *keyState) drift(c copyState) *Change {
	var after *Row
	if k.checked.Seq > 0 {
		after = &k.checked
	}
	switch {
	case c.row.Seq < 0:
		return &Change{Problem: "unreadable", After: after}
	case c.row.Seq == 0 && after == nil:
		return nil
	case c.row.Seq == 0:
		return &Change{Problem: "missing", After: after}
	case !c.found:
		return &Change{Problem: "phantom", Before: new(c.row), After: after}
	case c.row.Seq < k.checked.Seq:
		return &Change{Problem: "behind", Before: new(c.row), After: after}
	case c.row.Quantity != c.want && c.row.Seq >= k.corrected:
		return &Change{Problem: "wrong", Before: new(c.row), After: &Row{c.want, c.row.Seq}}
	}
	return nil
}
