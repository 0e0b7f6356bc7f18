package replay

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/ledger"
)

func TestAScopeSelectsWholeSellersAndSKUs(t *testing.T) {
	keys := []string{"acme:MUG", "acme:MUG-2", "acme2:MUG", "acme%3Ax:MUG", "acme:x:MUG", "junk"}
	for _, c := range []struct {
		scope Scope
		want  []string
	}{
		{want: keys},
		{scope: Scope{SellerID: "acme"}, want: []string{"acme:MUG", "acme:MUG-2", "acme:x:MUG"}},
		{scope: Scope{SellerID: "acme:x"}, want: []string{"acme%3Ax:MUG"}},
		{scope: Scope{SKU: "MUG"}, want: []string{"acme:MUG", "acme2:MUG", "acme%3Ax:MUG"}},
		{scope: Scope{SellerID: "acme", SKU: "x:MUG"}, want: []string{"acme:x:MUG"}},
	} {
		var selected []string
		for _, key := range keys {
			if c.scope.hasKey([]byte(key)) {
				selected = append(selected, key)
			}
		}
		require.Equal(t, c.want, selected, c.scope.String())
	}
}

func TestAScopeIncludesBothEnds(t *testing.T) {
	scope := Scope{From: hour(1), To: hour(2), FromOffset: 1, ToOffset: new(int64(2))}
	for n, inside := range []bool{false, true, true, false} {
		require.Equal(t, inside, scope.hasTime(hour(n)))
		require.Equal(t, inside, scope.hasOffset(int64(n)))
	}
	require.Equal(t,
		"from 2026-03-01T01:00:00Z, to 2026-03-01T02:00:00Z, from offset 1, to offset 2", scope.String())
	require.Equal(t, "everything", new(Scope).String())
	require.False(t, (&Scope{ToOffset: new(int64)}).Everything(), "offset 0 is a limit")
}

func TestAScopeReadsOnlyThePartitionsThatCanHoldItsKeys(t *testing.T) {
	owner := ledger.Owner([]byte(mug), 4)
	for _, c := range []struct {
		scope Scope
		want  []int32
	}{
		{scope: Scope{SellerID: "acme"}, want: []int32{0, 1, 2, 3}},
		{scope: Scope{Partitions: []int32{3, 1, 3}}, want: []int32{1, 3}},
		{scope: Scope{SellerID: "acme", SKU: "MUG"}, want: []int32{owner}},
		{scope: Scope{SellerID: "acme", SKU: "MUG", Partitions: []int32{(owner + 1) % 4}}},
	} {
		selected, err := c.scope.partitions(4)
		require.NoError(t, err)
		require.Equal(t, c.want, selected, c.scope.String())
	}
	_, err := (&Scope{Partitions: []int32{4}}).partitions(4)
	require.ErrorContains(t, err, "partitions 0 to 3, not 4")
}

func TestRequestCheck(t *testing.T) {
	views := []string{"http://127.0.0.1:8080"}
	for _, good := range []Request{
		{},
		{Scope: Scope{From: hour(1), To: hour(1), FromOffset: 3, ToOffset: new(int64(3))}},
		{Reset: true, Publish: true, Views: views},
	} {
		require.NoError(t, good.Check())
	}
	for problem, requests := range map[string][]Request{
		"bytes of UTF-8": {{Scope: Scope{SKU: "\xff"}}, {Scope: Scope{SellerID: strings.Repeat("s", 257)}}},
		"time window":    {{Scope: Scope{From: hour(1), To: hour(1).Add(-time.Nanosecond)}}},
		"offset range":   {{Scope: Scope{FromOffset: -1}}, {Scope: Scope{FromOffset: 1, ToOffset: new(int64)}}},
		"a partition":    {{Scope: Scope{Partitions: []int32{0, -1}}}},
		"a reset":        {{Reset: true, Publish: true}, {Reset: true, Views: views}},
		"64 views":       {{Views: make([]string, maxViews+1)}},
		"password":       {{Views: []string{"http://me:secret@127.0.0.1:8080"}}},
	} {
		for _, request := range requests {
			require.ErrorContains(t, request.Check(), problem)
		}
	}
}

func TestSetAsideRequestCheck(t *testing.T) {
	one := []cluster.Span{{From: 3, To: 4}}
	require.NoError(t, (&SetAsideRequest{Spans: one}).Check(), "a dry run needs no reason")
	longest := strings.Repeat("r", evidence.MaxReasonBytes)
	require.NoError(t, (&SetAsideRequest{Spans: one, Reason: longest, Execute: true}).Check())

	for problem, requests := range map[string][]SetAsideRequest{
		"at least one record": {{}},
		"a reason is needed":  {{Spans: one, Execute: true}, {Spans: one, Execute: true, Reason: " \n"}},
		"at most 1000 bytes":  {{Spans: one, Reason: longest + "r", Execute: true}},
		"a range of offsets": {
			{Spans: []cluster.Span{one[0], {From: 3, To: 3}}},
			{Spans: []cluster.Span{{From: -1, To: 3}}},
			{Spans: []cluster.Span{{Partition: -1, To: 3}}},
		},
	} {
		for _, request := range requests {
			require.ErrorContains(t, request.Check(), problem)
		}
	}
}
