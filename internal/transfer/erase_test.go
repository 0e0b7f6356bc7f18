package transfer

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stockledger/stockledger/internal/erasure"
)

func TestErasureRemovesARevertOfTheSellerAndTheExamplesOfAnyOther(t *testing.T) {
	erased := erasure.Sellers{}.With("zebra")
	report := func(filter, examples string) []byte {
		const form = `{"type":"revert","filter":%s,"groups":[{"entries":1,"examples":%s}]}`
		return fmt.Appendf(nil, form, filter, examples)
	}
	const examples = `[{"sellerId":"zebra"}]`
	assert.Nil(t, withoutErased(report(`{"sellerId":"zebra"}`, examples), erased))
	assert.Nil(t, withoutErased(report(`{"eventIds":["zebra-1"]}`, examples), erased))
	kept := withoutErased(report(`{"idPrefix":"bad-"}`, examples), erased)
	assert.JSONEq(t, string(report(`{"idPrefix":"bad-"}`, "[]")), string(kept))
}
