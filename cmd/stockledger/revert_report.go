package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math/big"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/stockledger/stockledger/revert"
)

var matchColumns = []column[revert.Match]{
	textColumn("status", func(m revert.Match) string { return string(m.Status) }),
	textColumn("sellerId", func(m revert.Match) string { return m.SellerID }),
	textColumn("sku", func(m revert.Match) string { return m.SKU }),
	textColumn("locationId", func(m revert.Match) string { return m.LocationID }),
	textColumn("toLocationId", func(m revert.Match) string { return m.ToLocationID }),
	textColumn("origin", func(m revert.Match) string { return m.Origin }),
	textColumn("eventId", func(m revert.Match) string { return m.EventID }),
	textColumn("orderId", func(m revert.Match) string { return m.OrderID }),
	numberColumn("seq", func(m revert.Match) int64 { return m.Seq }),
	timeColumn("acceptedAt", func(m revert.Match) time.Time { return m.AcceptedAt }),
	numberColumn("deltaQuantity", func(m revert.Match) int64 { return m.DeltaQuantity }),
	numberColumn("transferQuantity", func(m revert.Match) int64 { return m.TransferQuantity }),
	numberColumn("change", func(m revert.Match) int64 { return m.Change }),
	numberColumn("movedBack", func(m revert.Match) int64 { return m.MovedBack }),
	textColumn("refusal", func(m revert.Match) string { return string(m.Refusal) }),
}

var pastRevertColumns = []column[revert.Report]{
	textColumn("id", func(r revert.Report) string { return r.ID }),
	textColumn("result", describeRevertResult),
	textColumn("runBy", func(r revert.Report) string { return r.RunBy }),
	textColumn("filter", func(r revert.Report) string { return describeRevertFilter(r.Filter) }),
	textColumn("reason", func(r revert.Report) string { return r.Reason }),
}

var revertStatusTexts = map[revert.Status]string{
	revert.ToReverse:       "would be reversed",
	revert.Reversed:        "reversed",
	revert.AlreadyReversed: "already reversed",
	revert.Count:           "left: a count cannot be reversed; send a later count",
	revert.Hold:            "left: holding and freeing move no stock; release a hold that is still open",
	revert.OrderLine:       "left: an order stays whole; release it if it is held, or send its return as adjustments",
	revert.Reversal:        "left: a reversal cannot be reversed; send the event that it undid again, with a new id",
	revert.Opening:         "left: opening stock; send a count or an adjustment",
	revert.Forgotten:       "left: the flow has forgotten ids this old; send the opposite adjustment",
	revert.Refused:         "left: the ledger refused the reversal",
	revert.Undecided:       "with no outcome yet",
}

func printRevert(w io.Writer, report *revert.Report) error {
	out := bufio.NewWriter(w)
	filter := safe(describeRevertFilter(report.Filter))
	if report.Matched == 0 && report.Error == "" {
		fmt.Fprintf(out, "No applied entry matches %s. Nothing was reversed.\n", filter)
	} else {
		fmt.Fprintf(out, "%s %s\n", countAs(report.Matched, "applied entry matches", "applied entries match"), filter)
		for _, group := range report.Groups {
			printRevertGroup(out, group)
		}
		printRevertTotals(out, report)
	}
	if report.Backlog > 0 {
		const notice = "Not included: %s that no processor has decided yet. --execute waits for them.\n"
		fmt.Fprintf(out, notice, count(report.Backlog, "record"))
	}
	return out.Flush()
}

func printRevertTotals(w io.Writer, report *revert.Report) {
	fmt.Fprintln(w)
	added, removed, moved := withCommas(report.Added), withCommas(report.Removed), withCommas(report.MovedBack)
	switch {
	case report.Executed:
		const totals = "Units put back in stock: %s. Units taken out: %s. Units moved back: %s.\n"
		fmt.Fprintf(w, totals, added, removed, moved)
		fmt.Fprintf(w, "Revert %s: %s.\n", report.ID, describeRevertResult(*report))
	case report.Entries(revert.ToReverse) > 0:
		const totals = "Units to put back in stock: %s. Units to take out: %s. Units to move back: %s.\n"
		fmt.Fprintf(w, totals, added, removed, moved)
		fmt.Fprintln(w, "Nothing was changed. Add --execute to reverse them, or --csv to list every entry.")
	default:
		fmt.Fprintln(w, "There is nothing to reverse.")
	}
}

func printRevertGroup(w io.Writer, group revert.Group) {
	fmt.Fprintf(w, "\n%s %s\n", humanize.Comma(group.Entries), revertStatusTexts[group.Status])
	for _, m := range group.Examples {
		line := fmt.Sprintf("%s %s, seq %d: %s, %s", m.SellerID, m.SKU, m.Seq, m.EventID, describeMovement(m))
		if m.Refusal != "" {
			line += ", " + string(m.Refusal)
		}
		fmt.Fprintln(w, "  "+safe(line))
	}
	if more := group.Entries - int64(len(group.Examples)); more > 0 {
		fmt.Fprintf(w, "  and %s more\n", humanize.Comma(more))
	}
}

func describeMovement(m revert.Match) string {
	switch {
	case m.ToLocationID != "":
		from := cmp.Or(m.LocationID, "the location with no name")
		return fmt.Sprintf("%d from %s to %s", m.TransferQuantity, from, m.ToLocationID)
	case m.LocationID != "":
		return fmt.Sprintf("%+d at %s", m.DeltaQuantity, m.LocationID)
	}
	return fmt.Sprintf("%+d", m.DeltaQuantity)
}

// withCommas copies the number, because humanize uses its argument up.
func withCommas(n *big.Int) string { return humanize.BigComma(new(big.Int).Set(n)) }

func describeRevertResult(r revert.Report) string {
	result := fmt.Sprintf("%s reversed, %s left", humanize.Comma(r.Entries(revert.Reversed)), humanize.Comma(r.Left()))
	switch {
	case r.Type == revert.TypeBegun:
		return "running, or killed"
	case r.Error != "":
		return "ended early, with " + result
	}
	return result
}

// describeRevertFilter gives flags that mean the same later, which "--accepted-from 2h" does not.
func describeRevertFilter(f revert.Filter) string {
	var flags []string
	addTime := func(name string, at time.Time) {
		if !at.IsZero() {
			flags = append(flags, fmt.Sprintf("--%s %s", name, at.UTC().Format(time.RFC3339Nano)))
		}
	}
	addText := func(name, text string) {
		if text != "" {
			flags = append(flags, fmt.Sprintf("--%s %q", name, text))
		}
	}
	addTime("accepted-from", f.AcceptedFrom)
	addTime("accepted-to", f.AcceptedTo)
	addText("seller", f.SellerID)
	addText("sku", f.SKU)
	for _, id := range f.EventIDs {
		addText("id", id)
	}
	addText("id-prefix", f.IDPrefix)
	addText("reference", f.Reference)
	for _, exception := range f.Except {
		addText("except", exception.String())
	}
	return strings.Join(flags, " ")
}
