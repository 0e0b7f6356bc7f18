package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
		s.flow, err = flow.LoadMirrored(ctx, client, name, s.prefix)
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
	isMirror, err := hasMirroredChangelog(ctx, f)
	if !isMirror {
		s.kind, s.flow = FromFlow, f
	}
	return err
}

// hasMirroredChangelog tells a mirror that keeps names from a changelog that was deleted and made
// again. That is empty, since no processor writes to it.
func hasMirroredChangelog(ctx context.Context, f *flow.Flow) (bool, error) {
	table, err := f.Client.Topic(ctx, f.Name.Table())
	if kafka.Missing(err) || err == nil && !flow.IsAnotherTopic(table, f.TableID) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	ends, err := f.Client.Offsets(ctx, table.Name, table.Partitions, kafka.End)
	return slices.ContainsFunc(ends, func(end int64) bool { return end > 0 }), err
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
	if r.Unreadable != nil || r.Flaws.Has(ledger.WrongPartition) || !r.Flaws.Has(ledger.OutOfSequence) {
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
