package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stockledger/stockledger/client"
)

func TestSearchFindsAnyPartOfASKU(t *testing.T) {
	s := newShop(t)
	s.record(s.event("e", "BIG MUG", 1), s.event("e", "CUP", 1), s.event("e", "Mug", 1), s.event("e", "SMUG", 1))
	neighbour := newShop(t)
	neighbour.record(neighbour.event("e", "MUG", 1))

	query := client.SearchQuery{Text: "mug", SellerID: s.id, Paging: client.Paging{Limit: 2}}
	found := fieldOfEach(t, s.AllMatchingStock(t.Context(), query), skuOf)
	assert.Equal(t, []string{"Mug", "BIG MUG", "SMUG"}, found)

	_, err := s.SearchStock(t.Context(), client.SearchQuery{})
	assert.ErrorIs(t, err, client.ErrBadRequest)
}
