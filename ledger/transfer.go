package ledger

// Transfer moves stock from one of a key's locations to another, in one entry.
var Transfer = &Operation{
	Name:       "transfer",
	Field:      FieldTransferQuantity,
	With:       []*Field{FieldToLocationID, FieldMinQuantity},
	Reversible: true,
	Guard:      func(*Event) *Field { return FieldMinQuantity },
	Check:      checkTransfer,
	Decide:     decideTransfer,
}

// The fields of Transfer.
var (
	FieldTransferQuantity = &Field{
		Name: "transferQuantity", Tag: 12, Since: Format2, Compared: true,
		OptionalNumber: func(e *Event) **int64 { return &e.TransferQuantity },
	}
	FieldToLocationID = &Field{
		Name: "toLocationId", Tag: 13, Since: Format2, Compared: true,
		Text: func(e *Event) *string { return &e.ToLocationID },
	}
)

func checkTransfer(e *Event) *Fault {
	switch e.ToLocationID {
	case "":
		return Faultf(Invalid, "toLocationId is missing")
	case e.LocationID:
		return Faultf(Invalid, "toLocationId is the same as locationId")
	}
	return checkAtLeast(e, FieldTransferQuantity, 1)
}

func decideTransfer(state *State, e *Event) (Effect, error) {
	return state.move(move{
		locationID: e.LocationID, toLocationID: e.ToLocationID, quantity: -*e.TransferQuantity,
		nanos: e.EventTime.UnixNano(), minimum: e.MinQuantity,
	})
}
