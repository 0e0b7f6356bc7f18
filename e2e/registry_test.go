package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/replay"
)

// The source data of these stories is in scripts/fixtures/serializers.py and Changes.java.
var (
	avroEvents = story{
		files: []string{"avro"},
		applied: []string{
			"MUG +10 2026-03-04T09:15:00.25Z", "MUG -3 2026-03-04T09:20:00Z",
			"CUP -533 2026-03-04T09:16:00Z", "CUP +600 2026-03-05T00:00:00Z",
			"JUG +12 2026-03-04T09:19:00Z",
		},
		stock:      map[string]int64{"MUG": 7, "CUP": 67, "JUG": 12},
		rejected:   map[string]int{"invalid": 1, "below_minimum": 1},
		duplicates: 2,
	}

	eventsInEveryForm = story{
		files: []string{"avro", "protobuf", "json-schema", "connect"},
		applied: slices.Concat(avroEvents.applied, []string{
			"PAN -2 2026-03-04T09:21:00Z", "PAN -533 2026-03-04T09:22:00Z",
			"POT +5 2026-03-04T09:23:00Z", "POT -4 2026-03-04T09:24:00Z",
			"LID +9 2026-03-04T09:26:00Z", "LID -1 2026-03-04T09:27:00Z", "LID -8 2026-03-05T00:00:00Z",
			"BOWL +6 2026-03-04T09:29:00Z",
			"TRAY -533 2026-03-05T00:00:00Z", "TRAY -2658824 2026-03-04T09:35:00Z",
		}),
		stock: map[string]int64{
			"MUG": 7, "CUP": 67, "JUG": 12, "PAN": -535, "POT": 1, "LID": 0, "BOWL": 6, "TRAY": -2659357,
		},
		// Invalid are a fraction, and a zero that could be either of two operations.
		rejected:   map[string]int{"invalid": 2, "below_minimum": 3},
		duplicates: 10,
	}

	shopOrders = story{
		files: []string{"shop-orders"},
		mapping: "--where type=OrderPlaced --each line_items --field eventId=$.id+id --set sellerId=acme " +
			"--field deltaQuantity=-quantity --field eventTime=$.created_at",
		applied: []string{
			"MUG -2 2026-03-04T09:30:00Z", "CUP -1 2026-03-04T09:30:00Z", "MUG -3 2026-03-04T09:30:00Z",
			"JUG -4 2026-03-04T09:33:00Z", "PAN -5 2026-03-04T09:33:00Z",
			"POT -6 2026-03-04T09:34:00Z", "CUP -7 2026-03-04T09:34:00Z",
		},
		stock:      map[string]int64{"MUG": -5, "CUP": -8, "JUG": -4, "PAN": -5, "POT": -6},
		rejected:   map[string]int{"invalid": 1}, // a line with no SKU, between two good ones
		duplicates: 6, ignored: 2,
	}
)

// The ids of two saved schemas.
const (
	firstAvroVersion  = 1
	secondAvroVersion = 3
)

// registryFailure begins each complaint about a registry.
const registryFailure = "cannot get schema"

// with returns the story with one more event.
func (s story) with(e event) story {
	s.applied = append(slices.Clone(s.applied), describeChange(e))
	s.stock = maps.Clone(s.stock)
	s.stock[e.SKU] += e.Delta
	return s
}

func TestEveryFormEndsExactThroughARegistryOutage(t *testing.T) {
	r := newRig(t)
	registry, want := r.useRegistry(), eventsInEveryForm
	r.begin(want, 2)
	producer := r.manual() // the saved records all go to partition 0
	saved := savedRecords(t, want.files...)
	processor := r.process()
	r.produce(producer, saved[0])
	r.drained()

	registry.set(registryState{isAway: true})
	r.produce(producer, saved[1:]...)
	for _, id := range []string{"before-the-restart", "after-the-restart"} {
		processor.says(registryFailure)
		plain := mug(id, 1).of(skuOf(1, 2))
		want = want.with(plain)
		r.sendVia(producer, 1, plain)
		eventually(t, "JSON on another partition counts", func() bool {
			return r.viewStock()[plain.key()] == want.stock[plain.SKU]
		})
		require.Zero(t, processor.outcomes("rejected"))
		processor.stop()
		processor = r.processIn(processor.dir)
	}
	processor.says(registryFailure)
	require.Len(t, r.appliedEntries(), 3)

	registry.set(registryState{})
	r.requireStock(want)
	registry.set(registryState{givesDescriptors: true})
	r.rewindAndRequireEnd(processor, want)
}

