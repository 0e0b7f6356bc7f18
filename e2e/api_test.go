package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

const mugPath = "/v1/stock/acme/MUG"

func TestAViewThatIsCatchingUpAnswers503(t *testing.T) {
	r := smallLedger(t)
	table, err := r.client.Topic(t.Context(), r.name.Table())
	require.NoError(t, err)
	p := r.proxy()
	held, release := p.hold(func(req kmsg.Request, _ bool) bool {
		fetch, ok := req.(*kmsg.FetchRequest)
		return ok && len(fetch.Topics) > 0 && fetch.Topics[0].TopicID == table.ID
	})
	s := r.start("serve", t.TempDir(), p.flag())
	eventually(t, "it is reading the changelog", held)
	paths := []string{
		mugPath, mugPath + "?asOf=now", mugPath + "/history", mugPath + "/timeline", mugPath + "/events/e1",
		"/v1/stock", "/v1/rejections", "/v1/replays", "/readyz",
	}
	for _, path := range paths {
		got := s.answers(http.StatusServiceUnavailable, http.MethodGet, path, "")
		require.Equal(t, "application/problem+json", got.header.Get("Content-Type"))
	}
	const mugKey = `{"keys":[{"sellerId":"acme","sku":"MUG"}]}`
	s.answers(http.StatusServiceUnavailable, http.MethodPost, "/v1/stock/batch", mugKey)
	release(true)
	require.EqualValues(t, 3, get[client.StockAnswer](s.ready(), mugPath).Quantity)
}

func TestEachRowIsListedOnceUnderItsOwnSeller(t *testing.T) {
	r := newFlow(t, 3)
	r.process()
	sellers := []string{"s1", "s10", "s1:x", "s1%3Ax", "s/1", "batch"}
	skus := []string{"a/b", "50%", "a b", "mug", "MUG", "x:y", "é", "?#", ".", "..", "/", "history"}
	for i, seller := range sellers {
		for j, sku := range skus {
			r.send(event{ID: sku, Seller: seller, SKU: sku, Delta: int64(100*i + j), Time: someDay})
		}
	}
	r.exact()
	for i, seller := range sellers {
		var listed []string
		for _, row := range allPages[ledger.Stock](r.server, "/v1/stock?limit=5&sellerId="+url.QueryEscape(seller)) {
			require.Equal(t, seller, row.SellerID)
			listed = append(listed, row.SKU)
		}
		require.ElementsMatch(t, skus, listed)
		for j, row := range asJSON[[]ledger.Stock](r, 0, append([]string{"stock", seller}, skus...)...) {
			require.EqualValues(t, 100*i+j, row.Quantity)
		}
	}
	require.Equal(t, "a/b", get[client.EventAnswer](r.server, "/v1/stock/s%2F1/a%2Fb/events/a%2Fb").Entry.EventID)
	fullPage := get[client.Page[ledger.Stock]](r.server, fmt.Sprint("/v1/stock?sellerId=s1&limit=", len(skus)))
	require.Empty(t, fullPage.NextCursor)
	r.server.answers(http.StatusBadRequest, http.MethodGet, "/v1/stock?sellerId=s1&cursor=bm9uZQ", "")
}

