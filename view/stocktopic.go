package view

import (
	"context"
	"errors"
	"fmt"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func unreadable(key string) error {
	return fmt.Errorf("%w: %q; follow docs/runbook.md#drift", ErrUnreadable, key)
}

// applyStock takes in records of the stock topic, where no value is a deletion.
func (p *partition) applyStock(s *history.Store, chunk kafka.Chunk) error {
	for _, r := range chunk.Records {
		key := string(r.Key)
		if !p.owns(key) {
			p.view.warnOfUnreadable(r, errors.New("its key is not one of this partition's ledger keys"))
			continue
		}
		var level ledger.Level
		if r.Value != nil {
			stock, err := codec.DecodeStock(r.Value)
			level = stock.Level()
			if err != nil {
				p.view.warnOfUnreadable(r, err)
				// Compaction will drop the key's earlier records, so their stock is not kept either.
				level = ledger.Level{Seq: gokaio.UnreadableSeq}
			}
		}
		if err := s.SetLevel(key, level, r.Offset); err != nil {
			return err
		}
	}
	s.Advance(chunk.Next)
	return nil
}

func (p *partition) owns(key string) bool {
	sellerID, sku := ledger.SplitKey(key)
	return codec.ValidText(sellerID) && codec.ValidText(sku) && p.copies.owner(key) == p
}

// passDeletedHead moves a copy of the stock topic up to its start, which compaction may move.
func (p *partition) passDeletedHead(ctx context.Context, s *history.Store) error {
	if !p.view.config.StockOnly {
		return nil
	}
	start, err := p.copies.flow().Client.Offset(ctx, p.copies.stock.name, p.number, kafka.Start)
	if err == nil {
		s.Advance(start)
	}
	return err
}
