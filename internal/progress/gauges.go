package progress

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stockledger/stockledger/internal/flow"
)

// scrapeTimeout keeps a scrape short when the brokers are away.
const scrapeTimeout = 2 * time.Second

// Gauges export a flow's lag and offsets as the broker has them at the
// moment of the scrape.
type Gauges struct{ lag, offset *prometheus.Desc }

// NewGauges names the gauges <flow>_<subsystem>_lag and _offset.
func NewGauges(name flow.Name, subsystem string) Gauges {
	desc := func(metric, help string) *prometheus.Desc {
		fullName := prometheus.BuildFQName(name.Metrics(), subsystem, metric)
		return prometheus.NewDesc(fullName, help, []string{"topic", "partition"}, nil)
	}
	return Gauges{
		lag:    desc("lag", "Records in the input or the loop topic that are not processed yet."),
		offset: desc("offset", "The committed offset in the input or the loop topic."),
	}
}

// Describe implements half of prometheus.Collector.
func (g Gauges) Describe(ch chan<- *prometheus.Desc) {
	ch <- g.lag
	ch <- g.offset
}

// Export asks Kafka, and sends the gauges of the wanted partitions. It sends none if Kafka is silent.
func (g Gauges) Export(ch chan<- prometheus.Metric, f *flow.Flow, wanted func(partition int32) bool) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	snapshot, err := TakeSnapshot(ctx, f)
	if err != nil {
		return
	}
	for _, position := range snapshot.Positions() {
		if wanted(position.Partition) {
			g.Send(ch, position)
		}
	}
}

// Send sends one position's gauges. A lag that is not known has no series.
func (g Gauges) Send(ch chan<- prometheus.Metric, p Position) {
	partition := strconv.Itoa(int(p.Partition))
	ch <- prometheus.MustNewConstMetric(g.offset, prometheus.GaugeValue, float64(p.Next()), p.Topic, partition)
	if p.Known() {
		ch <- prometheus.MustNewConstMetric(g.lag, prometheus.GaugeValue, float64(p.Lag()), p.Topic, partition)
	}
}
