package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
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
		`read from "line".*No two events share an id`
	require.Regexp(t, wantPreview, preview)
	oneIDForAll := []string{
		"--dry-run", "--set=eventId=x", "--set=sellerId=acme",
		"--field=sku=item.code", "--field=deltaQuantity=item.qty", "--field=eventTime=placed",
	}
	require.Contains(t, r.ok(slices.Concat(onInput, oneIDForAll)...), "580 id collisions")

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
