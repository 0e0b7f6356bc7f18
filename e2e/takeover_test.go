package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/ledger"
)

var orderMapping = strings.Fields(`--field eventId=line --field sku=item.code --field deltaQuantity=-item.qty
	--field eventTime=placed --set sellerId=acme --timezone Europe/Berlin`)

// orders returns sales in another system's form, keyed by order.
func (r *rig) orders(first, n int) (batch []*kgo.Record) {
	const format = `{"line":%q,"placed":"2026-03-04 10:15:00","item":{"code":%q,"qty":%d}}`
	for i := first; i < first+n; i++ {
		e := mug(fmt.Sprint("line", i), -1-r.random.Int64N(3)).of(fmt.Sprint("K", r.random.IntN(20)))
		r.expect(e)
		batch = append(batch, &kgo.Record{
			Key:   fmt.Append(nil, "order", i),
			Value: fmt.Appendf(nil, format, e.ID, e.SKU, -e.Delta),
		})
	}
	return batch
}

// export is the model's stock as the old system's spreadsheet.
func (r *rig) export() string {
	text := "\ufeffStock report\r\n\r\nArticle;On hand\r\n"
	for _, key := range slices.Sorted(maps.Keys(r.stock)) {
		text += fmt.Sprintf("%s;%d\r\n", strings.TrimPrefix(key, "acme:"), r.stock[key])
	}
	return writeFile(r.t, "stock.csv", text)
}

func stockFileFlags(prefix string) []string {
	return []string{prefix + "set=sellerId=acme", prefix + "field=sku=Article", prefix + "field=quantity=On hand"}
}

func TestTakeOver(t *testing.T) {
	r := newRig(t)
	r.input = "orders-" + string(r.name)
	r.createTopic(r.input, 3)
	r.produce(r.kgo, r.orders(0, 300)...)
	old := "old-" + string(r.name)
	r.commitEnds(old)
	opening := r.export()
	r.produce(r.kgo, append(r.orders(300, 300), &kgo.Record{Value: []byte("{}")})...)

	onInput := []string{"init", "--input-topic", r.input}
	init := slices.Concat(onInput, []string{"--opening", opening}, orderMapping, stockFileFlags("--opening-"))
	require.Contains(t, r.run(1, init...).err, "the opening stock may count some of them")
	init = append(init, "--start-offsets", "group:"+old)
	preview := r.ok(append(init, "--dry-run")...)
	const wantPreview = `(?s)600 would be read as events and 1 rejected.*2026-03-04T09:15:00.000Z.*` +
		`read from "line".*No two events share an id.*The flow would start at offsets`
	require.Regexp(t, wantPreview, preview)
	oneIDForAll := []string{
		"--dry-run", "--set=eventId=x", "--set=sellerId=acme",
		"--field=sku=item.code", "--field=deltaQuantity=item.qty", "--field=eventTime=placed",
	}
	require.Contains(t, r.ok(slices.Concat(onInput, oneIDForAll)...), "580 id collisions")
	require.Contains(t, r.run(1, append(init, "--dry-run", "--partitions=99")...).err, "partitions, not 99")

	// An init that dies before its commit holds processors back, and can be run again.
	p := r.proxy()
	held, release := p.hold(before(kmsg.EndTxn))
	cmd, wait := r.launch("", append(init, p.flag())...)
	eventually(t, "the opening stock is being written", held)
	require.NoError(t, cmd.Process.Kill())
	wait()
	release(false)
	d := r.process()
	d.says("the opening stock is not complete")
	r.ok(init...)
	r.ok(init...)
	require.Contains(t, r.run(1, append(init, "--opening", r.export())...).err, "a different opening stock")
	require.Regexp(t, "(?s)600 would be read as events.*The flow exists already", r.ok("init", "--dry-run"))
	require.Contains(t, r.run(1, slices.Concat(onInput, oneIDForAll)...).err, "another way of decoding")
	require.Contains(t, r.run(1, "init", "--dry-run", "--rejection-retention=1h").err, "another retention")
	r.exact()

	for _, lose := range []func(){
		func() { r.ok("rewind", "--to-earliest", "--execute") },
		func() { r.ok("rewind", "--to-offset", "0", "--execute") },
		func() {
			_, err := r.admin.DeleteGroup(t.Context(), r.name.Group())
			require.NoError(t, err)
		},
	} {
		d.stop()
		lose()
		d = r.process()
		r.exact()
	}
	r.ok("send", "--wait", writeFile(t, "count.jsonl", mug("recount", 5).of("K1").json()))
	r.expect(mug("recount", 5).of("K1"))
	r.exact()
	compare := func(status int, file string) string {
		return r.run(status, append([]string{"stock", "--compare", file}, stockFileFlags("--")...)...).out
	}
	require.Empty(t, compare(0, r.export()))
	require.Regexp(t, fmt.Sprintf(`acme +K1 +%d +-\d+`, r.stock["acme:K1"]), compare(3, opening))
	require.EqualValues(t, 20+300+1, r.clean().Accepted)
}

