package sheet

import "github.com/stockledger/stockledger/ledger"

// ReportColumns are those of a report, whether the command prints it or the server sends it.
var ReportColumns = []Column[ledger.ReportRow]{
	TextColumn("sellerId", func(r ledger.ReportRow) string { return r.SellerID }),
	TextColumn("sku", func(r ledger.ReportRow) string { return r.SKU }),
	TextColumn("locationId", func(r ledger.ReportRow) string { return r.LocationID }),
	NumberColumn("opening", func(r ledger.ReportRow) int64 { return r.Opening }),
	NumberColumn("in", func(r ledger.ReportRow) int64 { return r.In }),
	NumberColumn("out", func(r ledger.ReportRow) int64 { return r.Out }),
	NumberColumn("variance", func(r ledger.ReportRow) int64 { return r.Variance }),
	NumberColumn("closing", func(r ledger.ReportRow) int64 { return r.Closing }),
}
