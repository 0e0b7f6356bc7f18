package flow

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"github.com/stockledger/stockledger/internal/kafka"
)

// With these, a topic loses no acknowledged record, and stays writable, when one broker fails.
const (
	safeReplicas  = 3
	safeMinInSync = 2
)

// NotReported stands for a min.insync.replicas that the brokers do not give.
const NotReported = -1

// Copies says how the cluster holds a flow's topics.
type Copies struct {
	Brokers int
	// Topics leaves out any that is missing.
	Topics []TopicCopies
}

// TopicCopies says how the cluster holds one topic.
type TopicCopies struct {
	kafka.Topic
	// MinInSync is the topic's min.insync.replicas, or NotReported.
	MinInSync int
}

// A CopyCount is the fewest copies that any of some partitions has.
type CopyCount struct {
	Replicas, InSync int
	// MinInSync is NotReported if any topic's is.
	MinInSync int
}

// Copies describes the replicas of the input and of the flow's own topics.
func (f *Flow) Copies(ctx context.Context) (Copies, error) {
	brokers, err := f.Client.Brokers(ctx)
	if err != nil {
		return Copies{}, err
	}
	copies := Copies{Brokers: brokers}
	var names []string
	for _, wanted := range f.allTopics() {
		topic, err := f.Client.Topic(ctx, wanted.Name)
		if kafka.Missing(err) {
			continue
		}
		if err != nil {
			return Copies{}, err
		}
		copies.Topics = append(copies.Topics, TopicCopies{Topic: topic, MinInSync: NotReported})
		names = append(names, topic.Name)
	}
	if len(names) == 0 {
		return Copies{}, fmt.Errorf("the cluster has none of flow %s's topics", f.Name)
	}
	settings, err := f.Client.Settings(ctx, names...)
	if err != nil {
		return Copies{}, fmt.Errorf("read the settings of flow %s's topics: %w", f.Name, err)
	}
	for i, name := range names {
		if minInSync, err := strconv.Atoi(settings[name]["min.insync.replicas"]); err == nil {
			copies.Topics[i].MinInSync = minInSync
		}
	}
	return copies, nil
}

// Fewest returns the counts of the flow's weakest partitions.
func (c Copies) Fewest() CopyCount { return fewest(c.Topics...) }

// Fewest returns the counts of the topic's weakest partitions.
func (t TopicCopies) Fewest() CopyCount { return fewest(t) }

func fewest(topics ...TopicCopies) CopyCount {
	count := CopyCount{Replicas: math.MaxInt, InSync: math.MaxInt, MinInSync: math.MaxInt}
	for _, topic := range topics {
		count.MinInSync = min(count.MinInSync, topic.MinInSync)
		for _, replicas := range topic.Replicas {
			count.Replicas = min(count.Replicas, replicas.Assigned)
			count.InSync = min(count.InSync, replicas.InSync)
		}
	}
	return count
}

// String gives "3 replicas, 3 in sync, min.insync.replicas 2, on 3 brokers".
func (c Copies) String() string { return c.Fewest().Describe(c.Brokers) }

// Describe puts the counts into words, for a cluster of that many brokers.
func (c CopyCount) Describe(brokers int) string {
	minInSync := strconv.Itoa(c.MinInSync)
	if c.MinInSync == NotReported {
		minInSync = "unknown"
	}
	return fmt.Sprintf("%s, %d in sync, min.insync.replicas %s, on %s",
		english.Plural(c.Replicas, "replica", ""), c.InSync, minInSync, english.Plural(brokers, "broker", ""))
}

// Shortfalls says, for each topic that has one, why it is less safe than the cluster allows.
func (c Copies) Shortfalls() (shortfalls []string) {
	for _, topic := range c.Topics {
		if shortfall := topic.Shortfall(c.Brokers); shortfall != "" {
			shortfalls = append(shortfalls, shortfall)
		}
	}
	return shortfalls
}

// Shortfall says why the topic is less safe than that many brokers allow, or is empty if it is not.
func (t TopicCopies) Shortfall(brokers int) string {
	count := t.Fewest()
	possible := min(safeReplicas, brokers)
	if count.Replicas < possible {
		replicas := english.Plural(count.Replicas, "replica", "")
		return fmt.Sprintf("%s has %s, and the cluster can hold %d", t.Name, replicas, possible)
	}
	if count.Replicas >= safeReplicas && count.MinInSync != NotReported && count.MinInSync < safeMinInSync {
		const risk = "%s has min.insync.replicas=%d, so one broker's failure can lose records: set it to %d"
		return fmt.Sprintf(risk, t.Name, count.MinInSync, safeMinInSync)
	}
	return ""
}
