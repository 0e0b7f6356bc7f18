package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// A Flow is what the flow topic said at one moment, with a connection to its cluster.
type Flow struct {
	Record
	Client *kafka.Client
	// Opened says that init has finished: the opening stock, if there is one, is in the
	// history, and the earlier ids, if it knows them, are on their way there.
	Opened bool
	// Upgrade is set if the flow was made with format 1 and has been raised.
	Upgrade *Upgrade
	// Import is zero unless the flow has a Lineage. Such a flow is Opened once that has finished.
	Import Import

	// Earlier is zero until init has copied some ids from before the start.
	Earlier EarlierCopy

	horizons map[int32]keptHorizon
	// wasUpgraded says that the barrier came in a transaction, as it does with an upgrade.
	wasUpgraded bool
	// newerHorizon says that a later release has written a horizon.
	newerHorizon      bool
	hasRegistryRecord bool
	kept              keptRecords
	isMirrored        bool

	// firstDecoder reads by the flow's first format, and decoder by its present one.
	firstDecoder, decoder *codec.Decoder
}

// ErrNoFlow says that the cluster has no record of the flow.
var ErrNoFlow = errors.New("the flow does not exist yet")

// Open connects to a cluster and loads a flow. The caller closes its Client.
func Open(ctx context.Context, config cluster.Config, name string) (*Flow, error) {
	parsed, err := ParseName(name)
	if err != nil {
		return nil, err
	}
	cl, err := kafka.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	f, err := Load(ctx, cl, parsed)
	if err != nil {
		cl.Close()
	}
	return f, err
}

// Load reads a flow. It does not wait for a transaction that is open, such as a
// long one that writes the opening stock.
func Load(ctx context.Context, cl *kafka.Client, name Name) (*Flow, error) {
	return load(ctx, cl, name, kafka.Stable)
}

// Latest reads the flow again, and is sure to see an upgrade that has been committed.
func (f *Flow) Latest(ctx context.Context) (*Flow, error) {
	latest, err := load(ctx, f.Client, f.Name, kafka.End)
	if errors.Is(err, ErrNoFlow) || err == nil && latest.ID != f.ID {
		return nil, refusal.New(refusal.NewFlow, "%s no longer holds the record of flow %s", f.Name.FlowTopic(), f.Name)
	}
	return latest, err
}

func load(ctx context.Context, cl *kafka.Client, name Name, end kafka.Bound) (*Flow, error) {
	f := newFlow(cl)
	if err := f.load(ctx, name, name.FlowTopic(), end); err != nil {
		return nil, err
	}
	return f, nil
}

func newFlow(cl *kafka.Client) *Flow {
	return &Flow{Client: cl, horizons: map[int32]keptHorizon{}, kept: keptRecords{}}
}

func (f *Flow) load(ctx context.Context, name Name, topic string, end kafka.Bound) error {
	err := f.Client.ReadAll(ctx, topic, end, func(r *kafka.Record) error { return f.read(name, r) })
	if kafka.Missing(err) || err == nil && f.ID == "" {
		const advice = "`stockledger init` or the first `stockledger process` creates it"
		return fmt.Errorf("%s: %w; %s", name, ErrNoFlow, advice)
	}
	if err != nil {
		return err
	}
	if err := f.checkUpgradeKept(); err != nil {
		return err
	}
	f.UsesRegistry = f.UsesRegistry || f.hasRegistryRecord
	f.Opened = f.Opened || f.Opening == Opening{} && !f.KnowsEarlierIDs
	if f.Lineage != nil {
		f.Opened, f.Start = !f.IsImporting(), f.Import.Start
	}
	return f.makeDecoders()
}

// read takes in one record of the flow topic. Anyone may have written it, so one that
// no release can have written changes nothing. Only a flow's proposal and the note of a registry
// are written outside a transaction.
func (f *Flow) read(name Name, r *kafka.Record) error {
	f.kept.noteOverwrite(r)
	switch key := string(r.Key); {
	case strings.HasPrefix(key, recordKeyPrefix):
		return f.readRecord(name, r)
	case key == barrierKey:
		f.readBarrier(r)
	case key == registryKey:
		f.readRegistry(r)
	case !r.Transactional() && !f.isMirrored:
	case key == openedKey && versionOf(r) > 0:
		f.Opened = true
		f.kept.keep(r)
	case strings.HasPrefix(key, upgradeKeyPrefix):
		return f.readUpgrade(r)
	case strings.HasPrefix(key, horizonKeyPrefix):
		f.readHorizon(r)
	case key == earlierKey:
		f.readEarlier(r)
	case key == importKey:
		f.readImport(r)
	}
	return nil
}

// versionOf returns a record's "v", or zero if it has none.
func versionOf(r *kafka.Record) int {
	var versioned struct {
		V int `json:"v"`
	}
	if json.Unmarshal(r.Value, &versioned) != nil {
		return 0
	}
	return versioned.V
}

func (f *Flow) readRecord(name Name, r *kafka.Record) error {
	var record Record
	err := json.Unmarshal(r.Value, &record)
	record.FirstFormat = cmp.Or(record.FirstFormat, ledger.Format1)
	isNewer := versionOf(r) > RecordVersion || record.V == RecordVersion && record.FirstFormat > ledger.LatestFormat
	isSound := err == nil && record.V == RecordVersion && record.Name == name && record.Partitions > 0 &&
		record.ID != "" && string(r.Key) == recordKeyPrefix+record.ID
	// Once a processor has written the winner again, a proposal that lost may be in front of it.
	isWinnerAgain := (r.Transactional() || f.isMirrored) && record.TableID == f.TableID
	switch {
	case isNewer && f.ID == "":
		return refusal.New(refusal.NewerRelease+", or use another Config.Flow",
			"%s holds a flow record that this release cannot read", r.Topic)
	case isSound && !isNewer && (f.ID == "" || isWinnerAgain):
		delete(f.kept, recordKeyPrefix+f.ID)
		f.Record = record
		f.kept.keep(r)
	}
	return nil
}

func (f *Flow) makeDecoders() (err error) {
	f.firstDecoder, err = codec.Rules{Format: f.FirstFormat}.NewDecoder(f.Mapping)
	if err == nil {
		f.decoder, err = f.Rules().NewDecoder(f.Mapping)
	}
	if err != nil {
		return refusal.New(refusal.NewerRelease, "the flow record's way of decoding is not understood: %v", err)
	}
	return nil
}
