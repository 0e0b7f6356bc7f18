package gokaio

import (
	"fmt"
	"hash"
	"log/slog"
	"strings"

	"github.com/IBM/sarama"
	"github.com/lovoo/goka"

	"github.com/stockledger/stockledger/ledger"
)

// topicManager is Goka's topic manager. The flow makes and checks the topics.
type topicManager struct{ table *Table }

func (t *Table) newTopicManager([]string) (goka.TopicManager, error) { return topicManager{t}, nil }

func (topicManager) EnsureTableExists(string, int) error                         { return nil }
func (topicManager) EnsureStreamExists(string, int) error                        { return nil }
func (topicManager) EnsureTopicExists(string, int, int, map[string]string) error { return nil }
func (topicManager) Close() error                                                { return nil }

func (m topicManager) Partitions(string) ([]int32, error) {
	all := make([]int32, len(m.table.partitions))
	for p := range all {
		all[p] = int32(p)
	}
	return all, nil
}

// GetOffset gives zero as the oldest offset, so that a deleted head fails the
// recovery instead of being skipped.
func (m topicManager) GetOffset(_ string, partition int32, which int64) (int64, error) {
	if which == sarama.OffsetOldest || int(partition) >= len(m.table.partitions) {
		return 0, nil
	}
	p := &m.table.partitions[partition]
	return max(p.recoverTo, p.position()), nil
}

// hasher makes Goka look for a key where Java's partitioner puts it.
type hasher struct {
	hash.Hash32 // for the methods that Goka never calls
	key         []byte
}

func newHasher() hash.Hash32 { return new(hasher) }

func (h *hasher) Write(b []byte) (int, error) {
	h.key = append(h.key, b...)
	return len(b), nil
}

func (h *hasher) Sum32() uint32 { return ledger.Hash(h.key) }

// logger passes Goka's log on at debug level; failures are reported by the table.
type logger struct{ log *slog.Logger }

func (l logger) Print(args ...any)   { l.log.Debug("goka", "message", fmt.Sprint(args...)) }
func (l logger) Println(args ...any) { l.Print(args...) }
func (l logger) Printf(format string, args ...any) {
	l.Print(strings.TrimSpace(fmt.Sprintf(format, args...)))
}
