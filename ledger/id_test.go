package ledger_test

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func contentOf(event ledger.Event) ledger.Content { return event.Content() }

// Local stores hold ids and contents. If one changes, so must the stores' layouts.
func TestIDsAndContentsKeepTheirStoredForm(t *testing.T) {
	content := contentOf(adjustment(-5).NotBelow(0))
	require.Equal(t, ledger.Content{TimeMillis: 1772625600000, Fields: "\x06\x09\x07\x00"}, content)

	id := ledger.NewID("acme:MUG", "e1")
	require.Equal(t, "64524a9e06000c864b4e62e06c3e722e", hex.EncodeToString(id[:]))

	conflictID := id.OfConflict(content)
	require.Equal(t, "d35cfbf2b7aa14d5a562fa15efbefbc0", hex.EncodeToString(conflictID[:]))
}

func TestAnIDKeepsItsKeyAndEventIDApart(t *testing.T) {
	require.NotEqual(t, ledger.NewID("acme:MUG", "Se1"), ledger.NewID("acme:MUGS", "e1"))
}

func TestOtherContentHasAnotherHashAndAnotherConflictID(t *testing.T) {
	id := ledger.NewID("acme:MUG", "e1")
	events := []ledger.Event{
		adjustment(5),
		adjustment(6),
		adjustment(5).NotBelow(0),
		adjustment(5).NotBelow(1),
		delayed(adjustment(5), time.Millisecond),
	}
	hashes := map[uint64]bool{}
	conflictIDs := map[ledger.ID]bool{}
	for _, event := range events {
		hashes[event.Content().Hash()] = true
		conflictIDs[id.OfConflict(event.Content())] = true
	}
	require.Len(t, hashes, len(events))
	require.Len(t, conflictIDs, len(events))
	require.NotContains(t, conflictIDs, id)
	require.Contains(t, hashes, contentOf(adjustment(5)).Hash())
}

func TestCoreContentLeavesOutOptionalFields(t *testing.T) {
	plain := contentOf(adjustment(5))
	guarded := contentOf(adjustment(5).NotBelow(0))
	require.Equal(t, plain, guarded.Core())
	require.True(t, guarded.Includes(guarded))
	require.True(t, guarded.Includes(plain))
	require.False(t, plain.Includes(guarded))
	require.False(t, guarded.Includes(contentOf(delayed(adjustment(5), time.Millisecond))))
}

func TestContentIsDescribedByItsComparedFields(t *testing.T) {
	content := contentOf(withReference(adjustment(-5).NotBelow(0), "order 7"))
	require.Equal(t, "deltaQuantity -5, eventTime 2026-03-04T12:00:00Z, minQuantity 0", content.String())
}

func TestAnIDCanBeForgottenOnlyOnceExpiredAndBehindTheHorizon(t *testing.T) {
	const horizon, cutoff = 50, 100
	cases := []struct {
		name               string
		happened, accepted int64
		expired, canForget bool
	}{
		{name: "at the horizon", happened: horizon, accepted: cutoff - 1, expired: true, canForget: true},
		{name: "past the horizon", happened: horizon + 1, accepted: cutoff - 1, expired: true},
		{name: "accepted at the cutoff", happened: 1, accepted: cutoff},
		{name: "dated at the cutoff", happened: cutoff, accepted: 1},
	}
	for _, c := range cases {
		seen := ledger.Seen{Content: ledger.Content{TimeMillis: c.happened}, AcceptedMillis: c.accepted}
		require.Equal(t, c.expired, seen.Expired(cutoff), c.name)
		require.Equal(t, c.canForget, seen.CanForget(horizon, cutoff), c.name)
	}
}
