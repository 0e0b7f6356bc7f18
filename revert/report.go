package revert

import (
	"math/big"
	"slices"
	"time"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/ledger"
)

// A Status says what has become of an entry that matches.
type Status string

// The statuses. An entry with any but the first three is left in effect.
const (
	ToReverse       Status = "to_reverse" // only in a dry run
	Reversed        Status = "reversed"
	AlreadyReversed Status = "already_reversed"

	Count     Status = "count"
	Hold      Status = "hold" // also its extension, release or expiry
	OrderLine Status = "order_line"
	Reversal  Status = "reversal" // of an entry that does not match
	Opening   Status = "opening_stock"
	Forgotten Status = "forgotten" // dated at or before the flow's dedupe horizon
	Refused   Status = "refused"   // the ledger refused its reversal
	Undecided Status = "undecided" // its reversal was to be sent, and the revert ended before the outcome
)

var statuses = []Status{
	ToReverse, Reversed, AlreadyReversed, Count, Hold, OrderLine, Reversal, Opening, Forgotten, Refused, Undecided,
}

// IsLeft reports whether an entry with this status stays in effect, as far as the revert has seen.
func (s Status) IsLeft() bool { return s != ToReverse && s != Reversed && s != AlreadyReversed }

// A Match is one entry that matches the filter.
type Match struct {
	Status     Status `json:"status"`
	SellerID   string `json:"sellerId"`
	SKU        string `json:"sku"`
	LocationID string `json:"locationId,omitempty"`
	// ToLocationID and TransferQuantity are set in a transfer.
	ToLocationID     string    `json:"toLocationId,omitempty"`
	TransferQuantity int64     `json:"transferQuantity,omitempty"`
	Origin           string    `json:"origin,omitempty"`
	EventID          string    `json:"eventId"`
	OrderID          string    `json:"orderId,omitempty"`
	Seq              int64     `json:"seq"`
	AcceptedAt       time.Time `json:"acceptedAt"`
	// DeltaQuantity is what the entry added to the stock on hand.
	DeltaQuantity int64 `json:"deltaQuantity"`
	// Change is what this revert's reversal adds to it, or would. It is not the opposite
	// of DeltaQuantity if a later count has already put the stock right.
	Change int64 `json:"change"`
	// MovedBack is what that reversal takes from ToLocationID to LocationID, or would. It is
	// zero if a later count has put either of them right: Change then has the rest.
	MovedBack int64 `json:"movedBack,omitempty"`
	// Refusal is why the ledger refused the reversal.
	Refusal ledger.Reason `json:"refusal,omitempty"`
}

func matchOf(e *ledger.Entry) Match {
	match := Match{
		SellerID: e.SellerID, SKU: e.SKU, LocationID: e.LocationID, Origin: e.Origin, EventID: e.EventID,
		OrderID: e.OrderID, Seq: e.Seq, AcceptedAt: e.AcceptedAt, DeltaQuantity: e.DeltaQuantity,
	}
	if e.TransferQuantity != nil {
		match.ToLocationID, match.TransferQuantity = e.ToLocationID, *e.TransferQuantity
	}
	return match
}

// A Group is the matching entries that have one status.
type Group struct {
	Status  Status `json:"status"`
	Entries int64  `json:"entries"`
	// Examples are a few of them. Config.OnMatch is told of all.
	Examples []Match `json:"examples"`
}

const examplesInGroup = 5

// A Report says what a revert did, or would do. That of an executed one is its evidence.
type Report struct {
	V    int    `json:"v"`
	Type string `json:"type"`
	// ID is empty in a dry run.
	ID         string    `json:"id,omitempty"`
	Flow       string    `json:"flow"`
	FlowID     string    `json:"flowId"`
	Filter     Filter    `json:"filter"`
	Executed   bool      `json:"executed"`
	Reason     string    `json:"reason,omitempty"`
	RunBy      string    `json:"runBy"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	// Offsets are the part of the changelog in which entries could match. Unless the request gave
	// them, they are empty until the processors have decided what was waiting for them.
	Offsets []cluster.Span `json:"offsets"`
	// Backlog is how many records were waiting for a processor, and so are not in a dry run.
	Backlog int64 `json:"backlog,omitempty"`

	Matched int64 `json:"matched"`
	// MatchedLater is how many more entries match, and stay in effect because they came after
	// the request's Offsets. It is nil if the request had none, or the revert ended early.
	MatchedLater *int64 `json:"matchedLater,omitempty"`
	// Groups has the statuses that occur, in the order of their constants.
	Groups []Group `json:"groups"`
	// Added and Removed are the units that the reversals put into stock and take out of it.
	Added   *big.Int `json:"added"`
	Removed *big.Int `json:"removed"`
	// MovedBack is the units that they move between locations.
	MovedBack *big.Int `json:"movedBack"`
	// Error is why the revert ended early. The figures are then of the part that it did.
	Error string `json:"error,omitempty"`
}

// Entries returns how many matching entries have a status.
func (r *Report) Entries(status Status) int64 {
	at, found := r.findGroup(status)
	if !found {
		return 0
	}
	return r.Groups[at].Entries
}

// Left returns how many matching entries stay in effect.
func (r *Report) Left() (entries int64) {
	for _, group := range r.Groups {
		if group.Status.IsLeft() {
			entries += group.Entries
		}
	}
	return entries
}

func (r *Report) findGroup(status Status) (at int, found bool) {
	return slices.BinarySearchFunc(r.Groups, status, func(group Group, status Status) int {
		return slices.Index(statuses, group.Status) - slices.Index(statuses, status)
	})
}

func (r *Report) add(match Match) {
	at, found := r.findGroup(match.Status)
	if !found {
		r.Groups = slices.Insert(r.Groups, at, Group{Status: match.Status})
	}
	group := &r.Groups[at]
	group.Entries++
	if len(group.Examples) < examplesInGroup {
		group.Examples = append(group.Examples, match)
	}
	r.Matched++
	r.MovedBack.Add(r.MovedBack, big.NewInt(match.MovedBack))
	if match.Change > 0 {
		r.Added.Add(r.Added, big.NewInt(match.Change))
	} else {
		r.Removed.Sub(r.Removed, big.NewInt(match.Change))
	}
}
