package gokaio

import (
	"encoding/binary"

	"github.com/lovoo/goka"
	"github.com/lovoo/goka/storage"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/items"
	"github.com/stockledger/stockledger/internal/state"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// An update is what the callback sets as a key's value.
type update struct {
	state.Update
	// encoded is used again for the partition's next update.
	encoded []byte
}

// tableCodec is the codec of the group table. A value that is read is the key's
// level. One that is written has two parts, since Goka gives the same bytes to its
// storage and to its producer: the store's update, and the changelog's entry.
type tableCodec struct{}

const storedLengthBytes = 2

func (tableCodec) Encode(value any) ([]byte, error) {
	u := value.(*update)
	encoded := append(u.encoded[:0], make([]byte, storedLengthBytes)...)
	encoded = store.AppendLevel(store.AppendLevel(encoded, u.Before), u.After)
	encoded = ledger.AppendEntry(append(encoded, u.ID[:]...), u.Entry)
	binary.LittleEndian.PutUint16(encoded, uint16(len(encoded)-storedLengthBytes))
	u.encoded = codec.AppendEntry(encoded, u.Entry)
	return u.encoded, nil
}

func splitUpdate(encoded []byte) (stored, entry []byte) {
	entryStart := storedLengthBytes + int(binary.LittleEndian.Uint16(encoded))
	return encoded[storedLengthBytes:entryStart], encoded[entryStart:]
}

// readUpdate reads the stored part into an entry, whose texts then share its memory.
func readUpdate(stored []byte, entry *ledger.Entry) state.Update {
	u := state.Update{Entry: entry, Before: store.ReadLevel(stored), After: store.ReadLevel(stored[store.LevelBytes:])}
	rest := stored[2*store.LevelBytes:]
	u.ID = ledger.ID(rest)
	ledger.ReadEntry(items.SharedText(rest[len(u.ID):]), entry)
	return u
}

// A levelRow is the value that is read. A pointer to it takes no allocation, as a ledger.Level would.
type levelRow [store.LevelBytes]byte

func (row *levelRow) level() ledger.Level { return store.ReadLevel(row[:]) }

func (tableCodec) Decode(value []byte) (any, error) { return (*levelRow)(value), nil }

// groupStorage is an owner's store as the storage of the group table.
type groupStorage struct {
	*tablePartition
	store *state.Store
	fail  func(error)
	// value is used again for the next Get. Only the partition's callback reads.
	value []byte
	// entry is used again for the next Set.
	entry ledger.Entry
}

func (p *Processor) newStorage(_ string, partition int32) (storage.Storage, error) {
	if int(partition) >= len(p.Table.partitions) { // an input partition that was added later owns no key
		return storage.NewNull(), nil
	}
	base := &p.Table.partitions[partition]
	claim := p.Claims[partition]
	if claim == nil { // a standby's
		return base, nil
	}
	return &groupStorage{tablePartition: base, store: claim.store, fail: p.Fail}, nil
}

// Get does not return its error. If Goka is stopping, it would carry on after one
// as if the key were new.
func (s *groupStorage) Get(key string) ([]byte, error) {
	level, err := s.store.Level(key)
	if err != nil {
		s.fail(err)
	}
	s.value = store.AppendLevel(s.value[:0], level)
	return s.value, nil
}

// Set only stages the entry. Its rows reach the disk after their transaction has committed.
func (s *groupStorage) Set(key string, value []byte) error {
	stored, _ := splitUpdate(value)
	if err := s.store.Stage(key, readUpdate(stored, &s.entry)); err != nil {
		s.fail(err)
	}
	return nil
}

// producer puts what Goka writes to the table topic in the transaction of the key's partition.
type producer struct{ processor *Processor }

func (p producer) Emit(_, key string, value []byte) *goka.Promise {
	claim := p.processor.Claims[ledger.Owner([]byte(key), int32(len(p.processor.Table.partitions)))]
	_, entry := splitUpdate(value)
	claim.decider.AddEntry(key, entry)
	return claim.kept
}

func (p producer) EmitWithHeaders(topic, key string, value []byte, _ goka.Headers) *goka.Promise {
	return p.Emit(topic, key, value)
}

func (producer) Close() error { return nil }

// keptPromise tells Goka to carry on. The transaction's commit decides the outcome.
func keptPromise() *goka.Promise {
	_, finish := goka.NewPromiseWithFinisher()
	return finish(nil, nil)
}
