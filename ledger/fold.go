package ledger

// After returns a key's level after one more entry. The stock is the sum of the
// entries' changes, whatever an entry says that it is.
func (l Level) After(e *Entry) Level {
	return Level{
		Quantity:      l.Quantity + e.Change(),
		Held:          l.Held + e.HeldChange(),
		Seq:           e.Seq,
		UpdatedMillis: e.AcceptedAt.UnixMilli(),
		HasLocations:  l.HasLocations || e.needsLocations(),
	}
}

// A Fold turns one changelog partition into levels, and checks what it folds.
// Every store and every replay uses it, so they all count the same entries.
type Fold struct {
	Partition, Partitions int32
	// StrictFrom is the offset at which format 2 begins. A processor of format 1
	// may have numbered its entries after a record that it should not have counted,
	// so before this offset an entry that is out of sequence still counts.
	StrictFrom int64
}

// Logged is an entry as the changelog holds it.
type Logged struct {
	Entry
	RecordKey     []byte
	Offset        int64
	Transactional bool
}

// Flaws is a set of things that are wrong with a logged entry.
type Flaws uint8

// The flaws.
const (
	// OutsideTransaction: processors write only in transactions.
	OutsideTransaction Flaws = 1 << iota
	// WrongPartition: the key belongs to another partition.
	WrongPartition
	// OutOfSequence: seq is not one more than that of the key's last entry.
	OutOfSequence
	// Overflows: the stock would not fit in 64 bits.
	Overflows
	// Misstated: quantity or held is not the sum so far. The entry's change still counts,
	// and a correction can put the right quantity on record.
	Misstated
)

// Has reports whether the set has a flaw.
func (f Flaws) Has(flaw Flaws) bool { return f&flaw != 0 }

// Folded is what came of folding one entry.
type Folded struct {
	// Before and Level are the key's level before the entry and afterwards.
	Before, Level Level
	Flaws         Flaws
	// Counted is false for a stray: a record that changes nothing.
	Counted bool
}

// Next folds an entry into its key's level.
func (f Fold) Next(level Level, e *Logged) Folded {
	var flaws Flaws
	if !e.Transactional {
		flaws |= OutsideTransaction
	}
	if level.Seq == 0 && Owner(e.RecordKey, f.Partitions) != f.Partition {
		flaws |= WrongPartition
	}
	if e.Seq != level.Seq+1 {
		flaws |= OutOfSequence
	}
	if !sumsFit(level, e) {
		flaws |= Overflows
	}
	var tolerated Flaws
	if e.Offset < f.StrictFrom {
		tolerated = OutOfSequence
	}
	if flaws&^tolerated != 0 {
		return Folded{Before: level, Level: level, Flaws: flaws}
	}
	after := level.After(&e.Entry)
	if e.Quantity != after.Quantity || e.Held != after.Held {
		flaws |= Misstated
	}
	return Folded{Before: level, Level: after, Flaws: flaws, Counted: true}
}

func sumsFit(level Level, e *Logged) bool {
	_, quantityFits := add(level.Quantity, e.Change())
	_, heldFits := add(level.Held, e.HeldChange())
	return quantityFits && heldFits
}

// add returns a + b, and whether that fits in an int64.
func add(a, b int64) (sum int64, fits bool) {
	sum = a + b
	return sum, (b > 0) == (sum > a)
}
