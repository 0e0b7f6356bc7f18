package codec_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

const (
	orderHead = `{"orderId":"o1","eventTime":"2026-03-04T09:15:00Z",`
	mugLine   = `{"sellerId":"acme","sku":"MUG","quantity":2}`
	mugOrder  = orderHead + `"lines":[` + mugLine + `]}`
)

var orderTime = time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC)

func mugRequest() ledger.OrderRequest {
	lines := []ledger.OrderLine{{SellerID: "acme", SKU: "MUG", Quantity: 2}}
	return ledger.OrderRequest{OrderID: "o1", EventTime: orderTime, Lines: lines}
}

func TestAnOrderIsReadInEveryFormThatAnEventIs(t *testing.T) {
	quoted, err := json.Marshal(mugOrder)
	require.NoError(t, err)
	const untimed = `{"orderId":"o1","lines":[` + mugLine + `]}`
	for _, value := range []string{
		mugOrder,
		string(quoted),
		"\x00\x00\x00\x00\x07" + mugOrder,
		`{"order_id":"row","payload":` + mugOrder + `}`,
		`{"specversion":"1.0","id":"x","time":"2026-03-04T09:15:00Z","data":` + untimed + `}`,
		`{"order_id":" o1\n","EventTime":1772615700,"action":null,"total":9.5,"LINES":[
			{"seller_id":"acme","SKU":" MUG","quantity":"1"},
			{"sellerId":"acme","sku":"MUG","quantity":1.0,"price":3}]}`,
	} {
		var request ledger.OrderRequest
		isOrder, fault := codec.Plain.DecodeOrder(&request, []byte(value), codec.Headers{})
		require.True(t, isOrder, value)
		require.Nil(t, fault, value)
		require.Equal(t, mugRequest(), request, value)
	}
}

func TestAnInvalidOrderIsToldWhatIsWrong(t *testing.T) {
	const most = `{"sellerId":"acme","sku":"MUG","quantity":9223372036854775807}`
	for value, detail := range map[string]string{
		`{"lines":[` + mugLine + `]}`:                                       "orderId is missing",
		`{"orderId":"o1","lines":[` + mugLine + `]}`:                        "eventTime is missing",
		`{"orderId":1e3,"action":"confirm"}`:                                `orderId "1e3" is a number`,
		orderHead + `"orderId":"o2"}`:                                       "orderId is given twice",
		orderHead + `"lines":[]}`:                                           "at least one line",
		orderHead + `"action":"confirm","confirmQuantity":1}`:               "taken whole",
		orderHead + `"lines":{}}`:                                           "lines is not an array",
		orderHead + `"lines":[7]}`:                                          "line 1 is not an object",
		orderHead + `"lines":[` + mugLine + `,{"sku":"A","quantity":1}]}`:   "line 2: sellerId is missing",
		orderHead + `"lines":[{"sellerId":"a","sku":"A"}]}`:                 "line 1: quantity is missing",
		orderHead + `"lines":[{"sellerId":"a","sku":"A","quantity":0}]}`:    "must be at least 1",
		orderHead + `"lines":[{"sellerId":"a","sku":"A","quantity":1.5}]}`:  "not a whole number",
		orderHead + `"lines":[` + mugLine + `,` + most + `]}`:               "line 2: the quantities",
		orderHead + `"lines":[` + strings.Repeat(mugLine+",", 250) + `{}]}`: "at most 250 lines",
		orderHead + `"holdSeconds":0,"lines":[` + mugLine + `]}`:            "holdSeconds is 0",
		orderHead + `"action":"cancel"}`:                                    `"cancel" is not confirm`,
		orderHead + `"action":"confirm","lines":[` + mugLine + `]}`:         "lines cannot be given with an action",
		orderHead + `"action":"release","holdSeconds":5}`:                   "holdSeconds cannot be given",
		orderHead + `"schemaVersion":2,"lines":[` + mugLine + `]}`:          "schemaVersion",
		orderHead + `"lines":[{"sku":"` + strings.Repeat("x", 257) + `"}]}`: "line 1: sku has 257 bytes",
	} {
		isOrder, fault := codec.Plain.DecodeOrder(new(ledger.OrderRequest), []byte(value), codec.Headers{})
		require.True(t, isOrder, value)
		require.NotNil(t, fault, value)
		require.Contains(t, fault.Detail, detail)
	}
}

