package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

func (e event) by(seller string) event {
	e.Seller = seller
	return e
}

// mixedOrder returns an order that holds one of a SKU from each seller.
func mixedOrder(id, sku string, sellers ...string) *kgo.Record {
	var lines []string
	for _, seller := range sellers {
		lines = append(lines, fmt.Sprintf(`{"sellerId":%q,"sku":%q,"quantity":1}`, seller, sellersSKU(seller, sku)))
	}
	return orderRequest(id + `,"holdSeconds":3600,"lines":[` + strings.Join(lines, ",") + "]")
}

// sellersSKU puts the first word of a seller's id in the place of SELLER.
func sellersSKU(seller, sku string) string {
	word, _, _ := strings.Cut(seller, ":")
	return strings.ReplaceAll(sku, "SELLER", strings.ToUpper(word))
}

// The first word of each is in any spelling of its id, and in upper case in its SKUs.
const (
	firstErased  = "zebra:café"
	secondErased = "quokka"
)

func TestAnErasedSellerIsGoneForGoodAndTheRestStillVerifies(t *testing.T) {
	old, auditor := newFlow(t, 3), newAuditor(t)
	processor := old.process()
	old.load(100)
	old.tradeWith(firstErased, secondErased)
	checkpoints := []string{auditor.checkpoint(old)}

	dir, cache := t.TempDir(), t.TempDir()
	without := []string{"--exclude-seller", firstErased, "--cache-dir", cache}
	require.Contains(t, old.run(1, "export", dir, "--exclude-seller", "Zebra").err, "has nothing of a seller")
	require.Positive(t, old.exportTo(dir, without...).ErasedEntries)
	old.send(mug("between", 1).by(firstErased).of("ZEBRA-1"), mug("between", 1).of("CUP"))
	old.drained()
	checkpoints = append(checkpoints, auditor.checkpoint(old))
	processor.stop()
	old.send(mug("undecided", 1).by(firstErased).of("ZEBRA-1"))
	old.produce(old.kgo, mixedOrder("undecided", "SELLER-1", firstErased, "acme"))
	old.exportTo(dir, "--cache-dir", cache)
	requireNoTraceIn(t, "zebra", dir, cache)
	require.Contains(t, old.run(1, "export", dir, "--exclude-seller", secondErased).err, "Export to a new folder")

	next := old.successor()
	next.input = "sent-again"
	next.moveWithout(firstErased, old, dir, "--partitions", "2")
	for _, signed := range checkpoints {
		verdict := auditor.verify(next, 0, signed)
		require.Positive(t, verdict.Checkpoint.ErasedEntries)
		require.Positive(t, verdict.Checkpoint.PartlyComparedOrders)
	}
	checkpoints = append(checkpoints, auditor.checkpoint(next))

	require.NoError(t, os.RemoveAll(dir))
	next.exportTo(dir, "--exclude-seller", secondErased, "--cache-dir", cache)
	requireNoTraceIn(t, "quokka", dir, cache)
	last := next.successorOn(next.brokers)
	last.input = next.input
	last.moveWithout(secondErased, next, dir, "--start-offsets", "earliest")
	dir = t.TempDir()
	last.exportTo(dir)
	requireNoTraceIn(t, "zebra", dir)
	for _, signed := range checkpoints {
		require.Len(t, auditor.verify(last, 0, signed, "--export", dir).Erased, 2)
	}
}

func TestAnOrderThatWasSetAsideStaysSoAfterAnErasure(t *testing.T) {
	old, dir := newFlow(t, 1), t.TempDir()
	processor := old.process()
	old.send(mug("in", 5).by("gone"), mug("in", 5))
	old.drained()
	processor.stop()
	forged := func(fields string) *kgo.Record {
		const format = `{"v":1,"orderId":"o1",%s,"acceptedAt":"2026-03-04T09:15:01Z",` +
			`"source":{"partition":-1,"offset":-1}}`
		return &kgo.Record{Topic: old.name.Orders(), Key: []byte("o1"), Value: fmt.Appendf(nil, format, fields)}
	}
	const gones, acmes = `{"sellerId":"gone","sku":"MUG","quantity":9`, `{"sellerId":"acme","sku":"MUG","quantity":9`
	const fault = `,"reason":"below_minimum","available":5}`
	old.commit(
		forged(`"seq":1,"state":"pending","eventTime":"2026-03-04T09:15:00Z","lines":[`+acmes+`},`+gones+`}]`),
		forged(`"seq":2,"state":"refused","faults":[`+acmes+fault+`,`+gones+fault+`]`),
	)
	old.run(4, "verify")
	old.exportTo(dir, "--exclude-seller", "gone")
	old.ok("set-aside", "--orders", "0:0-1", "--reason", "forged by gone", "--keep", "--execute")
	old.ok("verify")
	require.EqualValues(t, 2, old.exportTo(dir).Added.Evidence)
	require.Zero(t, old.exportTo(dir).Added.Evidence)
	old.verifyExport(0, dir)
	requireNoTraceIn(t, "gone", dir)
	next := old.successor()
	next.importFrom(dir)
	next.ok("verify")
	next.replay(0)
}

