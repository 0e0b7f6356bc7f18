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

// NewID returns the ID of eventID under key.
func NewID(key, eventID string) ID {
	h := hashers.Get().(*hasher)
	defer hashers.Put(h)
	h.bytes = binary.AppendUvarint(h.bytes[:0], uint64(len(key)))
	h.bytes = append(h.bytes, key...)
	h.bytes = append(h.bytes, eventID...)
	h.sha256.Reset()
	h.sha256.Write(h.bytes)
	h.bytes = h.sha256.Sum(h.bytes[:0])
	return ID(h.bytes)
}

// OfConflict returns the ID that a conflict with this id is remembered under.
// Each content has its own, and the id's first event keeps the plain one.
func (id ID) OfConflict(c Content) ID {
	// No key has length zero, so this is no event's ID.
	hashed := append(make([]byte, 1, 96), id[:]...)
	hashed = binary.AppendVarint(hashed, c.TimeMillis)
	hashed = append(hashed, c.Fields...)
	sum := sha256.Sum256(hashed)
	return ID(sum[:16])
}

// IDs remembers the events that have entries.
type IDs interface {
	// Seen looks an ID up. The content is that of the event being decided; it
	// only lets a store answer sooner.
	Seen(id ID, content Content) (seen Seen, found bool, err error)
}

// A Seen is what is remembered of an event that has an entry.
type Seen struct {
	Content        Content
	Source         Source
	AcceptedMillis int64
	// ByFormat1 says that the event was read by format 1.
	ByFormat1 bool
	// Refusal is the reason of a refused entry.
	Refusal Reason
}

// IsRepeatedBy reports whether an event with this id, read by a format, is the same event.
func (s Seen) IsRepeatedBy(c Content, format Format) bool {
	if s.Content == c {
		return true
	}
	// A later format may find an optional field in it that format 1 overlooked.
	return s.ByFormat1 && format > Format1 && c.Includes(s.Content)
}

// Expired reports whether the event happened and was accepted before a cutoff.
func (s Seen) Expired(cutoffMillis int64) bool {
	return max(s.Content.TimeMillis, s.AcceptedMillis) < cutoffMillis
}

// CanForget reports whether the id has expired, and a repeat of its event would
// be too old for the horizon.
func (s Seen) CanForget(horizonMillis, cutoffMillis int64) bool {
	return s.Expired(cutoffMillis) && s.Content.TimeMillis <= horizonMillis
}
