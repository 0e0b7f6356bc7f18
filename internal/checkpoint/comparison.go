package checkpoint

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/ledger"
)

// A Comparison finds whether a history begins with what a statement says.
type Comparison struct {
	statement *Statement
	receipts  []Receipt
	// wasInFlow says that the ledger has been in the flow that was signed.
	wasInFlow bool
	// lacksReceipt says that a seller is erased for whom the checkpoint has no receipt.
	lacksReceipt bool
	digest       *Digest
	// wanted is how many lines of each log the statement covers, and seen how many the log has.
	wanted, seen map[archive.Log]int64
	// hasErasedLine has the logs of orders in which an erasure has changed a line that is covered.
	hasErasedLine map[archive.Log]bool
}

// A Match says how much of a statement has been compared.
type Match struct {
	Entries int64 `json:"entries"`
	Orders  int64 `json:"orderRecords"`
	// ErasedEntries are those for which a receipt has stood in.
	ErasedEntries int64 `json:"erasedEntries"`
	// PartlyComparedOrders are in logs that an erasure has changed. Only their orderId, seq and state are compared.
	PartlyComparedOrders int64 `json:"partlyComparedOrderRecords"`
}

// NewComparison returns one for the history of a ledger that has been in some flows, and has lost some sellers.
func NewComparison(
	statement *Statement, generations []flow.Generation, erased erasure.Sellers, stored *Stored, digest *Digest,
) *Comparison {
	receipts := stored.receiptsFor(statement.ID, erased.Tags())
	digest.skipsErasable = len(receipts) == 0
	wasSigned := func(g flow.Generation) bool { return g.FlowID == statement.FlowID }
	return &Comparison{
		statement: statement, receipts: receipts, digest: digest,
		wasInFlow:    slices.IndexFunc(generations, wasSigned) == statement.Generation-1,
		lacksReceipt: len(receipts) < len(erased),
		wanted:       linesLeft(statement, receipts), seen: map[archive.Log]int64{},
		hasErasedLine: map[archive.Log]bool{},
	}
}

// Add takes in a log's next line.
func (c *Comparison) Add(r *chronicle.Record) error {
	c.seen[r.Log]++
	if c.seen[r.Log] > c.wanted[r.Log] {
		return nil
	}
	if !r.IsEntry() && len(c.receipts) > 0 && hasErasedLine(&r.Order.OrderRecord) {
		c.hasErasedLine[r.Log] = true
	}
	return c.digest.Add(r)
}

func hasErasedLine(r *ledger.OrderRecord) bool { return slices.Contains(r.Lines, ledger.ErasedLine) }

const noReceipt = "an erased seller has no receipt for this checkpoint, " +
	"which is a fault unless the erasure came before it"

// Finish returns the ways in which the history differs from the statement.
func (c *Comparison) Finish(ctx context.Context) (match Match, faults []string, err error) {
	if !c.wasInFlow {
		const fault = "the checkpoint is of flow %s (id %s), and this ledger has never been in that flow"
		return match, []string{fmt.Sprintf(fault, c.statement.Flow, c.statement.FlowID)}, nil
	}
	for _, prefix := range c.statement.Logs {
		fault, err := c.compare(ctx, prefix, &match)
		if err != nil {
			return match, nil, err
		}
		if fault != "" {
			faults = append(faults, fault)
		}
	}
	if len(faults) > 0 && c.lacksReceipt {
		faults = slices.Insert(faults, 0, noReceipt)
	}
	for _, log := range slices.SortedFunc(maps.Keys(c.seen), archive.Log.Compare) {
		if added := c.seen[log] - c.wanted[log]; log.Generation < c.statement.Generation && added > 0 {
			const fault = "%s has gained %d lines, although its flow had ended before the checkpoint"
			faults = append(faults, fmt.Sprintf(fault, log, added))
		}
	}
	return match, faults, nil
}

func (c *Comparison) compare(ctx context.Context, signed Prefix, match *Match) (fault string, err error) {
	log, wanted := signed.Log, c.wanted[signed.Log]
	switch {
	case wanted < 0:
		return fmt.Sprintf("receipts stand for more lines of %s than the checkpoint has signed", log), nil
	case c.seen[log] < wanted:
		return fmt.Sprintf("%s has %d lines, and the checkpoint has signed %d", log, c.seen[log], wanted), nil
	}
	isWhole := wanted == signed.Lines && c.digest.sum(log) == signed.SHA256
	isSame := isWhole
	if !isWhole && (wanted < signed.Lines || c.hasErasedLine[log]) {
		erasable, err := c.digest.erasableSum(ctx, log, c.erasedHashes(log))
		if err != nil {
			return "", err
		}
		isSame = erasable == signed.Erasable
	}
	switch {
	case !isSame:
		return fmt.Sprintf("the first %d lines of %s are not those that the checkpoint has signed", wanted, log), nil
	case log.Kind == archive.Entries:
		match.Entries += wanted
		match.ErasedEntries += signed.Lines - wanted
	case isWhole:
		match.Orders += wanted
	default:
		match.PartlyComparedOrders += wanted
	}
	return "", nil
}

func (c *Comparison) erasedHashes(log archive.Log) map[string]string {
	hashes := map[string]string{}
	for _, receipt := range c.receipts {
		for _, erased := range receipt.Logs {
			if erased.Log == log {
				hashes[receipt.Seller] = erased.SHA256
			}
		}
	}
	return hashes
}