func TestOrdersUnfoldAlikeInEveryForm(t *testing.T) {
	r := newRig(t)
	r.useRegistry()
	r.tell(shopOrders)
}

func TestAnUnknownSchemaIsRejectedAndCountsAfterARewind(t *testing.T) {
	r := newFlow(t, 1)
	registry := r.useRegistry()
	registry.set(registryState{lacks: secondAvroVersion})
	r.produce(r.kgo, savedRecords(t, avroEvents.files...)...)
	processor := r.process()
	r.requireEnd(story{
		applied: []string{
			"MUG +10 2026-03-04T09:15:00.25Z", "CUP +600 2026-03-05T00:00:00Z", "MUG -3 2026-03-04T09:20:00Z",
		},
		stock:    map[string]int64{"MUG": 7, "CUP": 600},
		rejected: map[string]int{"unknown_schema": 5}, duplicates: 1,
	})

	registry.set(registryState{})
	r.clean() // the rejections still account for their records
	processor.stop()
	r.ok("rewind", "--to-earliest", "--execute")
	r.process()
	r.drained()
	// The guarded sale now comes after the delivery of 600, and passes.
	r.requireStock(avroEvents.with(mug("guarded", -1).of("CUP").at(someDay.Add(3 * time.Minute))))
	r.clean()
}

// newAvroFlow returns a flow that has processed avroEvents.
func newAvroFlow(t *testing.T) (*rig, *schemaRegistry) {
	r := newFlow(t, 2)
	registry := r.useRegistry()
	r.produce(r.kgo, savedRecords(t, avroEvents.files...)...)
	processor := r.process()
	r.drained()
	processor.stop()
	return r, registry
}

// requireIncompleteReplay requires that a replay names why it could not end, and finds fault with nothing.
func (r *rig) requireIncompleteReplay(cause string) {
	r.t.Helper()
	evidence := r.replay(1)
	require.Equal(r.t, replay.Incomplete, evidence.Verdict)
	require.Contains(r.t, evidence.Error, cause)
	require.Empty(r.t, evidence.FailedChecks)
	require.Empty(r.t, evidence.FalseRecords)
	require.Empty(r.t, evidence.Unproven)
	require.Empty(r.t, evidence.Skipped)
}

func TestAReplayIsIncompleteWithoutASchemaThatWasUsed(t *testing.T) {
	r, registry := newAvroFlow(t)
	registry.set(registryState{lacks: firstAvroVersion})
	r.requireIncompleteReplay("schema")
	require.Contains(t, r.okThroughAnOutage(registry, "replay"), "CLEAN")
}

func TestAReplayGivesUpOnARegistryThatStaysAway(t *testing.T) {
	long(t) // it waits for half a minute
	r, registry := newAvroFlow(t)
	registry.set(registryState{isAway: true})
	r.requireIncompleteReplay(registryFailure)
}

func TestAFlowThatHasHadARegistryRefusesToRunWithoutOne(t *testing.T) {
	r, _ := newAvroFlow(t)
	r.env = nil
	r.process().refuses("--schema-registry")
	for _, command := range [][]string{{"replay"}, {"export", t.TempDir()}} {
		refusal := r.run(1, command...)
		require.Contains(t, refusal.out+refusal.err, "--schema-registry")
	}
}

func TestWrongCredentialsAreWaitedOutAndNamed(t *testing.T) {
	r := newFlow(t, 1)
	registry := r.useRegistry()
	registry.set(registryState{authorization: "Bearer right-secret"})
	r.produce(r.kgo, savedRecords(t, avroEvents.files...)...)
	token := writeFile(t, "token", "wrong-secret\n")
	processor := r.process("--schema-registry-token-file", token)
	processor.says("401 Unauthorized")
	processor.says("--schema-registry-token-file")
	require.Zero(t, r.committed())

	require.NoError(t, os.WriteFile(token, []byte("right-secret\n"), 0o600))
	r.requireStock(avroEvents)
	require.NotContains(t, processor.log(), "-secret")
}

