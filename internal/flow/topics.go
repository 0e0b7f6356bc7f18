package flow

import (
	"slices"
	"strconv"
	"time"

	"github.com/stockledger/stockledger/internal/kafka"
)

// A Topic is one of a flow's own topics, and the settings that it must keep.
type Topic struct {
	Name       string
	Partitions int32
	Settings   kafka.Settings
}

// InputSettings are those that the input topic must keep.
var InputSettings = kafka.Settings{"cleanup.policy": "delete"}

var (
	compacted   = kafka.Settings{"cleanup.policy": "compact"}
	keptForEver = kafka.Settings{
		"cleanup.policy":                 "delete",
		"retention.ms":                   "-1",
		"retention.bytes":                "-1",
		"unclean.leader.election.enable": "false",
	}
)

// Topics returns the topics that the flow writes.
func (f *Flow) Topics() []Topic {
	r := &f.Record
	topics := []Topic{
		{Name: r.Name.Table(), Partitions: r.Partitions, Settings: keptForEver},
		{Name: r.Name.Loop(), Partitions: r.Partitions, Settings: keptForEver},
		{Name: r.Name.Stock(), Partitions: r.Partitions, Settings: compacted},
		{Name: r.Name.Rejected(), Partitions: r.Partitions}, // no setting of this topic can harm the ledger
		{Name: r.Name.Evidence(), Partitions: 1, Settings: keptForEver},
		{Name: r.Name.FlowTopic(), Partitions: 1, Settings: compacted},
	}
	if f.Format().HasOrders() {
		topics = slices.Insert(topics, 1, r.OrdersTopic())
	}
	return topics
}

// OrdersTopic is among the Topics of a flow whose format has orders.
func (r *Record) OrdersTopic() Topic {
	return Topic{Name: r.Name.Orders(), Partitions: r.Partitions, Settings: keptForEver}
}

func (f *Flow) ordersID() string {
	if f.Upgrade != nil {
		return f.Upgrade.OrdersID
	}
	return f.OrdersID
}

// NewTopic says how one of the flow's topics is made.
func (r *Record) NewTopic(t Topic) kafka.NewTopic {
	topic := kafka.NewTopic{Name: t.Name, Partitions: t.Partitions, Needed: t.Settings}
	if t.Name != r.Name.Rejected() {
		return topic
	}
	topic.Needed = RejectionSettings(r.RejectionRetention)
	if r.RejectionRetention > 0 {
		// Kafka deletes a segment once its newest record has expired, and by default a segment spans a week.
		segment := min(max(r.RejectionRetention/30, 10*time.Minute), 24*time.Hour)
		topic.Preferred = kafka.Settings{"segment.ms": milliseconds(segment)}
	}
	return topic
}

// RejectionSettings make the rejected topic keep records for a time, or for ever if that is zero.
func RejectionSettings(retention time.Duration) kafka.Settings {
	if retention == 0 {
		return compacted
	}
	// With compaction too, old segments would be merged into newer ones and outlive the retention.
	return kafka.Settings{"cleanup.policy": "delete", "retention.ms": milliseconds(retention)}
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
