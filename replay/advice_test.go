package replay

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/flow"
)

func TestDriftInAViewThatWasLeftOutIsNamedUntilItEnds(t *testing.T) {
	f := newFixture(t)
	right := f.levels[mug].Stock("acme", "MUG")
	wrong := right
	wrong.Quantity++
	view := &rowView{flowID: f.flow.ID, row: wrong, rebuilt: right}
	found, err := f.replayWith(view, Request{})
	require.NoError(t, err)
	require.Equal(t, "the view differs from the history in 1 row", checkNamed(t, found, "view one-row").Detail)
	require.Contains(t, found.Advice, "--publish")

	e := f.replay(Request{Publish: true})
	require.Equal(t, Clean, e.Verdict)
	require.Equal(t, []UncomparedView{{ViewID: "one-row", Name: "one-row", ReplayID: found.ID}}, e.UncomparedViews)
	require.Contains(t, e.Meaning, "changed nothing; drift still stands in 1 view")
	require.Contains(t, e.Advice, "`stockledger replay --view URL --publish`")

	e, err = f.replayWith(view, Request{Publish: true})
	require.NoError(t, err)
	require.Empty(t, e.UncomparedViews)
	require.Empty(t, f.replay(Request{}).Advice)
}

func TestAdviceKeepsStoredTextOutOfItsCommands(t *testing.T) {
	view := UncomparedView{ViewID: "a`b", Name: "http://host/;echo"}
	e := Evidence{Flow: string(flow.Default), Verdict: Clean, UncomparedViews: []UncomparedView{view}}
	require.Contains(t, e.advise(), "`stockledger replay --view URL --publish`")
	require.Contains(t, e.advise(), "`stockledger replay --retire-view VIEW`")
}

func TestAScopeThatMatchesNothingGetsAHint(t *testing.T) {
	e := newFixture(t).replay(Request{Scope: Scope{SKU: "mug "}})
	require.Equal(t, Empty, e.Verdict)
	require.Contains(t, e.Advice, "lower case and in spaces")
}

func TestAFailedCheckDoesNotSayThatItHolds(t *testing.T) {
	f := newFixture(t)
	f.publish(f.flow.Name.Table(), mug, []byte("junk"))
	failed := checkNamed(t, f.replay(Request{}), CheckDecode)
	require.Equal(t, "it is not true that every entry can be read", failed.Detail)
}
