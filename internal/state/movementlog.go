package state

import (
	"encoding/binary"
	"slices"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// A movementLog is the movements of one cut, while they are in memory. It belongs to the
// goroutine that stages or folds; once it is sealed, another may read its rows.
type movementLog struct {
	// rows have a location's key, and a movement as their value.
	rows        store.RowLog
	latestNanos int64
	// key is used again for the next row.
	key []byte

	// byLocation is filled only by a search. It covers the first indexed rows, of which
	// the last is at lastPlace.
	byLocation map[string][]indexedMovement
	indexed    int
	lastPlace  uint32
}

type indexedMovement struct {
	place uint32
	// latestNanos is the latest time of this and the location's earlier movements in the log.
	latestNanos int64
}

const hashBytes = 4

// locationKey writes over a buffer. The key starts with a hash of the rest, by which a run is sorted.
func locationKey(buffer []byte, location ledger.KeyedLocation) []byte {
	key := append(buffer[:0], make([]byte, hashBytes)...)
	key = append(store.AppendText(key, location.Key), location.LocationID...)
	binary.BigEndian.PutUint32(key, store.Checksum(key[hashBytes:]))
	return key
}

// A movement is its time in timeBytes, and then its quantity as a varint.
const timeBytes = 8

func nanosOf(movement []byte) int64 { return int64(binary.LittleEndian.Uint64(movement)) }

// visitLater visits the quantities of those of some movements that are later than a time.
func visitLater(movements store.Reader, after int64, visit func(quantity int64)) {
	for len(movements) > 0 {
		nanos := nanosOf(movements)
		movements = movements[timeBytes:]
		if quantity := movements.Number(); nanos > after {
			visit(quantity)
		}
	}
}

func (l *movementLog) add(location ledger.KeyedLocation, nanos, quantity int64) {
	movement := make([]byte, 0, timeBytes+binary.MaxVarintLen64)
	movement = binary.AppendVarint(binary.LittleEndian.AppendUint64(movement, uint64(nanos)), quantity)
	l.key = locationKey(l.key, location)
	l.rows.Add(l.key, movement)
	l.latestNanos = max(l.latestNanos, nanos)
}

func (l *movementLog) index() {
	if l.byLocation == nil {
		l.byLocation = map[string][]indexedMovement{}
	}
	for place, key := range l.rows.From(l.lastPlace) {
		if l.indexed > 0 && place == l.lastPlace {
			continue
		}
		_, movement := l.rows.At(place)
		latest := nanosOf(movement)
		earlier := l.byLocation[string(key)]
		if len(earlier) > 0 {
			latest = max(latest, earlier[len(earlier)-1].latestNanos)
		}
		l.byLocation[string(key)] = append(earlier, indexedMovement{place: place, latestNanos: latest})
		l.lastPlace = place
		l.indexed++
	}
}

func (l *movementLog) movedAfter(location []byte, after int64, visit func(quantity int64)) {
	if l.latestNanos <= after {
		return
	}
	l.index()
	for _, indexed := range slices.Backward(l.byLocation[string(location)]) {
		if indexed.latestNanos <= after {
			return
		}
		_, movement := l.rows.At(indexed.place)
		visitLater(movement, after, visit)
	}
}
