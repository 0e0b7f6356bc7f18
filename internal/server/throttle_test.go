package server

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func TestOnlyRequestsWithNothingNewAreThrottled(t *testing.T) {
	// The clock stands still in here, so no resend is given back.
	synctest.Test(t, func(t *testing.T) {
		posted := ledger.Event{EventID: "posted", SellerID: "acme", SKU: "MUG", DeltaQuantity: 1}
		inLedger := ledger.Event{EventID: "old", SellerID: "acme", SKU: "MUG"}
		otherSeller := ledger.Event{EventID: "old", SellerID: "other", SKU: "MUG"}
		unseen := ledger.Event{EventID: "new", SellerID: "acme", SKU: "MUG"}
		elsewhere := posted
		elsewhere.LocationID = "LHR"
		conflict := posted
		conflict.DeltaQuantity = 2

		throttle := newResendThrottle(func(e *ledger.Event) bool { return e.EventID == "old" })
		allow := func(events ...ledger.Event) bool { return throttle.allow(events) }
		throttle.remember([]ledger.Event{posted})
		for range resendBurst {
			require.True(t, allow(posted))
		}

		assert.False(t, allow(posted))
		assert.False(t, allow(inLedger))
		assert.True(t, allow(posted, unseen))
		assert.True(t, allow(elsewhere), "another location makes another event")
		assert.True(t, allow(conflict), "other content under a known id is new")
		assert.True(t, allow(posted, otherSeller), "one of its sellers has resends left")
		assert.True(t, allow(), "an empty request has no seller to limit")
	})
}
