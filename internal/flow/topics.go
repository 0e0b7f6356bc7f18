package flow

import "github.com/stockledger/stockledger/internal/kafka"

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
func (r *Record) Topics() []Topic {
	return []Topic{
		{Name: r.Name.Table(), Partitions: r.Partitions, Settings: keptForEver},
		{Name: r.Name.Loop(), Partitions: r.Partitions, Settings: keptForEver},
		{Name: r.Name.Stock(), Partitions: r.Partitions, Settings: compacted},
		{Name: r.Name.Rejected(), Partitions: r.Partitions, Settings: compacted},
		{Name: r.Name.Evidence(), Partitions: 1, Settings: keptForEver},
		{Name: r.Name.FlowTopic(), Partitions: 1, Settings: compacted},
	}
}
