package files

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
)

// suggestedFlags returns the line of a refusal that is to be pasted.
func suggestedFlags(t *testing.T, err error) string {
	t.Helper()
	require.ErrorContains(t, err, "\n  --")
	_, rest, _ := strings.Cut(err.Error(), "\n  ")
	flags, _, _ := strings.Cut(rest, "\n")
	return flags
}

func TestAFirstRefusalSuggestsEveryMissingFlag(t *testing.T) {
	const seller = "--set sellerId=shop "
	cases := map[string]struct{ text, want string }{
		"a shop's orders": {
			"Name,Id,Paid at,Created at,Lineitem quantity,Lineitem sku\n" +
				"#1,77,,2026-03-04 09:15:00 -0700,1,A\n#1,77,,2026-03-04 09:15:00 -0700,2,B\n",
			seller + "--field 'sku=Lineitem sku' --field 'deltaQuantity=-Lineitem quantity' " +
				"--field 'eventTime=Created at' --derive-ids",
		},
		"lines with ids": {
			"order-id\torder-item-id\tpurchase-date\tsku\tquantity-purchased\nA\t71\t2026-03-04 10:00 CST\tA\t1\n",
			seller + "--field deltaQuantity=-quantity-purchased --field eventTime=purchase-date " +
				"--timezone America/Chicago --field eventId=order-item-id",
		},
		"a till": {
			"Date,Time,Item,Qty,SKU,Transaction ID,Till\n" +
				"03/04/2026,19:01,Mug,2,A,T1,front\n24/04/2026,9:00,Mug,1,A,T2,front\n",
			seller + "--field deltaQuantity=-Qty --field eventTime=Date+Time --date-order dmy --derive-ids " +
				"--field 'reference=Transaction ID' --field origin=Till",
		},
		"documents with items": {
			"List\nMaterial;Mat. Doc.;Item;Pstng Date;Quantity;Origin\n5001;49;1;04.03.2026;1.000;DE\n",
			seller + "--field sku=Material --field deltaQuantity=Quantity --decimal comma " +
				"--field 'eventTime=Pstng Date' --field 'eventId=Mat. Doc.+Item' --field origin=",
		},
		"a stock report": {
			"SKU,Warehouse,On Hand,Hold Quantity\nA,x,4,1\nA,y,5,0\n",
			seller + "--field 'countedQuantity=On Hand' --field locationId=Warehouse --set eventTime=TIME " +
				"--derive-ids --field holdQuantity=",
		},
		"names that a shell would run": {
			"seller,it's $(a)\x1b sku,change,date,id\ns,A,1,2026-03-04,x\n",
			`--field sellerId=seller --field 'sku=it'\''s $(a)  sku' --field deltaQuantity=change ` +
				"--field eventTime=date --field eventId=id",
		},
		"an order in JSON": {
			`{"id":8,"created_at":"2026-03-04T09:15:00Z","line_items":[{"id":1,"sku":"A","quantity":2}]}`,
			"--each line_items " + seller + "--field deltaQuantity=-quantity --field eventTime=created_at " +
				"--field 'eventId=$.id+id'",
		},
		"a change": {
			`{"before":null,"after":{"id":1,"sku":"A","qty":2.000,"at":1772615700},"op":"c"}`,
			seller + "--field deltaQuantity=qty --field eventTime=at --field eventId=id",
		},
		"nested JSON": {
			`{"id":"e1","seller_id":"s","product":{"id":3,"code":"A"},"delta":-2,"ts":1772615700}`,
			"--field sku=product.code --field deltaQuantity=delta --field eventTime=ts --field eventId=id",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			reader, err := NewReader(codec.Mapping{}, codec.LatestRules, Spelling{})
			require.NoError(t, err)
			_, err = readAll(reader, c.text)
			require.Equal(t, c.want, suggestedFlags(t, err))
		})
	}
}