func TestARegistryWithAPasswordAndMutualTLS(t *testing.T) {
	r := newFlow(t, 1)
	keys, registry := newPKI(t), unstartedRegistry(t)
	certificate, err := tls.LoadX509KeyPair(keys.cert, keys.key)
	require.NoError(t, err)
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM([]byte(readFile(t, keys.ca)))
	registry.TLS = &tls.Config{
		Certificates: []tls.Certificate{certificate},
		ClientCAs:    authorities,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}
	registry.Config.ErrorLog = log.New(t.Output(), "", 0)
	registry.StartTLS()
	registry.set(registryState{authorization: "Basic " + base64.StdEncoding.EncodeToString([]byte("ledger:secret"))})
	r.produce(r.kgo, savedRecords(t, avroEvents.files...)...)

	flags := []string{
		"--schema-registry", registry.URL,
		"--schema-registry-username", "ledger", "--schema-registry-password-file", writeFile(t, "password", "secret\n"),
		"--schema-registry-tls-cert", keys.cert, "--schema-registry-tls-key", keys.key,
	}
	distrustful := r.process(flags...)
	distrustful.says("--schema-registry-tls-ca")
	distrustful.stop()

	flags = append(flags, "--schema-registry-tls-ca", keys.ca)
	r.process(flags...)
	r.requireStock(avroEvents)
	require.Equal(t, replay.Clean, r.replay(0, flags...).Verdict)
}

func TestAnExportCarriesUndecidedInputThatHasSchemas(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]story{"events": avroEvents, "elements": shopOrders} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			registry := r.useRegistry()
			r.begin(s, 1)
			saved := savedRecords(t, s.files...)
			r.produce(r.kgo, saved[0])
			processor := r.process()
			r.drained()
			processor.stop()
			r.produce(r.kgo, saved[1:]...)

			dir := t.TempDir()
			r.okThroughAnOutage(registry, "export", dir)

			next := r.successor()
			next.env = r.env
			require.Positive(t, next.importFrom(dir, "--partitions", "2").Pending)
			next.process()
			next.requireStock(s)
			next.produce(next.kgo, savedRecords(t, s.files...)...)
			next.requireStock(s)
			next.clean()
		})
	}
}

func TestTakingOverAnAvroTopic(t *testing.T) {
	r := newRig(t)
	r.input = "movements-" + string(r.name)
	r.createTopic(r.input, 2)
	saved := savedRecords(t, avroEvents.files...)
	r.produce(r.kgo, saved[0])
	old := "old-" + string(r.name)
	r.commitEnds(old)
	r.produce(r.kgo, saved[1:]...) // two of these repeat the event that the old service has counted

	opening := writeFile(t, "stock.csv", "sellerId,sku,quantity\nacme,MUG,10\n")
	init := []string{
		"init", "--input-topic", r.input, "--start-offsets", "group:" + old,
		"--opening", opening, "--opening-at", "2026-03-04T09:15:30Z",
	}
	dryRun := append(slices.Clone(init), "--dry-run")
	require.Contains(t, r.ok(dryRun...), "--schema-registry")
	r.run(1, init...) // it would not learn the ids from before the start
	registry := r.useRegistry()
	require.Contains(t, r.ok(dryRun...), "8 would be read as events and 1 rejected")

	r.okThroughAnOutage(registry, init...)
	r.process()
	want := avroEvents
	want.applied = append([]string{"MUG +10 2026-03-04T09:15:30Z"}, want.applied[1:]...)
	r.requireEnd(want)
}

// An order's elements have several owners, so a kill can come between their outcomes.
func TestEachElementCountsOnceThroughKills(t *testing.T) {
	r := newRig(t)
	r.begin(shopOrders, 3)
	p, dir := r.proxy(), t.TempDir()
	const ordersInRound = 50
	steps := []faults{before(kmsg.EndTxn), before(kmsg.OffsetCommit)}
	for round, step := range steps {
		processor := r.processIn(dir, p.flag()).ready()
		held, release := p.hold(step)
		for i := range ordersInRound {
			r.produce(r.kgo, r.orderWithABadLine(round*ordersInRound+i))
		}
		eventually(t, "the processor has reached the step", held)
		processor.kill()
		release(false)
	}
	r.processIn(dir)
	r.exact()
	require.Equal(t, map[string]int{string(ledger.Invalid): len(steps) * ordersInRound}, r.reasons())
	r.clean()
}

// orderWithABadLine returns an order as shopOrders maps them, and puts its good lines in the model.
func (r *rig) orderWithABadLine(id int) *kgo.Record {
	const format = `{"id":%d,"type":"OrderPlaced","created_at":"2026-03-04T09:15:00Z","line_items":[` +
		`{"id":1,"sku":%q,"quantity":1},{"id":2,"sku":"MUG","quantity":0.5},{"id":3,"sku":%q,"quantity":2}]}`
	first := mug(fmt.Sprint(id, ":1"), -1).of(fmt.Sprint("K", r.random.IntN(10)))
	last := mug(fmt.Sprint(id, ":3"), -2).of(fmt.Sprint("K", r.random.IntN(10)))
	r.expect(first, last)
	return &kgo.Record{Key: fmt.Append(nil, id), Value: fmt.Appendf(nil, format, id, first.SKU, last.SKU)}
}
