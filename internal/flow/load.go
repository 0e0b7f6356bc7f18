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
	// Opened says that the opening stock, if there is one, is in the history.
	Opened bool
	// Upgrade is set if the flow was made with format 1 and has been raised.
	Upgrade *Upgrade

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
	f := &Flow{Client: cl}
	err := cl.ReadAll(ctx, name.FlowTopic(), end, func(r *kafka.Record) error { return f.read(name, r) })
	if kafka.Missing(err) || err == nil && f.ID == "" {
		const advice = "`stockledger init` or the first `stockledger process` creates it"
		return nil, fmt.Errorf("%s: %w; %s", name, ErrNoFlow, advice)
	}
	if err != nil {
		return nil, err
	}
	f.Opened = f.Opened || f.Opening == Opening{}
	return f, f.makeDecoders()
}

func (f *Flow) read(name Name, r *kafka.Record) error {
	key := string(r.Key)
	switch {
	case key == openedKey:
		f.Opened = true
	case strings.HasPrefix(key, recordKeyPrefix) && f.ID == "":
		err := json.Unmarshal(r.Value, &f.Record)
		f.FirstFormat = cmp.Or(f.FirstFormat, ledger.Format1)
		known := f.V == RecordVersion && f.FirstFormat <= ledger.LatestFormat
		if err != nil || !known || f.ID == "" || f.Partitions < 1 || f.Name != name {
			return refusal.New(refusal.NewerRelease+", or use another Config.Flow",
				"%s holds a flow record that this release cannot read", r.Topic)
		}
	case strings.HasPrefix(key, upgradeKeyPrefix) && r.Transactional():
		return f.readUpgrade(r)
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
