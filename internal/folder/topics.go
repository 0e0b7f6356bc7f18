package folder

import (
	"context"
	"fmt"

	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/store"
)

// A partition is the folder's copy of one partition of a topic.
type partition struct {
	end int64
	// scan is as store.LogReader.Scan. It may stop short of end, where no records are left.
	scan func(ctx context.Context, from int64, visit visitRun) error
}

type visitRun = func(records store.Reader, reaches int64) (more bool)

func (f *Folder) openTopics() error {
	saved, err := f.snapshot.Flow()
	if err != nil {
		return err
	}
	for _, open := range []func(*flow.Flow) error{f.openChangelog, f.openOrders, f.openEvidence, f.openRejections} {
		if err := open(saved); err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) openChangelog(saved *flow.Flow) error {
	topic := saved.Name.Table()
	for n := range saved.Partitions {
		name := PartitionStoreName(topic, saved.TableID, n)
		if err := f.addLog(topic, name, 0, f.dir.Peek(name).Position); err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) openOrders(saved *flow.Flow) error {
	if !saved.Format().HasOrders() {
		return nil
	}
	topic := saved.Name.Orders()
	name, found := f.latestStore(topic)
	if !found {
		return fmt.Errorf("%s has no copy of %s", f.dir.Path(), topic)
	}
	for n, position := range f.dir.PeekPositions(name, saved.Partitions) {
		if err := f.addLog(topic, name, n, position); err != nil {
			return err
		}
	}
	return nil
}

// openEvidence takes a missing store for an empty one: a view drops its copy if Kafka loses only this topic.
func (f *Folder) openEvidence(saved *flow.Flow) error {
	topic := saved.Name.Evidence()
	name, found := f.latestStore(topic)
	if !found {
		f.topics[topic] = make([]partition, 1)
		return nil
	}
	return f.addLog(topic, name, 0, f.dir.PeekPositions(name, 1)[0])
}

// openRejections takes a missing store as openEvidence does.
func (f *Folder) openRejections(saved *flow.Flow) (err error) {
	topic := saved.Name.Rejected()
	f.topics[topic] = make([]partition, saved.Partitions)
	name, found := f.latestStore(topic)
	if !found {
		return nil
	}
	if documents.IsOfAnotherRelease(f.dir, name) {
		return f.ofAnotherRelease()
	}
	f.rejections, err = documents.OpenToRead(f.dir, name, saved.Partitions)
	if err != nil {
		return fmt.Errorf("read the copy of %s: %w", topic, err)
	}
	for n := range saved.Partitions {
		scan := func(ctx context.Context, from int64, visit visitRun) error {
			return f.rejections.ScanRecords(ctx, n, from, visit)
		}
		f.topics[topic][n] = partition{end: f.rejections.Position(n), scan: scan}
	}
	return nil
}

// latestStore passes over a copy from before the brokers gave the topic an id, whose name sorts first.
func (f *Folder) latestStore(topic string) (name string, found bool) {
	names := StoreNames(f.dir, topic)
	if len(names) == 0 {
		return "", false
	}
	return names[len(names)-1], true
}

// addLog makes a store's record log the topic's next partition.
func (f *Folder) addLog(topic, storeName string, number int, rowsReach int64) error {
	log, err := f.dir.ReadLog(storeName, number, rowsReach)
	if err != nil {
		return fmt.Errorf("read the copy of %s partition %d: %w", topic, len(f.topics[topic]), err)
	}
	scan := func(_ context.Context, from int64, visit visitRun) error { return log.Scan(from, visit) }
	f.topics[topic] = append(f.topics[topic], partition{end: log.End(), scan: scan})
	return nil
}
