package ledger

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"
)

// MaxOrderLines is the most lines that an order can have.
const MaxOrderLines = 250

// OrderRecordVersion is the "v" of the records of the orders topic.
const OrderRecordVersion = 1

// HasOrders reports whether a flow of this format takes orders.
func (f Format) HasOrders() bool { return f >= Format2 }

// An OrderLine asks for some of one SKU in one location.
type OrderLine struct {
	SellerID   string `json:"sellerId"`
	SKU        string `json:"sku"`
	LocationID string `json:"locationId,omitempty"`
	Quantity   int64  `json:"quantity"`
}

// Key returns the line's ledger key.
func (l OrderLine) Key() string { return Key(l.SellerID, l.SKU) }

// An OrderAction is what a request asks of an order.
type OrderAction string

// The actions. Each acts on all of the order's lines.
const (
	PlaceOrder   OrderAction = ""
	ConfirmOrder OrderAction = "confirm"
	ReleaseOrder OrderAction = "release"
	ExtendOrder  OrderAction = "extend"
)

// An OrderRequest is an input record about an order: the order itself, or an action on it.
type OrderRequest struct {
	// OrderID is unique in the flow.
	OrderID   string      `json:"orderId"`
	EventTime time.Time   `json:"eventTime,omitzero"`
	Action    OrderAction `json:"action,omitempty"`
	// HoldSeconds has an order hold its lines. If it is zero, the order takes them, and
	// an extension is by DefaultHoldSeconds.
	HoldSeconds int64 `json:"holdSeconds,omitempty"`
	// Lines are the order's; an action has none. No two have the same SKU and location.
	Lines []OrderLine `json:"lines,omitempty"`
}

// ID is the same for a request and its repeats, and for no other request. An order is
// known by its lines, in any order, and its holdSeconds. An action is known by its time too.
func (r *OrderRequest) ID() ID {
	content := binary.AppendVarint(make([]byte, 0, 256), r.HoldSeconds)
	if r.Action != PlaceOrder {
		content = binary.AppendVarint(content, r.EventTime.UnixNano())
	}
	for _, line := range slices.SortedFunc(slices.Values(r.Lines), compareLines) {
		content = appendLine(content, line)
	}
	return deriveID(ofOrderRequest, r.OrderID, string(r.Action), string(content))
}

// ofOrderRequest is far from the other uses, so that no new one takes its number.
const ofOrderRequest idUse = 'o'

func compareLines(a, b OrderLine) int {
	return cmp.Or(
		cmp.Compare(a.SellerID, b.SellerID), cmp.Compare(a.SKU, b.SKU), cmp.Compare(a.LocationID, b.LocationID))
}

// OrderOwner returns the partition that decides an order.
func OrderOwner(orderID string, partitions int32) int32 { return Owner([]byte(orderID), partitions) }

// An OrderState says where an order stands.
type OrderState string

// The states.
const (
	// OrderUnknown is the state of an id under which no order has come.
	OrderUnknown  OrderState = ""
	OrderPending  OrderState = "pending"
	OrderHeld     OrderState = "held"
	OrderTaken    OrderState = "taken"
	OrderRefused  OrderState = "refused"
	OrderReleased OrderState = "released"
	OrderExpired  OrderState = "expired"
)

// OrderStates lists the states of a known order.
var OrderStates = []OrderState{OrderPending, OrderHeld, OrderTaken, OrderRefused, OrderReleased, OrderExpired}

// HasEnded reports whether an order keeps this state for ever.
func (s OrderState) HasEnded() bool { return s != OrderUnknown && s != OrderPending && s != OrderHeld }

// A LineFault is a line for which its order was refused.
type LineFault struct {
	OrderLine
	Reason Reason `json:"reason"`
	// Available is what the line's location had left when it was asked.
	Available int64 `json:"available"`
}

// An Order is the fold of one order's records. The zero Order has none.
type Order struct {
	OrderID string     `json:"orderId"`
	State   OrderState `json:"state"`
	// Seq counts the order's records.
	Seq int64 `json:"seq"`
	// EventTime, HoldSeconds and Lines are the order's as it was placed. An order that
	// was released before it came has none of them.
	EventTime   time.Time   `json:"eventTime,omitzero"`
	HoldSeconds int64       `json:"holdSeconds,omitempty"`
	Lines       []OrderLine `json:"lines,omitempty"`
	// Faults are those of a refused order.
	Faults []LineFault `json:"faults,omitempty"`
	// ExpiresAt is set in an order that is held or has expired.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// AcceptedAt is when the order was placed, and UpdatedAt when a record last changed it.
	AcceptedAt time.Time `json:"acceptedAt,omitzero"`
	UpdatedAt  time.Time `json:"updatedAt,omitzero"`

	// Source and ArrivedAt are those of the record that placed it.
	Source    Source    `json:"-"`
	ArrivedAt time.Time `json:"-"`
	// Ending is the confirmation or release that was accepted, and EndingTime its eventTime.
	// In a pending order it waits for the decision.
	Ending     OrderAction `json:"-"`
	EndingTime time.Time   `json:"-"`
	// ExtendedSeconds, if not zero, is what an extension has put in the place of HoldSeconds.
	ExtendedSeconds int64 `json:"-"`
}

// Request returns the request that placed the order.
func (o *Order) Request() OrderRequest {
	return OrderRequest{OrderID: o.OrderID, EventTime: o.EventTime, HoldSeconds: o.HoldSeconds, Lines: o.Lines}
}

// An OrderRecord is one record of the orders topic: the answer to a request that no
// earlier record has answered, or a change that the order's owner made by itself.
type OrderRecord struct {
	V int `json:"v"`
	// Seq counts an order's records from 1, with no gaps.
	Seq int64 `json:"seq"`
	// State is the order's after this record.
	State OrderState `json:"state,omitempty"`
	// OrderRequest has only the OrderID in the record of a decision or an expiry.
	OrderRequest
	// Reason is set if the request was refused, and so changed nothing.
	Reason Reason `json:"reason,omitempty"`
	// Faults are set in the record that refuses the order.
	Faults    []LineFault `json:"faults,omitempty"`
	ExpiresAt time.Time   `json:"expiresAt,omitzero"`
	// ArrivedAt is set in the record that places the order. Where orders compete for
	// stock, one waits only for those that arrived before it.
	ArrivedAt  time.Time `json:"arrivedAt,omitzero"`
	AcceptedAt time.Time `json:"acceptedAt"`
	// Source is the request's, or NoSource.
	Source Source `json:"source"`
}

// HasRequest reports whether the record answers a request.
func (r *OrderRecord) HasRequest() bool { return r.Action != PlaceOrder || len(r.Lines) > 0 }

// Places reports whether this is the record that makes its order pending.
func (r *OrderRecord) Places() bool { return len(r.Lines) > 0 && r.Reason == "" }
