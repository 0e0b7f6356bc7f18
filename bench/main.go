// Command bench runs stockledger and its peers in turn, on one real Kafka broker
// and the same generated input, and checks each one's stock against a model.
// Run it from the repository's root, on Linux, with nothing else running.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/release"
)

// A bench is one run of the benchmark.
type bench struct {
	dir, brokers   string
	client         *kafka.Client
	admin          *kadm.Client
	runs           int
	scale          float64
	profile        string
	releasedCommit string
	binary         string
	inputs         map[workload]*input
	names          int
}

const (
	defaultSuites = "even,skewed,hot,forward,wide,catalog,large,latency,failover,interfaces,forms," +
		"holds,locations,orders,orders-skewed,put-orders,counts,expiry,report,copies,copies-catalog"
	defaultContenders = "stockledger,streams,postgres-batched,postgres-single,goka-usual,goka-empty"
)

func main() {
	b := &bench{inputs: map[workload]*input{}}
	suites := flag.String("suites", defaultSuites, "what to run; even includes storm and restore")
	contenders := flag.String("contenders", defaultContenders, "who runs; released can be added")
	flag.StringVar(&b.releasedCommit, "released", release.Commit, "the commit to build as the contender released")
	flag.StringVar(&b.binary, "binary", "", "a stockledger binary to run, instead of building the working tree")
	flag.IntVar(&b.runs, "runs", 3, "runs to take the median of")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies every input's size")
	flag.StringVar(&b.brokers, "brokers", "", "a running broker to use, instead of starting one")
	flag.StringVar(&b.profile, "cpu-profile", "", "prefix of files for stockledger's CPU profiles")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if flag.Arg(0) == "peer" {
		err = runPeer(ctx, flag.Args()[1:])
	} else {
		err = b.run(ctx, strings.Split(*suites, ","), strings.Split(*contenders, ","))
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func output(name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", name, strings.Join(args, " "), err)
	}
	return strings.TrimSpace(string(out)), nil
}

func (b *bench) run(ctx context.Context, suites, contenders []string) (err error) {
	b.dir, err = os.MkdirTemp("", "stockledger-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	entrants, err := b.choose(contenders)
	if err != nil {
		return err
	}
	if b.binary == "" {
		b.binary = filepath.Join(b.dir, "stockledger")
		if err := release.Compile(ctx, ".", b.binary); err != nil {
			return err
		}
	}
	if slices.Contains(contenders, "released") {
		if err := release.Build(ctx, b.releasedCommit, b.released().binary); err != nil {
			return err
		}
	}
	if b.brokers == "" {
		kafkaDir := filepath.Join(b.dir, "kafka")
		defer func() { _, _ = output("scripts/kafka.sh", "down", kafkaDir) }()
		b.brokers, err = output("scripts/kafka.sh", "up", kafkaDir)
		if err != nil {
			return err
		}
	}
	b.client, err = kafka.Connect(ctx, cluster.Config{Brokers: []string{b.brokers}})
	if err != nil {
		return err
	}
	defer b.client.Close()
	adminClient, err := kafka.NewFranzClient(b.client.Config)
	if err != nil {
		return err
	}
	b.admin = kadm.NewClient(adminClient)
	defer b.admin.Close()
	defer b.dropInputs()
	for _, e := range entrants {
		defer e.close()
	}
	if err := b.warmUp(ctx, entrants); err != nil {
		return err
	}
	for _, suite := range suites {
		err := b.runSuite(ctx, suite, entrants)
		b.dropInputs()
		if err != nil {
			return fmt.Errorf("%s: %w", suite, err)
		}
	}
	return nil
}

func (b *bench) runSuite(ctx context.Context, suite string, entrants []entrant) error {
	switch suite {
	case "latency":
		return b.latency(ctx, entrants)
	case "failover":
		return b.failOver(ctx)
	case "interfaces":
		return b.interfaces(ctx)
	case "holds":
		return b.holdsAgainstAdjustments(ctx)
	case "locations":
		return b.manyLocationsAgainstOne(ctx)
	case "forms":
		return b.forms(ctx)
	case "put-orders":
		return b.putOrders(ctx)
	case "counts":
		return b.lateCounts(ctx)
	case "expiry":
		return b.expiry(ctx)
	case "copies":
		return b.copies(ctx, workload{events: 2.11e7, keys: 1e5, partitions: 8})
	case "copies-catalog":
		return b.copies(ctx, workloads["catalog"])
	case "report":
		return b.report(ctx)
	}
	w, ok := workloads[suite]
	if !ok {
		return errors.New("there is no such suite")
	}
	w.name = suite
	return b.throughput(ctx, w, entrants)
}

// newName returns a name that no topic or group on the broker has.
func (b *bench) newName() string {
	b.names++
	return fmt.Sprintf("b%dx%dx", os.Getpid(), b.names)
}

// drop deletes the topics and the folder of a name.
func (b *bench) drop(name string) {
	ctx := context.Background()
	topics, err := b.admin.ListTopics(ctx)
	if err == nil {
		unrelated := func(topic string) bool { return !strings.HasPrefix(topic, name) }
		_, err = b.admin.DeleteTopics(ctx, slices.DeleteFunc(topics.Names(), unrelated)...)
	}
	err = errors.Join(err, os.RemoveAll(filepath.Join(b.dir, name)))
	if err != nil {
		log.Print(err)
	}
}

func (b *bench) dropInputs() {
	for key, in := range b.inputs {
		b.drop(in.topic)
		delete(b.inputs, key)
	}
}

// inRunOrder reverses the entrants in every second run. Of any two, each then
// goes first as often as the other.
func inRunOrder(entrants []entrant, run int) []entrant {
	ordered := slices.Clone(entrants)
	if run%2 == 1 {
		slices.Reverse(ordered)
	}
	return ordered
}

// median returns the middle value, or the higher of the middle two.
func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
