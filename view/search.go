package view

import (
	"context"
	"runtime"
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
// It reads every key, or every key of the seller. It keeps no more of them than the page has.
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
	scans, ctx := errgroup.WithContext(ctx)
	scans.SetLimit(min(runtime.GOMAXPROCS(0), MaxSearchScans))
	for _, p := range c.partitions {
		scans.Go(func() error {
			return p.query(func(store *history.Store) error { return s.scan(ctx, store) })
		})
	}
	if err := scans.Wait(); err != nil {
		return nil, "", err
	}
	page := newPage[ledger.Stock](q.Paging)
	for _, m := range s.best {
		page.add(m.level.Stock(ledger.SplitKey(m.key)), string(m.rank)+m.key)
	}
	return page.result(nil)
}

// MaxSearchScans is how many partitions one search reads at a time.
const MaxSearchScans = 4

// A match is a key that a search has found. It is also a position in the results.
type match struct {
	rank  rank
	key   string
	level ledger.Level
}

func (m match) compare(other match) int {
	if m.rank != other.rank {
		return int(m.rank) - int(other.rank)
	}
	return strings.Compare(m.key, other.key)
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

// scan offers the matches of one store, until no later key of it can be on the page.
func (s *search) scan(ctx context.Context, store *history.Store) error {
	matcher := newMatcher(s.partText, s.wholeText)
	firstKey := s.prefix
	if s.start.rank == partMatch {
		firstKey = s.start.key
	}
	// Keys come in order, so once one has found no room, nor will a later one of that rank.
	fullFrom := noMatch
	return store.ScanLevels(ctx, firstKey, func(key []byte, level ledger.Level) bool {
		if len(key) < len(s.prefix) || string(key[:len(s.prefix)]) != s.prefix {
			return false
		}
		rank := matcher.rankOf(key)
		if rank >= fullFrom {
			return true
		}
		found := match{rank: rank, key: string(key), level: level}
		if found.compare(s.start) >= 0 && !s.offer(found) {
			fullFrom = rank
		}
		return fullFrom > s.start.rank
	})
}

// offer reports whether a match is among the best so far.
func (s *search) offer(m match) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, _ := slices.BinarySearchFunc(s.best, m, match.compare)
	if at == s.room {
		return false
	}
	s.best = slices.Insert(s.best[:min(len(s.best), s.room-1)], at, m)
	return true
}
