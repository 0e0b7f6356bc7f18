package view

import (
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// A SearchQuery selects the stock records whose SKU contains a text, ignoring case.
type SearchQuery struct {
	Text string
	// SellerID, if set, is the only seller whose SKUs are searched.
	SellerID string
	Paging
}

// Search returns a page of the stock records that match, and the cursor of the next page.
// Those whose whole SKU, or whole "sellerId:sku", is the text come first. Both they and
// the rest are in the order of their ledger keys.
//
// It may read every key, but keeps no more of them than the page has.
func (v *View) Search(ctx context.Context, q SearchQuery) ([]ledger.Stock, string, error) {
	if v.config.StockOnly {
		return nil, "", ErrStockOnly
	}
	c, err := v.readable()
	if err != nil {
		return nil, "", err
	}
	s := &search{
		partText:  v.canonicalPart(q.Text),
		wholeText: v.Canonical(q.Text),
		prefix:    v.keyPrefix(StockQuery{SellerID: q.SellerID}),
		room:      q.limit() + 1,
	}
	s.start, err = searchStart(q.Paging, s.prefix)
	if err != nil {
		return nil, "", err
	}
	if err := s.scanAll(ctx, c.partitions); err != nil {
		return nil, "", err
	}
	page := newPage[ledger.Stock](q.Paging)
	for _, m := range s.best {
		level, err := m.partition.Level(m.key)
		if err != nil {
			return nil, "", err
		}
		if level.Seq > 0 { // a Reset may have removed a key that had drifted
			page.add(level.Stock(ledger.SplitKey(m.key)), string(m.rank)+m.key)
		}
	}
	return page.result(nil)
}

// A match is a key that a search has found. It is also a position in the results.
type match struct {
	rank      rank
	key       string
	partition *partition
}

func (m match) compare(other match) int {
	if m.rank != other.rank {
		return int(m.rank) - int(other.rank)
	}
	return strings.Compare(m.key, other.key)
}

// isAtOrBefore compares with a key that has not been copied into a match.
func (m match) isAtOrBefore(r rank, key []byte) bool {
	return m.rank < r || m.rank == r && m.key <= string(key)
}

// searchStart returns the position at which a page starts.
func searchStart(paging Paging, prefix string) (match, error) {
	if paging.Cursor == "" {
		return match{rank: wholeMatch, key: prefix}, nil
	}
	position, err := paging.position()
	if err != nil || position == "" {
		return match{}, ErrCursor
	}
	start := match{rank: rank(position[0]), key: position[1:]}
	if start.rank != wholeMatch && start.rank != partMatch || !strings.HasPrefix(start.key, prefix) {
		return match{}, ErrCursor
	}
	return start, nil
}

// A search collects one page from the scans of all partitions.
type search struct {
	partText, wholeText string
	// prefix is the start of every key that is searched.
	prefix string
	start  match
	// room is for a page, and for the start of the next.
	room int

	mu sync.Mutex
	// best is the first matches so far, in order.
	best []match
}

// maxScansAtOnce bounds the memory and the cores that one search takes.
const maxScansAtOnce = 4

func (s *search) scanAll(ctx context.Context, partitions []*partition) error {
	scans, ctx := errgroup.WithContext(ctx)
	scans.SetLimit(maxScansAtOnce)
	for _, p := range partitions {
		scans.Go(func() error {
			return p.query(func(store *history.Store) error { return store.ScanKeys(ctx, s.scanOf(p)) })
		})
	}
	return scans.Wait()
}

// scanOf returns the scan that offers one partition's matches.
func (s *search) scanOf(p *partition) history.KeyScan {
	scan := history.KeyScan{Prefix: s.prefix}
	if s.start.rank == partMatch { // otherwise the page may go on to part matches, which start at the first key
		scan.Start = s.start.key
	}
	matcher := newMatcher(s.partText, s.wholeText)
	// tooLate is the earliest match that has found no room. It spares later ones a copy and the lock.
	tooLate := match{rank: noMatch}
	scan.Visit = func(key []byte) (wantsLater bool) {
		rank := matcher.rankOf(key)
		isTooLate := tooLate.isAtOrBefore(rank, key)
		if !isTooLate && s.start.isAtOrBefore(rank, key) {
			found := match{rank: rank, key: string(key), partition: p}
			if !s.offer(found) {
				tooLate = found
			}
		}
		return !tooLate.isAtOrBefore(s.start.rank, key)
	}
	return scan
}

// offer reports whether a match is among the best so far.
func (s *search) offer(m match) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, isKnown := slices.BinarySearchFunc(s.best, m, match.compare)
	if !isKnown && at < s.room {
		s.best = slices.Insert(s.best[:min(len(s.best), s.room-1)], at, m)
	}
	return at < s.room
}