func TestAStockFilesSuggestionHasItsOwnFlags(t *testing.T) {
	_, err := readStock(t, nil, nil, "Item,Location,Available,On hand (current)\nA,Shop,3,4\nA,Depot,6,6\n")
	const want = "--opening-set sellerId=shop --opening-field sku=Item --opening-field 'quantity=On hand (current)' " +
		"--opening-field locationId=Location"
	require.Equal(t, want, suggestedFlags(t, err))
}

func TestASuggestionHeedsTheColumnsThatDecideTheStock(t *testing.T) {
	const sold, added = "--field deltaQuantity=-qty ", "--field deltaQuantity=qty "
	cases := map[string]struct{ columns, rows, flags, note string }{
		"a refund": {
			"sku,type,qty", "A,Order,2 A,Refund,1 A,Fee,1", sold + "--where type=Order",
			"again with " + added + "--where type=Refund",
		},
		"a refund beside an unknown type": {
			"sku,order,type,qty", "A,7,Payment,2 A,7,Refund,1", sold + "--where 'type!=Refund'", "--where type=Refund",
		},
		"a refund with its own sign": {"sku,type,qty", "A,Sale,2 A,Refund,-1", sold + "--field eventTime", ""},
		"a sale with its own sign": {
			"sku,order,type,qty", "A,7,Sale,-2 A,8,In,5 B,9,In,5", added + "--field eventTime", "",
		},
		"a cancellation": {
			"sku,order-status,qty", "A,Shipped,2 B,Cancelled,1", "--where 'order-status!=Cancelled'",
			`is "Cancelled" are left out`,
		},
		"a status that may change further down": {"sku,status,qty", "A,Paid,2", added, `whatever their "status"`},
		"debit and credit": {
			"sku,Movement Type,D/C,qty", "A,101,S,9 A,601,H,3", sold + "--where D/C=H", added + "--where D/C=S",
		},
		"unknown movements": {"sku,mvt_type,qty", "A,101,9 A,601,3", "--where mvt_type=VALUE", `"101" or "601"`},
		"returns": {
			"sku,order,return-date,status,qty", "A,7,2026-03-09,Refunded,1", added + "--field eventTime=return-date",
			`whatever their "status"`,
		},
		"sales with a return": {"sku,order,return-date,qty", "A,7,2026-03-09,1 B,8,,1", sold, ""},
		"in and out": {
			"sku,id,in,out", "A,x,9,0 A,y,0,3",
			"deltaQuantity=in --where 'in!=0' --where 'in!=' --field eventTime=date --derive-ids",
			"--field deltaQuantity=-out --where 'out!=0'",
		},
		"purchases": {
			"sku,qty_ordered,qty_received", "A,9,8", "deltaQuantity=qty_received", `not from "qty_ordered"`,
		},
		"a return to a supplier": {"sku,supplier,po,type,qty", "A,X,7,Order,9 A,X,7,Return,1", "type=VALUE", ""},
		"money received":         {"sku,order,qty,received", "A,7,1,20", sold, ""},
		"out with its own sign":  {"sku,in,out", "A,9, A,,-3", "deltaQuantity=in", "--field deltaQuantity=out "},
		"a seller's own label": {
			"Item Number,Custom Label,qty", "123,A,1", "'sku=Custom Label'", `not from "Item Number"`,
		},
		"two SKUs": {"parent_sku,child_sku,qty", "A,A1,1", "sku=COLUMN", `"parent_sku" or "child_sku"`},
		"two quantities": {
			"sku,qty_ordered,qty_shipped", "A,9,8", "deltaQuantity=COLUMN", `"qty_ordered" or "qty_shipped"`,
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			text := "date," + c.columns + "\n"
			for row := range strings.FieldsSeq(c.rows) {
				text += "2026-03-04," + row + "\n"
			}
			reader, err := NewReader(codec.Mapping{}, codec.LatestRules, Spelling{})
			require.NoError(t, err)
			_, err = readAll(reader, text)
			require.Contains(t, suggestedFlags(t, err), c.flags)
			require.ErrorContains(t, err, c.note)
		})
	}
}
