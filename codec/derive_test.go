package codec_test

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
)

func hexSHA256(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestDerivedIDFollowsItsDocumentedRecipe(t *testing.T) {
	require.Equal(t, hexSHA256("4:acme,3:MUG,1:4,13:1772615700000,0:,0:,1:2,"), codec.DeriveID(&mug, 2))

	full := mug.NotBelow(-1)
	full.Reference = "é"
	full.EventTime = mug.EventTime.Add(1999 * time.Microsecond)
	require.Equal(t, hexSHA256("4:acme,3:MUG,1:4,13:1772615700001,2:-1,2:é,1:1,"), codec.DeriveID(&full, 1))
}

func TestOnlyARecordWithoutAnIDGetsADerivedOne(t *testing.T) {
	// Changelogs hold derived ids, so this value can never change.
	const derived = "9a25dbe631cd6406dcd14933fd2045db9ece828566b2fbc9cd01b675498ca047"
	for _, rules := range []codec.Rules{format1, format2, upgraded} {
		decoder := newDecoder(t, rules, codec.Mapping{DeriveIDs: true})
		require.Equal(t, derived, decode(t, decoder, with(`"eventId":"e1",`, "")).EventID)
		require.Equal(t, "e1", decode(t, decoder, plain).EventID)
	}
}

func TestADerivedIDHasTheOperationButNoLocationOrOrigin(t *testing.T) {
	located := mug
	located.LocationID, located.Origin = "LHR", "wms"
	require.Equal(t, codec.DeriveID(&mug, 1), codec.DeriveID(&located, 1))

	const start = "4:acme,3:MUG,1:0,13:1772615700000,0:,0:,1:1,"
	for members, end := range map[string]string{
		`"countedQuantity":0,"expectedSeq":7`:     "15:countedQuantity,1:0,11:expectedSeq,1:7,",
		`"transferQuantity":2,"toLocationId":"B"`: "16:transferQuantity,1:2,12:toLocationId,1:B,",
		`"holdQuantity":2,"holdSeconds":60`:       "12:holdQuantity,1:2,11:holdSeconds,2:60,",
		`"extends":"h","holdSeconds":60`:          "7:extends,1:h,11:holdSeconds,2:60,",
		`"confirms":"h","confirmQuantity":1`:      "8:confirms,1:h,15:confirmQuantity,1:1,",
		`"releases":"h"`:                          "8:releases,1:h,",
		`"reverses":"e0"`:                         "8:reverses,2:e0,",
	} {
		event := decodeBy(t, format2, asking(members))
		require.Equal(t, hexSHA256(start+end), codec.DeriveID(&event, 1), members)
	}
}
