package health

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/stockledger/stockledger/internal/flow"
)

func (m *Monitor) checkTopics(a *assessment, sample Sample[Topics]) {
	if sample.Err != nil {
		a.cannotCheck("cannot ask Kafka about the topics: " + sample.Err.Error())
		return
	}
	defects := map[Subject][]string{}
	for _, defect := range sample.Value.Defects {
		subject := Subject{Problem: problemOf(defect.Kind), Topic: defect.Topic}
		defects[subject] = append(defects[subject], defect.Err.Error())
		if defect.Kind == flow.Missing {
			a.add(subject, defect.Err.Error())
		}
	}
	m.mostBrokers = max(m.mostBrokers, sample.Value.Copies.Brokers)
	for _, topic := range sample.Value.Copies.Topics {
		about := func(problem Problem) Subject { return Subject{Problem: problem, Topic: topic.Name} }
		if len(defects[about(TopicMissing)]) > 0 {
			continue // it was made between the two questions
		}
		a.add(about(TopicMissing), "")
		damage := defects[about(TopicDamaged)]
		a.add(about(TopicDamaged), strings.Join(damage, "; "))
		// The settings of a topic that is not the flow's own may not have been read.
		if unsafe := defects[about(UnsafeSetting)]; len(unsafe) > 0 || len(damage) == 0 {
			a.add(about(UnsafeSetting), strings.Join(unsafe, "; "))
		}
		a.add(about(PartitionOffline), offlineAlarm(topic))
		a.add(about(TooFewCopies), topic.Shortfall(m.mostBrokers))
		a.add(about(CopiesOutOfSync), outOfSyncAlarm(topic))
	}
}

func problemOf(kind flow.DefectKind) Problem {
	switch kind {
	case flow.Missing:
		return TopicMissing
	case flow.UnsafeSetting:
		return UnsafeSetting
	}
	return TopicDamaged
}

func offlineAlarm(topic flow.TopicCopies) string {
	var offline []string
	for p := range topic.Partitions {
		if topic.Offline(p) {
			offline = append(offline, strconv.Itoa(int(p)))
		}
	}
	if len(offline) == 0 {
		return ""
	}
	noun := english.PluralWord(len(offline), "partition", "")
	return fmt.Sprintf("%s is offline in %s %s", topic.Name, noun, strings.Join(offline, ", "))
}

func outOfSyncAlarm(topic flow.TopicCopies) string {
	for p, replicas := range topic.Replicas {
		if replicas.InSync < topic.MinInSync && !topic.Offline(int32(p)) {
			const blocked = "%s partition %d takes no writes: it has %d in sync, and min.insync.replicas is %d"
			return fmt.Sprintf(blocked, topic.Name, p, replicas.InSync, topic.MinInSync)
		}
	}
	for p, replicas := range topic.Replicas {
		if replicas.InSync < replicas.Assigned {
			const behind = "%s partition %d has %d of its %d replicas in sync"
			return fmt.Sprintf(behind, topic.Name, p, replicas.InSync, replicas.Assigned)
		}
	}
	return ""
}
