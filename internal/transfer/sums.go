package transfer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/ledger"
)

const (
	maxFaults = 10
	// maxUncorrected bounds the memory of keys that wait for a correction.
	maxUncorrected = 100_000
)

// sums finds whether a history adds up, given the records that count in it.
type sums struct {
	dossier *dossier
	erased  erasure.Sellers
	// next is given each record too.
	next func(*chronicle.Record) error

	counts Counts
	strays int64
	faults []string
	// uncorrected has the fault of each key whose entry misstates its stock, until a correction restates that.
	uncorrected map[string]string
	// ordersSetAside have a record that is set aside. That covers their later records, which rest on it.
	ordersSetAside map[string]bool
}

func newSums(dossier *dossier, erased erasure.Sellers, next func(*chronicle.Record) error) *sums {
	return &sums{
		dossier: dossier, erased: erased, next: next,
		uncorrected: map[string]string{}, ordersSetAside: map[string]bool{},
	}
}

func (s *sums) add(r *chronicle.Record) error {
	s.counts.add(r.Log.Kind, 1)
	if r.IsEntry() {
		s.addEntry(r)
	} else if len(s.dossier.setAside) > 0 && s.dossier.isSetAside(r) {
		s.ordersSetAside[strings.Clone(r.Order.OrderID)] = true
	}
	if (r.LacksCause || r.Flaws&^ledger.Misstated != 0) && !s.isExcused(r) {
		s.fail(r, describeFlaw(r))
	}
	return s.next(r)
}

func (s *sums) isExcused(r *chronicle.Record) bool {
	if r.IsEntry() {
		return s.dossier.isSetAside(r)
	}
	return s.ordersSetAside[r.Order.OrderID]
}

func (s *sums) addEntry(r *chronicle.Record) {
	if r.Entry.Kind == ledger.Correction {
		delete(s.uncorrected, string(r.Entry.RecordKey))
	}
	switch {
	case s.erased.Has(r.Entry.SellerID):
		s.fail(r, "it is an entry of a seller who is said to be erased")
	case !r.Flaws.Has(ledger.Misstated):
	case len(s.uncorrected) < maxUncorrected:
		s.uncorrected[string(r.Entry.RecordKey)] = fmt.Sprintf("%s: %s", r.Place, describeFlaw(r))
	default:
		s.fail(r, describeFlaw(r))
	}
}

func (s *sums) fail(r *chronicle.Record, fault string) {
	if len(s.faults) < maxFaults {
		s.faults = append(s.faults, fmt.Sprintf("%s: %s", r.Place, fault))
	}
}

// finish returns the first few faults.
func (s *sums) finish() []string {
	faults := append(s.faults, slices.Sorted(maps.Values(s.uncorrected))...)
	return faults[:min(len(faults), maxFaults)]
}