func TestQuestionsAboutOneSKU(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	day := func(n int) time.Time { return someDay.AddDate(0, 0, n) }
	r.send(mug("e1", 10), mug("e2", -3).at(day(2)))
	r.exact()
	s := r.server
	known := get[client.StockAnswer](s, mugPath).UpdatedAt.Format(time.RFC3339Nano)
	r.produce(r.kgo, records(mug("refused", -50).guarded())...)
	r.send(mug("late", -1).at(day(1)), mug("e1", 11))
	r.exact()

	for query, want := range map[string]int64{
		"":                                 6,
		"asOf=2026-03-04T09:14:59Z":        0,
		"asOf=2026-03-04T09:15:00Z":        10,
		"asOf=2026-03-05":                  9,
		"asOf=2026-03-05T10:15:00+01:00":   9,
		"knownAt=" + known:                 7,
		"asOf=2026-03-05&knownAt=" + known: 10,
	} {
		answer := get[client.StockAnswer](s, mugPath+"?"+query)
		require.Equal(t, want, answer.Quantity, query)
		require.False(t, answer.Freshness.CurrentAsOf.IsZero())
	}
	ids := func(query string) (ids []string) {
		for _, e := range allPages[ledger.Entry](s, mugPath+"/history?limit=1"+query) {
			ids = append(ids, e.EventID)
		}
		return ids
	}
	require.Equal(t, []string{"late", "refused", "e2", "e1"}, ids(""))
	require.Equal(t, []string{"late", "e2"}, ids("&from=2026-03-05"))
	timeline := []view.Point{{Time: day(0), Quantity: 10}, {Time: day(1), Quantity: 9}, {Time: day(2), Quantity: 6}}
	require.Equal(t, timeline, get[client.Page[view.Point]](s, mugPath+"/timeline").Items)

	trace := get[client.EventAnswer](s, mugPath+"/events/e1?fresh=true")
	require.EqualValues(t, 10, trace.Entry.DeltaQuantity)
	require.Equal(t, ledger.Conflict, trace.Rejections[0].Reason)
	require.Len(t, allPages[ledger.Rejection](s, "/v1/rejections?sku=MUG&reason=below_minimum"), 1)
	require.Empty(t, allPages[ledger.Rejection](s, "/v1/rejections?sellerId=other"))

	const keys = `{"keys":[{"sellerId":"acme","sku":"MUG"},{"sellerId":"acme","sku":"mug"}]}`
	batch := s.answers(http.StatusOK, http.MethodPost, "/v1/stock/batch", keys).body
	require.Regexp(t, `"quantity":6,.*"unknown":\[\{"sellerId":"acme","sku":"mug"\}\]`, batch)
	for path, status := range map[string]int{
		"/v1/stock/acme/mug":               404,
		"/v1/stock/acme/mug/history":       404,
		mugPath + "/events/none?wait=10ms": 404,
		"/v1/none":                         404,
		mugPath + "?asOf=soon":             400,
		mugPath + "?asOf=%20":              400,
		mugPath + "?asof=2026-03-05":       422,
		mugPath + "/events/e1?wait=1h":     400,
		"/v1/stock?limit=1001":             422,
	} {
		got := s.answers(status, http.MethodGet, path, "")
		require.Equal(t, "application/problem+json", got.header.Get("Content-Type"))
	}
}

func TestPostedEventsCanBeReadBack(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	s := r.view()
	s.answers(http.StatusAccepted, http.MethodPost, "/v1/events", mug("e1", 4).json())
	require.EqualValues(t, 4, get[client.EventAnswer](s, mugPath+"/events/e1?wait=1m").Entry.Quantity)

	oneGoodTwoBad := "[" + mug("e2", 1).json() + `,{"sku":"MUG"},7]`
	bad := s.answers(http.StatusUnprocessableEntity, http.MethodPost, "/v1/events", oneGoodTwoBad).body
	require.Regexp(t, `eventId is missing.*body\[1\].*body\[2\]`, bad)
	s.answers(http.StatusBadRequest, http.MethodPost, "/v1/events", "["+mug("e2", 1).json())
	tooMany := "[" + strings.Repeat("1,", client.MaxEvents) + "1]"
	s.answers(http.StatusRequestEntityTooLarge, http.MethodPost, "/v1/events", tooMany)
	tooLarge := strings.Repeat(" ", client.MaxBodyBytes+1)
	s.answers(http.StatusRequestEntityTooLarge, http.MethodPost, "/v1/events", tooLarge)

	plainAndEnveloped := "[" + mug("e3", 2).json() + `,{"schema":{},"payload":` + mug("e4", 3).json() + "}]"
	s.answers(http.StatusAccepted, http.MethodPost, "/v1/events", plainAndEnveloped)
	const cloudEvent = `{"sellerId":"acme","sku":"MUG","deltaQuantity":5}`
	cloudEventHeaders := []string{"ce-id", "e5", "ce-time", "2026-03-04T09:15:00Z"}
	s.answers(http.StatusAccepted, http.MethodPost, "/v1/events", cloudEvent, cloudEventHeaders...)
	r.expect(mug("e1", 4), mug("e3", 2), mug("e4", 3), mug("e5", 5))
	r.exact()
}

