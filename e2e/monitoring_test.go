package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/traffic"
)

func TestLagIsTheBrokersOwnFigure(t *testing.T) {
	r := newFlow(t, 3)
	p := r.proxy()
	d := r.process(p.flag())
	r.produce(r.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner())), r.traffic(500)...)
	r.drained()
	idleLag := d.metric("consumer_lag") + r.view().metric("flow_lag")
	require.Zero(t, idleLag, "when idle, although the loop topic ends in markers")

	held, release := p.hold(before(kmsg.Produce))
	var fresh []event
	for i := range 700 {
		fresh = append(fresh, mug("e1", 1).of(fmt.Sprint(i)))
	}
	r.send(fresh...)
	eventually(t, "the work is held up", held)
	lags, err := r.admin.Lag(t.Context(), r.name.Group())
	require.NoError(t, err)
	want := float64(lags[r.name.Group()].Lag.Total())
	require.Equal(t, [3]float64{700, 700, 700}, [3]float64{want, d.metric("consumer_lag"), r.server.metric("flow_lag")})
	require.EqualValues(t, 700, r.status().Lag)
	release(true)
	r.exact()
}

func TestAStormShowsItsSellersAndItsCause(t *testing.T) {
	r := newFlow(t, 2)
	d := r.process()
	storm := func(total int64) (found client.Storm) {
		eventually(t, "status shows the storm", func() bool {
			found = r.status().Traffic.Storm
			return found.Redelivered+found.Resent >= total
		})
		return found
	}
	var events []event
	for i := range 5000 {
		e := mug(fmt.Sprint(i), 1)
		if i%2 == 0 {
			e.Seller = fmt.Sprint("quiet", i)
		}
		events = append(events, e)
	}
	r.send(events...)
	r.drained()
	d.stop()
	r.ok("rewind", "--to-earliest", "--execute")
	d = r.processIn(d.dir)
	found := storm(5000)
	require.Zero(t, found.Resent)
	require.Equal(t, "acme", found.Sellers[0].SellerID)
	require.LessOrEqual(t, len(found.Sellers), traffic.StormSellers)

	r.send(append(events, events...)...)
	require.EqualValues(t, 10_000, storm(15_000).Resent)
	require.Regexp(t, `(?s)mostly a producer that sends events again.*from seller "acme"`, r.ok("status"))
	d.says("many duplicates")
	require.Less(t, strings.Count(d.log(), "\n"), 10)
}

func TestAlertRules(t *testing.T) {
	needs(t, "promtool")
	t.Parallel()
	tool(t, "", "promtool", "check", "config", "../deploy/prometheus.yml")
	tool(t, "", "promtool", "test", "rules", "../deploy/alerts_test.yml")
}

// prometheus scrapes daemons, with the alert rules given the rig's prefix.
func (r *rig) prometheus(targets ...*daemon) *daemon {
	var addresses []string
	for _, d := range targets {
		addresses = append(addresses, strings.TrimPrefix(d.url, "http://"))
	}
	alerts := strings.ReplaceAll(readFile(r.t, "../deploy/alerts.yml"), "inventory", r.name.Metrics())
	rules := writeFile(r.t, "alerts.yml", alerts)
	config := writeFile(r.t, "prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: all, static_configs: [{targets: ["%s"]}]}]`, rules, strings.Join(addresses, `","`)))
	address := loopback(freePorts(r.t, 1))
	cmd := exec.Command("prometheus",
		"--config.file", config, "--storage.tsdb.path", filepath.Dir(config), "--web.listen-address", address)
	d := r.watch(cmd, "")
	d.url = "http://" + address
	return d
}

func (d *daemon) awaitSeries(query string) {
	d.r.t.Helper()
	eventually(d.r.t, "Prometheus has a value for "+query, func() bool {
		got := d.call(http.MethodGet, "/api/v1/query?query="+url.QueryEscape(query), "")
		require.NotEqual(d.r.t, http.StatusBadRequest, got.status, got.body)
		return strings.Contains(got.body, `"value"`) && !strings.Contains(got.body, "NaN")
	})
}

func TestPrometheusScrapesWhatTheDashboardAlertsAndDocsName(t *testing.T) {
	needs(t, "prometheus", "promtool")
	r := smallLedger(t)
	r.replay(0)
	d := r.process().ready()
	prometheus := r.prometheus(d, r.view())
	stopLoading := r.keepLoading(5)
	defer stopLoading()

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(readFile(t, "../deploy/grafana/dashboard.json")), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	grafanaVariables := strings.NewReplacer("${flow}", r.name.Metrics(), "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			prometheus.awaitSeries(grafanaVariables.Replace(target.Expr))
		}
	}
	documented := readFile(t, "../docs/metrics.md")
	alerts := readFile(t, "../deploy/alerts.yml")
	for _, name := range regexp.MustCompile(`inventory(_\w+)`).FindAllStringSubmatch(alerts+documented, -1) {
		prometheus.awaitSeries(fmt.Sprintf(`{__name__=~"%s%s(_count)?"}`, r.name.Metrics(), name[1]))
	}
	for _, each := range []*daemon{d, r.server} {
		text := each.answers(http.StatusOK, http.MethodGet, "/metrics", "").body
		tool(t, text, "promtool", "check", "metrics")
		for _, name := range regexp.MustCompile(`# TYPE `+r.name.Metrics()+`(\w+)`).FindAllStringSubmatch(text, -1) {
			require.Contains(t, documented, "`inventory"+name[1])
		}
	}

	r.produce(r.manual(), r.stockRecord("MUG", 2, 99))
	r.replay(3)
	prometheus.awaitSeries(`ALERTS{alertname="LedgerDrift",alertstate="firing"}`)
}
