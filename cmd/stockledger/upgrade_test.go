package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/processor"
)

func TestAnUpgradeThatSampledNothingDoesNotSayThatNothingDiffers(t *testing.T) {
	var out strings.Builder
	printUpgrade(&out, processor.UpgradeReport{Flow: "inventory", From: ledger.Format1, To: ledger.Format2})
	assert.Contains(t, out.String(), "it is not known what would be read differently")
	assert.NotContains(t, out.String(), "as format 1 does")
}
