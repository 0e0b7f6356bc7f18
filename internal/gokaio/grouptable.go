package gokaio

import (
	"github.com/lovoo/goka"
	"github.com/lovoo/goka/storage"

	"github.com/stockledger/stockledger/codec"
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
// level, and one that is written is the changelog's entry.
type tableCodec struct{}

func (tableCodec) Encode(value any) ([]byte, error) {
	u := value.(*update)
	u.encoded = codec.AppendEntry(u.encoded[:0], u.Entry)
	return u.encoded, nil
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
	// update is the claim's, which the callback fills in and sets as the key's value.
	update *update
}

func (p *Processor) newStorage(_ string, partition int32) (storage.Storage, error) {
	if int(partition) >= len(p.Table.partitions) { // an input partition that was added later owns no key
		return storage.NewNull(), nil
	}
	base := &p.Table.partitions[partition]
	claim := p.Claim
	if claim == nil || claim.partition != partition { // a standby's
		return base, nil
	}
	return &groupStorage{tablePartition: base, store: claim.store, update: claim.update, fail: p.Fail}, nil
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
// The bytes are those of the claim's update, which spares decoding them again.
func (s *groupStorage) Set(key string, _ []byte) error {
	if err := s.store.Stage(key, s.update.Update); err != nil {
		s.fail(err)
	}
	return nil
}

// producer puts what Goka writes to the table topic in the transaction of the claim's partition.
type producer struct{ claim *Claim }

func (p producer) Emit(_, key string, value []byte) *goka.Promise {
	p.claim.decider.AddEntry(key, value)
	return p.claim.kept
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
