package transfer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// openFlowOrMirror opens a flow, or else the copy that a mirror has made of it. The prefix may be left out.
func openFlowOrMirror(ctx context.Context, config Config, prefix string) (*source, error) {
	name, err := flow.ParseName(config.Flow)
	if err != nil {
		return nil, err
	}
	client, err := kafka.Connect(ctx, config.Kafka)
	if err != nil {
		return nil, err
	}
	s := &source{kind: FromMirror, topics: client, prefix: prefix, close: client.Close}
	if prefix == "" {
		err = s.findFlow(ctx, client, name)
	}
	if err == nil && s.kind == FromMirror {
		err = s.loadMirror(ctx, client, name)
	}
	if err != nil {
		client.Close()
	}
	return s, err
}

// findFlow loads the flow if this is its own cluster, and otherwise sets the mirror's prefix.
func (s *source) findFlow(ctx context.Context, client *kafka.Client, name flow.Name) error {
	f, err := flow.Load(ctx, client, name)
	if errors.Is(err, flow.ErrNoFlow) {
		return s.findPrefix(ctx, client, name, err)
	}
	if err != nil {
		return err
	}
	isMirror, err := isMirrorWithSameNames(ctx, f)
	if !isMirror {
		s.kind, s.flow = FromFlow, f
	}
	return err
}

// isMirrorWithSameNames tells such a mirror from a flow whose changelog was deleted and made again.
// A mirror has none of the flow's own topics, and no processor writes an entry to a new changelog.
func isMirrorWithSameNames(ctx context.Context, f *flow.Flow) (bool, error) {
	recordedIDs := map[string]string{f.Name.Table(): f.TableID, f.Name.Loop(): f.LoopID, f.Input: f.InputID}
	for name, id := range recordedIDs {
		topic, err := f.Client.Topic(ctx, name)
		if kafka.Missing(err) {
			continue
		}
		if err != nil || !flow.IsAnotherTopic(topic, id) {
			return false, err
		}
	}
	return hasEntry(ctx, f.Client, f.Name.Table())
}

var errEntryFound = errors.New("an entry was found")

func hasEntry(ctx context.Context, client *kafka.Client, changelog string) (bool, error) {
	err := client.ReadAll(ctx, changelog, kafka.Stable, func(r *kafka.Record) error {
		if codec.DecodeEntry(r.Value, new(ledger.Entry)) == nil {
			return errEntryFound
		}
		return nil
	})
	found := errors.Is(err, errEntryFound)
	if found || kafka.Missing(err) {
		return found, nil
	}
	return false, err
}

// loadMirror refuses a mirror with no entry, whose export would pass for that of an empty ledger.
func (s *source) loadMirror(ctx context.Context, client *kafka.Client, name flow.Name) (err error) {
	s.flow, err = flow.LoadMirrored(ctx, client, name, s.prefix)
	if err != nil {
		return err
	}
	found, err := hasEntry(ctx, client, s.prefix+name.Table())
	if err != nil || found {
		return err
	}
	const wayOut = "See that the mirror copies the changelog, and let it catch up"
	return refusal.New(wayOut, "the mirror has no entry in %s", s.prefix+name.Table())
}

func (s *source) findPrefix(ctx context.Context, client *kafka.Client, name flow.Name, noFlow error) error {
	topics, err := client.TopicNames(ctx)
	if err != nil {
		return err
	}
	var mirrors []string
	for _, topic := range topics {
		if alias, isCopy := strings.CutSuffix(topic, "."+name.FlowTopic()); isCopy {
			s.prefix = alias + "."
			mirrors = append(mirrors, s.prefix+string(name))
		}
	}
	switch len(mirrors) {
	case 0:
		return noFlow
	case 1:
		return nil
	}
	return refusal.New("Name one with Config.Flow", "the cluster has several mirrors: %s", strings.Join(mirrors, ", "))
}

// checkMirroredStray refuses a record that is out of sequence, unless the mirror has only repeated it.
// A record that was decided again, after its first transaction was aborted, is accepted later.
func checkMirroredStray(r *chronicle.Record) error {
	isStrayAnyway := r.Unreadable != nil || r.Flaws.Has(ledger.WrongPartition|ledger.OutsideTransaction)
	if isStrayAnyway || !r.Flaws.Has(ledger.OutOfSequence) {
		return nil
	}
	place := fmt.Sprintf("%s has seq %d of %s", r.Place, r.Seq(), r.Subject())
	accepted := r.AcceptedAt().UnixMilli()
	switch {
	case r.Seq() > r.SeqBefore:
		const wayOut = "Mirror the flow's topics again from their beginning, or export from its own cluster"
		return refusal.New(wayOut, "%s, and the mirror lacks seq %d", place, r.SeqBefore+1)
	case accepted > r.AcceptedBeforeMillis || r.Seq() == r.SeqBefore && accepted != r.AcceptedBeforeMillis:
		const wayOut = "Mirror the flow's topics again with consumer.isolation.level=read_committed"
		return refusal.New(wayOut, "%s, and so has another record: the mirror has copied one that was aborted", place)
	}
	return nil
}
