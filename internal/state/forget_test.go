package state

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// newTrialOnDisk returns a trial whose entries are all written.
func newTrialOnDisk(t *testing.T, entries int) *trial {
	t.Helper()
	r := newTrial(t)
	for range entries {
		r.stage(r.nextEntry("MUG"))
	}
	r.commitToDisk()
	return r
}

func (r *trial) forget(horizonMillis, cutoffMillis int64) int {
	r.t.Helper()
	forgotten, err := r.store.Forget(r.t.Context(), horizonMillis, cutoffMillis)
	require.NoError(r.t, err)
	return forgotten
}

func TestLatestExpiredIsTheLastEventTimeBeforeTheCutoff(t *testing.T) {
	r := newTrialOnDisk(t, 10)
	latest, err := r.store.LatestExpired(t.Context(), firstMillis+5)
	require.NoError(t, err)
	require.Equal(t, int64(firstMillis+4), latest)

	latest, err = r.store.LatestExpired(t.Context(), firstMillis)
	require.NoError(t, err)
	require.Zero(t, latest)
}

func TestForgetDropsOnlyExpiredIDsThatTheHorizonCovers(t *testing.T) {
	r := newTrialOnDisk(t, 10)
	requireOnlyFourForgotten := func() {
		// The known ids come first, so that their page would be read ahead.
		for _, e := range r.log[4:] {
			r.requireKnown(&e)
		}
		for _, e := range r.log[:4] {
			r.requireUnknown(&e)
		}
		r.requireLevel("acme:MUG")
	}
	require.Equal(t, 4, r.forget(firstMillis+3, firstMillis+8))
	requireOnlyFourForgotten()

	r.reopen()
	requireOnlyFourForgotten()
	require.Zero(t, r.forget(firstMillis+3, firstMillis+8))
}

func TestAStoreRemembersTheHighestHorizonThatItForgotBy(t *testing.T) {
	r := newTrialOnDisk(t, 10)
	require.Zero(t, r.store.ForgottenUpTo())
	r.forget(firstMillis+3, firstMillis+8)
	r.forget(0, firstMillis+8)
	r.reopen()
	require.EqualValues(t, firstMillis+3, r.store.ForgottenUpTo())
}

func TestForgetKeepsAnOldEventThatWasAcceptedLately(t *testing.T) {
	r := newTrial(t)
	late := r.nextEntry("MUG")
	late.AcceptedAt = late.EventTime.Add(time.Hour)
	r.stage(late)
	r.commitToDisk()
	require.Zero(t, r.forget(firstMillis, firstMillis+1))
	r.requireKnown(&late)
}

func TestForgetKeepsTheIDsThatAreNotOnDiskYet(t *testing.T) {
	r := newTrialOnDisk(t, 1)
	sealed := r.stage(r.nextEntry("MUG"))
	r.seal()
	filling := r.stage(r.nextEntry("MUG"))

	require.Equal(t, 1, r.forget(firstMillis, firstMillis+1))
	r.waitForFilter()
	r.requireKnown(sealed)
	r.requireKnown(filling)
}

func TestAForgottenIDCanBeUsedAgain(t *testing.T) {
	r := newTrialOnDisk(t, 10)
	for _, e := range r.log {
		r.requireKnown(&e)
	}
	first := r.log[0]
	require.Equal(t, 1, r.forget(firstMillis, firstMillis+1))

	again := r.nextEntry("MUG")
	again.EventID = first.EventID
	r.stage(again)
	r.commitToDisk()
	for _, e := range r.log[1:] {
		r.requireKnown(&e)
	}
	seen, found, err := r.store.Seen(idOf(&first), first.Content())
	require.NoError(t, err)
	require.True(t, found)
	require.Equal(t, again.Content(), seen.Content, "no page answers for the forgotten event")
}

func TestForgetGoesOnPastOneDeletion(t *testing.T) {
	t.Parallel()
	const entries = rowsPerDeletion + 10
	r := newTrialOnDisk(t, entries)
	require.Equal(t, entries, r.forget(firstMillis+entries, firstMillis+entries))
}

func TestACancelledForgetLeavesTheStoreSound(t *testing.T) {
	r := newTrialOnDisk(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.store.Forget(ctx, firstMillis, firstMillis+1)
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, r.store.Err())
	r.requireKnown(&r.log[0])
}
