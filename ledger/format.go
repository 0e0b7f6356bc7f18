package ledger

// A Format is a generation of the rules by which a flow's input is read and decided.
type Format int

// The formats.
const (
	// Format1 reads fields by their exact names, and writes no entry for a conflict.
	Format1 Format = 1
	// Format2 also reads other spellings of those names. Its entries name their
	// operation, and include conflicts.
	Format2 Format = 2
	// LatestFormat is that of a new flow.
	LatestFormat = Format2
)

// ReadsOtherSpellings reports whether seller_id is read as sellerId, and so on.
func (f Format) ReadsOtherSpellings() bool { return f >= Format2 }

// ReadsSchemas reports whether a value is read by its schema, and a change stream as its changes.
func (f Format) ReadsSchemas() bool { return f >= Format2 }

// RecordsConflicts reports whether a conflict gets an entry.
func (f Format) RecordsConflicts() bool { return f >= Format2 }

// NamesOperations reports whether entries say which operation they record.
func (f Format) NamesOperations() bool { return f >= Format2 }

// The "v" of each kind of stored record. One changes only if a reader of the
// version before it would misread the record; a new field does not change it.
const (
	EntryVersion     = 1
	RejectionVersion = 1
	RepairVersion    = 1
)
