// Package folder reads a flow's topics from a server's data folder, with no Kafka. It also
// says what a view must keep there for that, besides its stores.
package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/store"
)

// A Folder is a server's data folder, open to read. It may be the ledger's last copy, so
// nothing in it is ever changed. Its methods may be called from several goroutines at once.
//
// Each partition is whole up to its end, but a server reads them apart. So the ends are of
// slightly different moments, or of very different ones if the server was catching up.
type Folder struct {
	dir      *store.Dir
	snapshot flow.Snapshot
	// topics has the partitions of each topic that is copied.
	topics map[string][]partition
	// rejections is nil if the server had not begun to copy them.
	rejections *documents.Store
}

// Open opens a flow's folder in the --data-dir of a server that has stopped.
func Open(dataDir string, name flow.Name) (*Folder, error) {
	path, err := find(dataDir, name)
	if err != nil {
		return nil, err
	}
	dir, err := store.OpenDirToRead(path)
	if err != nil {
		return nil, err
	}
	f := &Folder{dir: dir, topics: map[string][]partition{}}
	err = f.loadFlow(name)
	if err == nil {
		err = f.openTopics()
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Folder) loadFlow(name flow.Name) (err error) {
	f.snapshot, err = load[flow.Snapshot](f.dir, flowNote)
	switch record := f.snapshot.Record; {
	case errors.Is(err, fs.ErrNotExist):
		return f.whyNoFlow(name)
	case err != nil:
		return err
	case record.Name != name:
		return fmt.Errorf("%s is the folder of flow %s, not of %s", f.dir.Path(), record.Name, name)
	case record.Lineage != nil && f.snapshot.Import.FinishedAt.IsZero():
		return fmt.Errorf("%s holds only part of a ledger: its flow was still being imported", f.dir.Path())
	}
	return nil
}

// whyNoFlow goes by the names of the stores.
func (f *Folder) whyNoFlow(name flow.Name) error {
	namesATopic := func(s string) bool { return strings.Contains(s, "-table-") || strings.Contains(s, ".v1-") }
	switch path := f.dir.Path(); {
	case len(StoreNames(f.dir, name.Table())) > 0:
		return f.ofAnotherRelease()
	case len(StoreNames(f.dir, name.Stock())) > 0:
		return fmt.Errorf("%s is the folder of a stock-only view, which has no history", path)
	case slices.ContainsFunc(f.dir.Names(""), namesATopic):
		return fmt.Errorf("%s is the folder of another flow than %s", path, name)
	case len(f.dir.Names("")) == 0:
		return fmt.Errorf("%s holds nothing yet", path)
	}
	return notAServers(f.dir.Path())
}

func (f *Folder) ofAnotherRelease() error {
	return fmt.Errorf("%s was written by an older release, which kept too little for an export", f.dir.Path())
}

// Close lets a server use the folder again.
func (f *Folder) Close() error {
	if f.rejections != nil {
		f.rejections.Close()
	}
	return f.dir.Close()
}

// Flow returns the flow as the server last read it.
func (f *Folder) Flow() flow.Snapshot { return f.snapshot }

// InputPositions returns, for each input partition, an offset below which the outcome of every
// record is in the folder. It returns nil if none is known.
func (f *Folder) InputPositions() []int64 {
	positions, err := load[Positions](f.dir, positionsNote)
	if err != nil {
		return nil
	}
	for topic, ends := range positions.Ends {
		copied := f.topics[topic]
		for n, end := range ends {
			if n >= len(copied) || copied[n].end < end {
				return nil
			}
		}
	}
	return positions.Input
}