func TestASellerThatKeepsResendingGets429(t *testing.T) {
	r := newFlow(t, 1)
	s := r.view()
	var got response
	sent := 0
	for ; sent < 200 && got.status != http.StatusTooManyRequests; sent++ {
		got = s.call(http.MethodPost, "/v1/events", mug("e1", 4).json())
	}
	require.Equal(t, "1", got.header.Get("Retry-After"))
	require.Greater(t, sent, 20, "honest retries get through")
	other := mug("e1", 4)
	other.Seller = "other"
	repeatAndNew := "[" + mug("e1", 4).json() + "," + mug("e3", 1).json() + "]"
	for _, body := range []string{mug("e2", 1).json(), repeatAndNew, other.json(), other.json()} {
		s.answers(http.StatusAccepted, http.MethodPost, "/v1/events", body)
	}
}

func TestOpenAPIHasTheDocumentedRoutes(t *testing.T) {
	r := newFlow(t, 1)
	reference := readFile(t, "../docs/api.md")
	document := get[struct {
		Paths map[string]map[string]struct{ OperationID string }
	}](r.view(), "/openapi.json")
	require.Contains(t, document.Paths, "/v1/stock/{sellerId}/{sku}/events/{eventId}")
	for path, methods := range document.Paths {
		for method := range methods {
			require.Contains(t, reference, "`"+strings.ToUpper(method)+" "+path+"`")
		}
	}
}

func TestTokensAndForeignSites(t *testing.T) {
	r := newFlow(t, 1)
	open := r.view()
	post := func(d *daemon, status int, headers ...string) {
		t.Helper()
		d.answers(status, http.MethodPost, "/v1/events", mug("e1", 4).json(), headers...)
	}
	post(open, http.StatusForbidden, "Origin", "https://shop.example")
	post(open, http.StatusForbidden, "Sec-Fetch-Site", "cross-site")
	open.answers(http.StatusForbidden, http.MethodGet, "/v1/stock", "", "Host", "rebound.example")
	post(open, http.StatusAccepted, "Origin", open.url)
	r.start("serve", t.TempDir(), "--listen", ":0").refuses("off loopback the API needs a token")

	pki := newPKI(t)
	r.env = []string{"STOCKLEDGER_READ_TOKEN=read-secret"}
	tokenFile := writeFile(t, "token", "write-secret\n")
	s := r.start("serve", t.TempDir(), "--write-token-file", tokenFile, "--http-cert", pki.cert, "--http-key", pki.key)
	s.web = pki.client
	s.ready()
	for token, want := range map[string]struct{ read, write int }{
		"":             {read: 401, write: 401},
		"wrong":        {read: 401, write: 401},
		"read-secret":  {read: 200, write: 403},
		"write-secret": {read: 200, write: 202},
	} {
		s.token = token
		s.answers(want.read, http.MethodGet, "/v1/stock", "")
		s.answers(want.read, http.MethodPost, "/v1/stock/batch", `{"keys":[{"sellerId":"a","sku":"b"}]}`)
		post(s, want.write)
		s.answers(want.write, http.MethodPost, "/v1/replays", "{}")
	}
	r.server = s
	require.Contains(t, r.run(1, "status").err, "certificate")
	require.Contains(t, r.run(1, "status", "--server-ca", pki.ca).err, "STOCKLEDGER_TOKEN")
	r.env = []string{"STOCKLEDGER_TOKEN=read-secret"}
	r.ok("status", "--server-ca", pki.ca)
	require.NotContains(t, s.log(), "secret")
}
