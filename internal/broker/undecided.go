package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/disk"
)

// undecidedNotes is a folder with a file for each transaction whose producer has not asked to commit it.
//
// A producer from before Kafka 4.0 keeps its epoch from one transaction to the
// next. In the logs alone, its open transaction then looks like the rest of its
// last committed one. Only such producers send AddPartitionsToTxn.
type undecidedNotes string

func undecidedNotesIn(dir string) undecidedNotes {
	return undecidedNotes(filepath.Join(dir, "undecided"))
}

func (n undecidedNotes) path(txn transaction) string {
	return filepath.Join(string(n), fmt.Sprintf("%d-%d", txn.producer, txn.epoch))
}

// keep updates the notes before the cluster acts on each request. A request that cannot be noted fails.
func (n undecidedNotes) keep(cluster *kfake.Cluster) {
	cluster.ControlKey(kmsg.AddPartitionsToTxn.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		add := req.(*kmsg.AddPartitionsToTxnRequest)
		err := n.add(transaction{producer: add.ProducerID, epoch: add.ProducerEpoch})
		return nil, err, err != nil
	})
	cluster.ControlKey(kmsg.EndTxn.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		end := req.(*kmsg.EndTxnRequest)
		txn := transaction{producer: end.ProducerID, epoch: end.ProducerEpoch}
		if !end.Commit || !n.has(txn) {
			return nil, nil, false
		}
		err := disk.Remove(n.path(txn))
		return nil, err, err != nil
	})
}

func (n undecidedNotes) add(txn transaction) error {
	if err := os.MkdirAll(string(n), 0o700); err != nil {
		return err
	}
	return disk.WriteFile(n.path(txn), nil)
}

func (n undecidedNotes) has(txn transaction) bool {
	_, err := os.Stat(n.path(txn))
	return !errors.Is(err, fs.ErrNotExist)
}

// clear is for when no transaction is open.
func (n undecidedNotes) clear() error { return os.RemoveAll(string(n)) }
