package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"sync"
)

// An ID stands for one event id under one key, in a fixed size. It is half a
// SHA-256, so no producer can make its event collide with another's.
type ID [16]byte

// A hasher is the memory that one ID needs. sha256.Sum256 would be plainer, but
// it allocates where a profile makes the compiler inline it, which slows a restore by a tenth.
type hasher struct {
	sha256 hash.Hash
	bytes  []byte
}

var hashers = sync.Pool{New: func() any { return &hasher{sha256: sha256.New()} }}

func (h *hasher) sum() ID {
	h.sha256.Reset()
	h.sha256.Write(h.bytes)
	h.bytes = h.sha256.Sum(h.bytes[:0])
	return ID(h.bytes)
}

// NewID returns the ID of eventID under key.
func NewID(key, eventID string) ID {
	h := hashers.Get().(*hasher)
	defer hashers.Put(h)
	h.bytes = binary.AppendUvarint(h.bytes[:0], uint64(len(key)))
	h.bytes = append(h.bytes, key...)
	h.bytes = append(h.bytes, eventID...)
	return h.sum()
}

// An idUse keeps apart the IDs that stand for different things.
type idUse byte

const (
	ofConflict idUse = iota
	ofScope
	ofOrderLine
	ofHoldEnd
	ofReversal
	ofLocation
)

// deriveID returns an ID that is no event's: those start with the length of a key, which is never zero.
func deriveID(use idUse, parts ...string) ID {
	h := hashers.Get().(*hasher)
	defer hashers.Put(h)
	h.bytes = append(h.bytes[:0], 0, byte(use))
	for _, part := range parts {
		h.bytes = binary.AppendUvarint(h.bytes, uint64(len(part)))
		h.bytes = append(h.bytes, part...)
	}
	return h.sum()
}

// OfConflict returns the ID that a conflict with this id is remembered under.
// Each content has its own, and the id's first event keeps the plain one.
func (id ID) OfConflict(c Content) ID {
	numbers := binary.AppendVarint(make([]byte, 0, 24), c.TimeMillis)
	numbers = binary.AppendUvarint(numbers, c.Reference)
	return deriveID(ofConflict, string(id[:]), string(numbers), c.Fields, c.LocationID, c.Origin)
}

// IDOfLocation returns an ID that stands for one location of a key.
func IDOfLocation(key, locationID string) ID { return deriveID(ofLocation, key, locationID) }