// tradeWith leaves the sellers' names in entries, orders, rejections and reports.
func (r *rig) tradeWith(sellers ...string) {
	r.send(mug("in", 100).of("ACME-1"))
	for i, seller := range sellers {
		stocked := mug("in", 5).by(seller).of(sellersSKU(seller, "SELLER-1"))
		r.send(stocked, mug("wrong-1", 2).by(seller).of(sellersSKU(seller, "SELLER-2")))
		r.drained()
		id := func(name string) string { return fmt.Sprint(name, i) }
		r.produce(r.kgo, mixedOrder(id("held"), "SELLER-1", seller, "acme"), mixedOrder(id("own"), "SELLER-1", seller))
		r.produce(r.kgo, mixedOrder(id("refused"), "SELLER-3", seller, "acme"))
		r.awaitOrder(id("held"), ledger.OrderHeld)
		r.awaitOrder(id("own"), ledger.OrderHeld)
		r.awaitOrder(id("refused"), ledger.OrderRefused)

		conflict, tooMany := stocked, mug("out", -99).by(seller).of(stocked.SKU).guarded()
		conflict.Delta++
		r.produce(r.kgo, records(conflict, tooMany)...)
		r.produce(r.kgo, mixedOrder(id("held"), "SELLER-2", seller, "acme"))
		escaped := strings.ReplaceAll(stocked.json(), "é", `\u00e9`)
		for _, junk := range []string{
			strings.Replace(stocked.json(), ":5,", `:"five",`, 1),
			escaped[:len(escaped)-9],
			"\x00\xff" + stocked.key(),
			"only the key says whose",
			`{"sellerId":"acme"}`,
			strings.Replace(string(mixedOrder(id("bad"), "SELLER-1", seller).Value), ":1}", ":0}", 1),
		} {
			r.produce(r.kgo, &kgo.Record{Key: []byte(stocked.key()), Value: []byte(junk)})
		}
		r.produce(r.kgo, &kgo.Record{Key: []byte("H" + seller + "MUG"), Value: []byte("the name is in a longer word")})
		r.drained()
		r.ok("revert", "--seller", seller, "--id-prefix", "wrong-", "--reason", "asked by "+seller, "--execute")
		r.stock[stocked.of(sellersSKU(seller, "SELLER-2")).key()] = 0
		r.drained()
		r.replay(0, "--seller", seller)
	}
}

// moveWithout imports an export that lacks a seller, has all the old input read again, and requires
// that the rest is exact.
func (r *rig) moveWithout(seller string, old *rig, dir string, args ...string) {
	r.t.Helper()
	r.importFrom(dir, append(args, "--input-topic", r.input)...)
	processor := r.process()
	if r.input != old.input {
		r.produce(r.kgo, old.wholeInput()...)
	}
	prefix := event{Seller: seller}.key()
	maps.DeleteFunc(r.stock, func(key string, _ int64) bool { return strings.HasPrefix(key, prefix) })
	r.drained()
	require.Equal(r.t, r.stock, withoutRefusedKeys(r.viewStock(), r.stock))
	require.Positive(r.t, r.reasons()[string(ledger.Erased)])
	for id, state := range old.orderStates() {
		require.Equal(r.t, state, r.orderStates()[id], id)
	}
	r.clean()

	word, _, _ := strings.Cut(seller, ":")
	topics, err := r.admin.ListTopics(r.t.Context())
	require.NoError(r.t, err)
	for _, topic := range topics.Names() {
		if strings.HasPrefix(topic, string(r.name)) {
			r.read(topic, func(record *kgo.Record) {
				text := fmt.Appendf(nil, "%s %s %s", record.Key, record.Headers, record.Value)
				assertNoTrace(r.t, word, text, topic)
				assertNoTrace(r.t, word, originalIn(record.Value), topic)
			})
		}
	}
	processor.stop()
	r.server.stop()
	requireNoTraceIn(r.t, word, processor.dir, r.server.dir)
	assertNoTrace(r.t, word, []byte(processor.log()+r.server.log()), "the logs")
	r.server = nil
}

// withoutRefusedKeys leaves out those that only a refused order has made.
func withoutRefusedKeys(stock, model map[string]int64) map[string]int64 {
	maps.DeleteFunc(stock, func(key string, quantity int64) bool {
		_, isInModel := model[key]
		return !isInModel && quantity == 0
	})
	return stock
}

func assertNoTrace(t *testing.T, word string, text []byte, place string) {
	t.Helper()
	if at := bytes.Index(bytes.ToLower(text), []byte(word)); at >= 0 {
		assert.Fail(t, "a trace is left", "%s has %q", place, bytes.ToLower(text)[max(0, at-300):at+len(word)])
	}
}

// originalIn returns what a rejection, or a line of an export with one, has in base64.
func originalIn(value []byte) []byte {
	var r struct {
		Original, Key []byte
		Value         struct{ Original, Key []byte }
	}
	_ = json.Unmarshal(value, &r) // other values have none
	return slices.Concat(r.Original, r.Key, r.Value.Original, r.Value.Key)
}

// requireNoTraceIn looks at every file in some folders, and inside those that are compressed.
func requireNoTraceIn(t *testing.T, word string, dirs ...string) {
	t.Helper()
	for _, dir := range dirs {
		require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				for line := range bytes.Lines(unpacked(t, path)) {
					assertNoTrace(t, word, append(originalIn(line), line...), path)
				}
			}
			return err
		}))
	}
	require.False(t, t.Failed())
}

// unpacked returns a file's content. For a store's CURRENT file, that is all its rows.
func unpacked(t *testing.T, path string) (content []byte) {
	switch {
	case strings.HasSuffix(path, ".zst"):
		content, err := zstd.DecodeTo(nil, []byte(readFile(t, path)))
		require.NoError(t, err)
		return content
	case filepath.Base(path) != "CURRENT":
		return []byte(readFile(t, path))
	}
	folder, name, _ := strings.Cut(filepath.ToSlash(filepath.Dir(path)), "/stores/")
	dir, err := store.OpenDirToRead(folder)
	require.NoError(t, err)
	defer dir.Close()
	db, err := dir.OpenToRead(name)
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.Scan(t.Context(), nil, nil, func(key, value []byte) bool {
		content = fmt.Appendf(content, "%s %s\n", key, value)
		return true
	}))
	return content
}
