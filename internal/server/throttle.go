package server

import (
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

const (
	// A seller may resend resendBurst requests, and then one more in each
	// resendInterval. That is room for any honest retry.
	resendBurst    = 20
	resendInterval = time.Second

	trackedSellers = 10_000
)

// A resendThrottle limits requests that hold only known events. It never limits a new event.
type resendThrottle struct {
	inLedger func(*ledger.Event) bool
	// recent holds events that Kafka has taken, but that the view may not have yet.
	recent   *lru.Cache[scopedID, ledger.Content]
	limiters *lru.Cache[string, *rate.Limiter] // by seller
}

// A scopedID tells apart the events that share an id across locations or origins.
type scopedID struct {
	id ledger.ID
	ledger.Scope
}

func scopedIDOf(e *ledger.Event) scopedID { return scopedID{id: e.ID(e.Key()), Scope: e.Scope()} }

func newResendThrottle(inLedger func(*ledger.Event) bool) *resendThrottle {
	// lru.New fails only for a size below one.
	recent, _ := lru.New[scopedID, ledger.Content](2 * client.MaxEvents)
	limiters, _ := lru.New[string, *rate.Limiter](trackedSellers)
	return &resendThrottle{inLedger: inLedger, recent: recent, limiters: limiters}
}

// allow reports whether a request may go on. One that holds nothing new costs
// each of its sellers a resend, and is refused if none of them had one left.
func (t *resendThrottle) allow(events []ledger.Event) bool {
	sellers := map[string]bool{}
	for i := range events {
		if !t.isKnown(&events[i]) {
			return true
		}
		sellers[events[i].SellerID] = true
	}
	allowed := len(events) == 0
	for seller := range sellers {
		hadResend := t.limiterOf(seller).Allow()
		allowed = allowed || hadResend
	}
	return allowed
}

// remember notes events that Kafka has taken.
func (t *resendThrottle) remember(events []ledger.Event) {
	for i := range events {
		event := &events[i]
		t.recent.ContainsOrAdd(scopedIDOf(event), event.Content())
	}
}

func (t *resendThrottle) isKnown(event *ledger.Event) bool {
	if content, ok := t.recent.Get(scopedIDOf(event)); ok {
		return content == event.Content()
	}
	return t.inLedger(event)
}

func (t *resendThrottle) limiterOf(seller string) *rate.Limiter {
	if limiter, ok := t.limiters.Get(seller); ok {
		return limiter
	}
	limiter := rate.NewLimiter(rate.Every(resendInterval), resendBurst)
	// The seller shares its memory with the rest of its event, which the cache should not keep.
	earlier, raced, _ := t.limiters.PeekOrAdd(strings.Clone(seller), limiter)
	if raced {
		return earlier
	}
	return limiter
}