// takenOver returns a flow that starts after some orders, which are in its opening stock.
// It also returns those orders, and the init that makes the flow, which has not been run.
func takenOver(t *testing.T, earlierOrders int) (r *rig, earlier []*kgo.Record, init []string) {
	r = newRig(t)
	r.input = "orders-" + string(r.name)
	r.createTopic(r.input, 3)
	earlier = r.orders(0, earlierOrders)
	r.produce(r.kgo, copiesOf(earlier)...)
	init = []string{"init", "--input-topic", r.input, "--start-offsets", "latest", "--opening", r.export()}
	return r, earlier, slices.Concat(init, orderMapping, stockFileFlags("--opening-"))
}

func copiesOf(originals []*kgo.Record) (copies []*kgo.Record) {
	for _, original := range originals {
		copies = append(copies, &kgo.Record{Key: original.Key, Value: original.Value})
	}
	return copies
}

func TestARetryOfAnEventFromBeforeTheStartIsADuplicate(t *testing.T) {
	r, earlier, init := takenOver(t, 300)
	const gone = `{"line":"gone","placed":"2026-03-04 10:15:00","item":{"code":"DISCONTINUED","qty":1}}`
	r.produce(r.kgo, &kgo.Record{Value: []byte(gone)}, &kgo.Record{Value: []byte("junk")})
	r.produce(r.kgo, copiesOf(earlier[:10])...)
	r.ok(init...)

	// The retries are waiting when the first processor starts, on any partition.
	careless := r.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	r.produce(careless, append(copiesOf(earlier), r.orders(300, 50)...)...)
	restamped := bytes.Replace(earlier[0].Value, []byte("10:15"), []byte("10:16"), 1)
	r.produce(r.kgo, &kgo.Record{Value: restamped}, &kgo.Record{Value: []byte(gone)})
	d := r.process()
	r.drained()
	require.Equal(t, r.stock, r.changelogStock())
	require.Equal(t, 301, d.outcomes("duplicate"))
	require.Equal(t, map[string]int{"conflict": 1}, r.reasons())
	require.Regexp(t, `1 +refused before_start +-1 +0 .* gone`, r.ok("history", "acme", "DISCONTINUED"))
	r.clean()
}

func TestAnInterruptedInitCarriesOnWithTheEarlierIDs(t *testing.T) {
	heavy(t)
	const orders = 20_000 // more than one transaction's worth
	r, earlier, init := takenOver(t, orders)
	p := r.proxy()
	var commits atomic.Int32
	held, release := p.hold(func(req kmsg.Request, answered bool) bool {
		return before(kmsg.EndTxn)(req, answered) && commits.Add(1) == 2
	})
	cmd, wait := r.launch("", append(init, p.flag())...)
	eventually(t, "the second transaction is open", held)
	require.NoError(t, cmd.Process.Kill())
	wait()
	release(false)
	require.Contains(t, r.run(1, "send", writeFile(t, "early.jsonl", mug("early", 1).json())).err, "run it again")

	r.ok(init...)
	copied := 0
	r.read(r.name.Loop(), func(*kgo.Record) { copied++ })
	require.Equal(t, orders, copied)
	r.produce(r.kgo, copiesOf(earlier[orders-100:])...)
	r.process()
	r.exact()
}

