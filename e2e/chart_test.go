package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/stockledger/stockledger/replay"
)

func TestChartAsPlainProcesses(t *testing.T) {
	needs(t, "helm")
	r := newRig(t)
	release := r.helmRelease(r.brokers, "--set", "init.args={--partitions=3}")
	release.install()
	require.Len(t, r.spans(r.name.Table()), 3)
	r.load(1000)
	r.exact()
	require.Equal(t, replay.Clean, r.server.awaitReplay(r.server.startReplay(`{}`)).Verdict)
}

func TestChartOnASecuredCluster(t *testing.T) {
	needs(t, "helm")
	t.Parallel()
	certs, port := newPKI(t), freePorts(t, 5)
	keystore := writeFile(t, "keystore.pem", readFile(t, certs.key)+readFile(t, certs.cert))
	login := loopback(port + 4)
	_, plain := ownKafka(t, 1, port, fmt.Sprintf(secureProperties,
		loopback(port), loopback(port+1), loopback(port+2), loopback(port+3), login, keystore, certs.ca, password))
	r := rigOn(t, plain)
	r.grantDocumentedACLs()

	release := r.helmRelease(login, "-f", chartValues("secure"))
	release.web = certs.client
	release.secrets["certificates/ca.crt"] = readFile(t, certs.ca)
	release.secrets["certificates/tls.crt"] = readFile(t, certs.cert)
	release.secrets["certificates/tls.key"] = readFile(t, certs.key)
	release.secrets["kafka-login/password"] = password
	release.secrets["api-tokens/read"] = "may-read"
	release.install()
	r.server.token = "may-read"
	r.server.answers(http.StatusForbidden, http.MethodPost, "/v1/events", mug("e1", 1).json())
	r.load(1000)
	r.exact()
}

func TestChartExportsAndSignsCheckpoints(t *testing.T) {
	needs(t, "helm")
	r := newRig(t)
	auditor := newAuditor(t)
	key, err := os.ReadFile(auditor.privateKey)
	require.NoError(t, err)

	release := r.helmRelease(r.brokers, "-f", chartValues("copies"))
	release.secrets["checkpoint/private.pem"] = string(key)
	release.install()
	schedule := release.object("CronJob", "export").Spec
	require.Equal(t, "Forbid", schedule.ConcurrencyPolicy)
	volume := t.TempDir()
	for range 2 {
		r.load(500)
		r.exact()
		release.start(schedule.JobTemplate.Spec.Template.Spec, volume).exits(0)
	}
	var last result
	eventually(t, "a scheduled replay has signed a checkpoint", func() bool {
		_, wait := r.launch("", "checkpoint", "--last")
		last = wait()
		return last.status == 0
	})
	release.start(schedule.JobTemplate.Spec.Template.Spec, volume).exits(0)
	signed := writeFile(t, "checkpoint.json", last.out)
	verdict := auditor.verify(r, 0, signed, "--export", filepath.Join(volume, string(r.name)))
	require.EqualValues(t, len(r.seen), verdict.Entries)
}

// With --help the program checks its flags and does no more, so this needs no OAuth server.
func TestChartGivesOAuthFlagsThatExist(t *testing.T) {
	needs(t, "helm")
	t.Parallel()
	r := unconnectedRig(t, "inventory")
	release := r.helmRelease("kafka:9092", "-f", chartValues("oauth"))
	args := release.object("StatefulSet", "processor").Spec.Template.Spec.Containers[0].Args
	require.Contains(t, args, "--sasl-extensions=identityPoolId=pool-456,logicalCluster=lkc-123")
	r.ok(append(args, "--help")...)
}

func TestChartGivesEveryComponentTheSchemaRegistry(t *testing.T) {
	needs(t, "helm")
	t.Parallel()
	r := unconnectedRig(t, "inventory")
	release := r.helmRelease("kafka:9092", "-f", chartValues("copies"), "-f", chartValues("registry"))
	for _, args := range [][]string{
		release.object("Job", "init").Spec.Template.Spec.Containers[0].Args,
		release.object("StatefulSet", "processor").Spec.Template.Spec.Containers[0].Args,
		release.object("StatefulSet", "server").Spec.Template.Spec.Containers[0].Args,
		release.object("CronJob", "export").Spec.JobTemplate.Spec.Template.Spec.Containers[0].Args,
	} {
		require.Contains(t, args, "--schema-registry=https://registry.example.com")
		require.Contains(t, strings.Join(args, " "), "--schema-registry-password-file=")
		r.ok(append(args, "--help")...)
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	needs(t, "helm")
	t.Parallel()
	const (
		https         = "server.https.cert.name=a,server.https.cert.key=b"
		httpsKey      = "server.https.key.name=a,server.https.key.key=b"
		checkpointKey = "server.checkpointKey.name=a,server.checkpointKey.key=b"
	)
	for _, c := range []struct{ settings, says string }{
		{"kafka.brokers=null", "'brokers'"},
		{"kafka.sasl.password=in-plain-text", "/kafka/sasl/password"},
		{"kafka.tls.ca.name=certificates", "/kafka/tls/ca"},
		{"processor.replica=3", "'replica'"},
		{"processor.memoryMiB=64", "/processor/memoryMiB"},
		{"flow=a.b", "/flow"},
		{"server.writeToken=null", "needs a token"},
		{https, "needs both"},
		{https + "," + httpsKey + ",monitoring.enabled=true", "needs monitoring.serverTlsConfig"},
		{checkpointKey + ",server.replayEvery=", "needs server.replayEvery"},
	} {
		helm := exec.Command("helm", "template", chartFolder, "-f", chartValues("minimal"), "--set", c.settings)
		out, err := helm.CombinedOutput()
		require.Error(t, err, c.settings)
		require.Contains(t, string(out), c.says, c.settings)
	}
}

// Only the release's own namespace has drift, and only another has a processor.
const chartRulesTest = `
rule_files: [%s]
tests:
  - input_series:
      - {series: 'shop_eu_problem{namespace="live",problem="drift"}', values: 1x10}
      - {series: 'shop_eu_problem{namespace="staging",problem="input_lost"}', values: 1x10}
      - {series: 'shop_eu_consumer_ready{namespace="staging"}', values: 1x10}
    promql_expr_test:
      - expr: count by (alertname, namespace) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="LedgerDrift",namespace="live"}', value: 1}
          - {labels: '{alertname="LedgerProcessorsUnwatched",namespace="live"}', value: 1}
`

func TestChartAlertsAreForItsFlowAndNamespace(t *testing.T) {
	needs(t, "helm", "promtool")
	t.Parallel()
	r := unconnectedRig(t, "shop-eu")
	release := r.helmRelease("kafka:9092", "--namespace", "live", "--set", "monitoring.enabled=true")
	groups := release.object("PrometheusRule", "monitoring").Spec.Groups
	rules, err := yaml.Marshal(map[string]yaml.Node{"groups": groups})
	require.NoError(t, err)
	require.NotContains(t, string(rules), "inventory")
	test := fmt.Sprintf(chartRulesTest, writeFile(t, "rules.yml", string(rules)))
	tool(t, "", "promtool", "test", "rules", writeFile(t, "test.yml", test))
}