func TestOnlyWhatIsMeantAsAnOrderIsReadAsOne(t *testing.T) {
	isOrder := func(d *codec.Decoder, value string, h codec.Headers) bool {
		isOrder, _ := d.DecodeOrder(new(ledger.OrderRequest), []byte(value), h)
		return isOrder
	}
	for _, event := range []string{`"sku":"MUG","action":"release"}`, `"delta_quantity":1,"lines":[]}`} {
		require.False(t, isOrder(codec.Plain, orderHead+event, codec.Headers{}), event)
	}
	mapped, err := codec.NewDecoder(codec.Mapping{Fields: map[string]string{"eventId": "orderId"}})
	require.NoError(t, err)
	require.False(t, isOrder(mapped, mugOrder, codec.Headers{}))
	require.True(t, isOrder(mapped, mugOrder, codec.Headers{Plain: true}))

	first, err := codec.Rules{Format: ledger.Format1}.NewDecoder(codec.Mapping{})
	require.NoError(t, err)
	require.False(t, isOrder(first, mugOrder, codec.Headers{Plain: true}))
}

func TestABodyCannotNameAnotherOrderOrActionThanItsPath(t *testing.T) {
	confirm := ledger.OrderRequest{OrderID: "o1", Action: ledger.ConfirmOrder, EventTime: orderTime}
	request := confirm
	require.Nil(t, codec.Plain.DecodeOrderBody(&request, nil))
	require.Equal(t, confirm, request)
	for _, body := range []string{`{"orderId":"o2"}`, `{"action":"release"}`, `[]`, `"{}"`} {
		request := confirm
		require.NotNil(t, codec.Plain.DecodeOrderBody(&request, []byte(body)), body)
	}
}

func TestAnOrderWhosePlainFormIsTooLargeIsRefused(t *testing.T) {
	request := mugRequest()
	request.Lines = nil
	for i := range ledger.MaxOrderLines {
		request.Lines = append(request.Lines, ledger.OrderLine{
			SellerID: "a" + strings.Repeat("\x01", 250), SKU: fmt.Sprint(i), Quantity: 1,
		})
	}
	_, fault := codec.Plain.CheckOrder(request)
	require.Equal(t, ledger.TooLarge, fault.Reason)
}

func TestAnOrdersRecordIsTheJSONOfItsType(t *testing.T) {
	record := ledger.OrderRecord{
		V: ledger.OrderRecordVersion, Seq: 2, State: ledger.OrderRefused, OrderRequest: mugRequest(),
		Reason: ledger.Conflict, ExpiresAt: orderTime, ArrivedAt: orderTime.Add(time.Microsecond),
		AcceptedAt: orderTime, Source: ledger.SentAt(3),
	}
	record.OrderID, record.HoldSeconds = `"o1"`, 60
	record.Faults = []ledger.LineFault{{OrderLine: record.Lines[0], Reason: ledger.BelowMinimum, Available: 1}}
	want, err := json.Marshal(record)
	require.NoError(t, err)
	value := codec.AppendOrderRecord(nil, &record)
	require.JSONEq(t, string(want), string(value))

	var decoded ledger.OrderRecord
	require.NoError(t, codec.DecodeOrderRecord(value, &decoded))
	require.Equal(t, record, decoded)
	for from, to := range map[string]string{`"v":1`: `"v":2`, `"refused"`: `"lost"`, `"seq":2`: `"seq":0`} {
		require.Error(t, codec.DecodeOrderRecord([]byte(strings.Replace(string(value), from, to, 1)), &decoded), to)
	}
}