func TestNothingIsWrittenToATopicThatWasTakenOver(t *testing.T) {
	r, _, init := takenOver(t, 30)
	r.ok(init...)
	r.process()
	untouched := r.spans(r.input)
	sent, posted, refused := mug("sent", 5), mug("posted", 7), mug("refused", -100).guarded()
	result := r.run(5, "send", "--wait", writeFile(t, "events.jsonl", sent.json()+"\n"+refused.json()))
	require.Contains(t, result.out, "1 accepted, 0 duplicates, 1 rejected")
	require.Contains(t, result.err, "events.jsonl:2: below_minimum")
	require.EqualValues(t, 5, r.changelogStock()[sent.key()])
	r.view().answers(http.StatusAccepted, http.MethodPost, "/v1/events", posted.json())
	require.Equal(t, untouched, r.spans(r.input))

	fromGo := ledger.Event{EventID: "go", SellerID: "acme", SKU: "MUG", DeltaQuantity: 11, EventTime: someDay}
	require.NoError(t, r.sender().Send(t.Context(), fromGo, fromGo))
	require.Equal(t, untouched, r.spans(r.input))
	r.expect(sent, posted, mug("go", 11))
	r.exact()
	require.Equal(t, map[string]int{"below_minimum": 1}, r.reasons())
	r.clean()
}

func TestTheReleasedProcessorCountsSentAndForwardedEvents(t *testing.T) {
	r := newRig(t)
	r.input = "orders-" + string(r.name)
	r.asReleased(func() { r.init(2, append([]string{"--input-topic", r.input}, orderMapping...)...) })
	r.processReleased(t.TempDir())
	r.process()
	r.awaitOwners(2)
	r.produce(r.kgo, r.orders(0, 200)...)
	var lines []string
	for i := range 20 {
		sent := mug("sent", 100).of(fmt.Sprint("K", i))
		r.expect(sent)
		lines = append(lines, sent.json())
	}
	r.ok("send", "--wait", writeFile(t, "events.jsonl", strings.Join(lines, "\n")))
	r.exact()
	r.clean()
}

func TestStartingPoints(t *testing.T) {
	r := newRig(t)
	r.createTopic(r.input, 1)
	batch := records(mug("e1", 1), mug("e2", 10), mug("e3", 100))
	now := time.Now()
	for i, record := range batch {
		record.Timestamp = now.Add(time.Duration(i-3) * time.Hour)
	}
	r.produce(r.kgo, batch...)
	afterTheFirst := now.Add(-150 * time.Minute).Format(time.RFC3339)
	for start, want := range map[string]int64{"earliest": 0, "latest": 3, "0:2": 2, afterTheFirst: 1} {
		args := []string{"init", "--flow", fmt.Sprint(r.name, want), "--input-topic", r.input, "--start-offsets", start}
		record := asJSON[struct{ StartOffsets []int64 }](r, 0, args...)
		require.Equal(t, []int64{want}, record.StartOffsets, start)
	}
	require.Contains(t, r.run(1, "init", "--start-offsets", "0:9").err, "cannot start at 9")
	require.Contains(t, r.run(1, "init", "--start-offsets", "group:nobody").err, "gives no offset")
}

func TestAFlowThatDerivesIDs(t *testing.T) {
	r := newRig(t)
	r.init(2, "--derive-ids")
	r.process()
	for _, delta := range []string{"4", "4.0", "5"} {
		value := `{"sellerId":"acme","sku":"MUG","eventTime":1772615700,"deltaQuantity":` + delta + "}"
		r.produce(r.kgo, &kgo.Record{Value: []byte(value)})
	}
	r.expect(mug("a", 4), mug("b", 5))
	r.exact()
	require.EqualValues(t, 1, r.clean().Duplicates)
}
