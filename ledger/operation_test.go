package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func TestEachOperationIsFoundByItsField(t *testing.T) {
	for _, operation := range ledger.Operations {
		var event ledger.Event
		if operation.Field.IsNumber() {
			operation.Field.SetNumber(&event, 1)
		} else {
			*operation.Field.Text(&event) = "e1"
		}
		require.Equal(t, operation.Name, ledger.OperationOf(&event).Name)
	}
}
