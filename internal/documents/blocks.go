package documents

import (
	"bytes"

	"github.com/stockledger/stockledger/internal/store"
)

// putBlocks writes the values of one partition's documents, and completes their addresses.
func putBlocks(w *store.Write, documents []newDocument) {
	var page store.Page
	var packed, stored []byte
	var block record
	for i := range documents {
		d := &documents[i]
		if len(page) == 0 {
			block = d.address.record
		}
		d.address.block = block
		stored = store.AppendRecord(stored[:0], d.Record)
		page = page.Add(d.address.record[:], stored)
		if len(page) >= fullPageBytes || i == len(documents)-1 {
			packed = pack(packed, page)
			w.Put(blockRow, block[:], packed)
			page = page[:0]
		}
	}
}

// A blockReader reads values. It keeps the last block, since neighbours in a list often share one.
type blockReader struct {
	store *Store
	block record
	page  store.Page
}

// valueAt returns nil for a document that has just expired.
func (b *blockReader) valueAt(at address) ([]byte, error) {
	if b.page == nil || b.block != at.block {
		packed, err := b.store.db.GetOnce(store.RowKey(blockRow, at.block[:]))
		if packed == nil {
			return nil, err
		}
		b.block = at.block
		b.page, err = b.store.unpack(b.page, packed)
		if err != nil {
			return nil, err
		}
	}
	for key, stored := range b.page.All() {
		if record(key) == at.record {
			return bytes.Clone(new(store.Reader(stored)).Record().Value), nil
		}
	}
	return nil, nil
}
