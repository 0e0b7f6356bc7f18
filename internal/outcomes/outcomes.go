// Package outcomes finds out from Kafka alone what became of the records that one program sent.
//
// An accepted record leaves an entry or an order's record, and a rejected one a rejection. Each
// of those names its source, and is on the sent record's partition. A duplicate leaves nothing.
package outcomes

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// MaxRejections is how many a Summary explains.
const MaxRejections = 20

// ErrNoSources says that the entries do not tell which records they came from.
var ErrNoSources = errors.New("a processor of an older release has written entries that name no source")

// A Summary counts the outcomes of the sent records.
type Summary struct {
	Accepted, Duplicates, Rejected int64
	// Rejections are the first, by file and line.
	Rejections []Rejection
}

// A Rejection says why a row was rejected.
type Rejection struct {
	Row
	Reason ledger.Reason
	Detail string
}

// A Tracker follows the records that are sent after it is made.
type Tracker struct {
	flow       *flow.Flow
	partitions []partition
}

// A partition has what was sent to one of the flow's, and where its output has to be read from.
type partition struct {
	sent                                  sentRecords
	entriesFrom, rejectedFrom, ordersFrom int64
	hasOrders                             bool
	rejections                            []Rejection
}

// NewTracker notes where the flow's output ends now.
func NewTracker(ctx context.Context, f *flow.Flow, withOrders bool) (*Tracker, error) {
	entries, err := f.Client.Offsets(ctx, f.Name.Table(), f.Partitions, kafka.End)
	if err != nil {
		return nil, err
	}
	rejections, err := f.Client.Offsets(ctx, f.Name.Rejected(), f.Partitions, kafka.End)
	orders := make([]int64, f.Partitions)
	if err == nil && withOrders {
		orders, err = f.Client.Offsets(ctx, f.Name.Orders(), f.Partitions, kafka.End)
	}
	if err != nil {
		return nil, err
	}
	t := &Tracker{flow: f}
	for p := range f.Partitions {
		t.partitions = append(t.partitions, partition{
			sent: sentRecords{partition: p}, hasOrders: withOrders,
			entriesFrom: entries[p], rejectedFrom: rejections[p], ordersFrom: orders[p],
		})
	}
	return t, nil
}

// Add notes a record that Kafka has taken. A partition's records must come in order.
func (t *Tracker) Add(partition int32, source ledger.Source, row Row) {
	t.partitions[partition].sent.add(source.Offset, row)
}

// Summarize may be called once, when the processors have passed every record. It waits
// for the orders among them to be decided.
func (t *Tracker) Summarize(ctx context.Context) (Summary, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range t.partitions {
		group.Go(func() error { return t.partitions[i].findTraces(ctx, t.flow) })
	}
	if err := group.Wait(); err != nil {
		return Summary{}, err
	}
	var summary Summary
	for i := range t.partitions {
		summary.add(&t.partitions[i])
	}
	return summary, nil
}

func (s *Summary) add(p *partition) {
	for _, r := range p.sent.runs {
		for _, found := range r.traces {
			switch found {
			case noTrace:
				s.Duplicates++
			case rejected:
				s.Rejected++
			default:
				s.Accepted++
			}
		}
	}
	for _, rejection := range p.rejections {
		s.Rejections = keepFirst(s.Rejections, rejection)
	}
}

// keepFirst puts a rejection in its place, and drops those beyond MaxRejections.
func keepFirst(first []Rejection, r Rejection) []Rejection {
	i, _ := slices.BinarySearchFunc(first, r, func(a, b Rejection) int { return a.compare(b.Row) })
	first = slices.Insert(first, i, r)
	return first[:min(len(first), MaxRejections)]
}

// findTraces reads the rejections last, since an order gets its own only when it is decided.
func (p *partition) findTraces(ctx context.Context, f *flow.Flow) error {
	if len(p.sent.runs) == 0 {
		return nil
	}
	if err := p.readEntries(ctx, f); err != nil {
		return err
	}
	if err := p.awaitOrders(ctx, f); err != nil {
		return err
	}
	return p.readRejections(ctx, f)
}

// readOn visits what transactions have written to a topic since an offset, and moves that to the end.
func (p *partition) readOn(
	ctx context.Context, f *flow.Flow, topic string, from *int64, visit func(*kafka.Record) error,
) error {
	end, err := f.Client.Offset(ctx, topic, p.sent.partition, kafka.End)
	if err != nil {
		return err
	}
	span := kafka.Span{Topic: topic, Partition: p.sent.partition, From: *from, To: end}
	*from = end
	return f.Client.Each(ctx, span, func(r *kafka.Record) error {
		if !r.Transactional() || changelog.IsImported(r) { // an earlier flow's sources may equal the sent ones
			return nil
		}
		return visit(r)
	})
}

func (p *partition) readEntries(ctx context.Context, f *flow.Flow) error {
	throughLoop := f.TookOver()
	var entry ledger.Logged
	return p.readOn(ctx, f, f.Name.Table(), &p.entriesFrom, func(r *kafka.Record) error {
		isOfEvent := changelog.Decode(r, &entry) == nil && entry.HasEvent() && entry.OrderID == ""
		if !isOfEvent || entry.Kind != ledger.Applied {
			return nil
		}
		if throughLoop && entry.Source == ledger.NoSource && !entry.IsOpening() {
			return ErrNoSources
		}
		if found, _ := p.sent.find(entry.Source, throughLoop); found != nil {
			*found = applied
		}
		return nil
	})
}

func (p *partition) readRejections(ctx context.Context, f *flow.Flow) error {
	throughLoop := f.TookOver()
	return p.readOn(ctx, f, f.Name.Rejected(), &p.rejectedFrom, func(r *kafka.Record) error {
		var rejection ledger.Rejection
		if json.Unmarshal(r.Value, &rejection) != nil {
			return nil
		}
		found, row := p.sent.find(rejection.Source, throughLoop)
		if found != nil {
			p.reject(found, Rejection{Row: row, Reason: rejection.Reason, Detail: rejection.Detail})
		}
		return nil
	})
}

// reject passes over a rejection that was written twice, or has outlived a decision that was made again.
func (p *partition) reject(found *trace, rejection Rejection) {
	if *found == rejected || *found == applied {
		return
	}
	*found = rejected
	p.rejections = keepFirst(p.rejections, rejection)
}
