package replay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/stockledger/stockledger/internal/disk"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// repairsAtOnce is how many commands are in memory while they are sent.
const repairsAtOnce = 2000

// A repair is what would mend one key in the changelog and the stock topic.
type repair struct {
	Command intake.Command
	// StockOffset is where the key's stock record is. It leads to a key that is too long to keep.
	StockOffset int64
}

func (r *repair) hasLedgerKey() bool { return len(r.Command.Key) <= ledger.MaxKeyBytes }

// A repairList waits on disk until reconciliation has passed, since every key may be in it.
type repairList struct {
	mu         sync.Mutex
	file       *disk.TempFile
	buffer     *bufio.Writer
	encoder    *gob.Encoder
	partitions map[int32]bool
}

func newRepairList(tempDir string) (*repairList, error) {
	file, err := disk.NewTempFile(tempDir)
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriter(file)
	return &repairList{file: file, buffer: buffer, encoder: gob.NewEncoder(buffer), partitions: map[int32]bool{}}, nil
}

func (l *repairList) add(r repair) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partitions[r.Command.Partition] = true
	return l.encoder.Encode(r)
}

func (l *repairList) each(visit func(*repair) error) error {
	if err := l.buffer.Flush(); err != nil {
		return err
	}
	if _, err := l.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	decoder := gob.NewDecoder(l.file)
	for {
		var r repair
		err := decoder.Decode(&r)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(&r); err != nil {
			return err
		}
	}
}

// sendCommands asks the owners for their keys' repairs, and reports whether there were any.
func (in *inspection) sendCommands(ctx context.Context) (sent bool, err error) {
	var commands []intake.Command
	send := func() error {
		in.advance("sending repairs", 0)
		err := kafka.OutlastElection(ctx, func() error { return intake.SendRepairs(ctx, in.flow, commands) })
		commands, sent = commands[:0], true
		return err
	}
	err = in.repairs.each(func(r *repair) error {
		if r.hasLedgerKey() {
			commands = append(commands, r.Command)
		}
		if len(commands) < repairsAtOnce {
			return nil
		}
		return send()
	})
	if err == nil && len(commands) > 0 {
		err = send()
	}
	return sent, err
}

// deleteOversizedKeys deletes the stock records whose key is too long for the ledger. No owner
// writes such a key, so there is none to ask, and no partition can be blocked by its size.
func (in *inspection) deleteOversizedKeys(ctx context.Context) error {
	return in.repairs.each(func(r *repair) error {
		if r.hasLedgerKey() {
			return nil
		}
		at := locate(r.Command.Partition, r.StockOffset)
		err := in.readAt(ctx, in.flow.Name.Stock(), at, func(record *kafka.Record) error {
			if string(keyName(record.Key)) != r.Command.Key {
				return nil
			}
			deletion := kafka.Record{Topic: record.Topic, Partition: record.Partition, Key: bytes.Clone(record.Key)}
			return kafka.OutlastElection(ctx, func() error { return in.flow.Client.PublishAlone(ctx, deletion) })
		})
		if err != nil {
			const problem = "delete the oversized key at partition %d offset %d of the stock topic: %w"
			return fmt.Errorf(problem, at.partition(), at.offset(), err)
		}
		return nil
	})
}
