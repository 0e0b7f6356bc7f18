package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/revert"
)

const password = "correct-horse"

// The plain listener is the test's own way in. Only the users that are named
// after a command are bound by ACLs.
const secureProperties = `
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s,TLS://%[3]s,MTLS://%[4]s,LOGIN://%[5]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MTLS:SSL,LOGIN:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location=%[6]s
ssl.truststore.type=PEM
ssl.truststore.location=%[7]s
listener.name.mtls.ssl.client.auth=required
listener.name.login.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.login.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
  user_ledger="%[8]s" user_init="%[8]s" user_process="%[8]s" user_serve="%[8]s" \
  user_send="%[8]s" user_replay="%[8]s" user_rewind="%[8]s" user_upgrade="%[8]s" \
  user_export="%[8]s" user_import="%[8]s" user_checkpoint="%[8]s" user_verify="%[8]s" user_nobody="%[8]s";
listener.name.login.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule \
  required unsecuredLoginStringClaim_sub="broker";
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:ledger;User:CN=ledger
`

// bearer is a token for Kafka's own test validator, which checks no signature.
func bearer(expires time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	header := []byte(`{"alg":"none"}`)
	claims := fmt.Appendf(nil, `{"sub":"ledger","exp":%d}`, expires.Unix())
	return encode(header) + "." + encode(claims) + "."
}

func TestSecurity(t *testing.T) {
	t.Parallel()
	certs, port := newPKI(t), freePorts(t, 5)
	keystore := writeFile(t, "keystore.pem", readFile(t, certs.key)+readFile(t, certs.cert))
	_, plain := ownKafka(t, 1, port, fmt.Sprintf(secureProperties,
		loopback(port), loopback(port+1), loopback(port+2), loopback(port+3), loopback(port+4),
		keystore, certs.ca, password))
	admin := rigOn(t, plain).admin
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		user := kadm.UpsertSCRAM{User: "ledger", Mechanism: mechanism, Iterations: 4096, Password: password}
		_, err := admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{user})
		require.NoError(t, err)
	}
	eventually(t, "the broker has both passwords", func() bool {
		users, err := admin.DescribeUserSCRAMs(t.Context(), "ledger")
		return err == nil && len(users["ledger"].CredInfos) == 2
	})
	token := bearer(time.Now().Add(time.Hour))
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if _, secret, _ := req.BasicAuth(); secret != password {
			http.Error(w, "wrong secret "+secret, http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"bearer","expires_in":3600}`, token)
	}))
	t.Cleanup(issuer.Close)

	secure := func(listener int, variables ...string) (env []string) {
		defaults := []string{"BROKERS=" + loopback(port+listener), "TLS_CA=" + certs.ca}
		for _, variable := range append(defaults, variables...) {
			env = append(env, "STOCKLEDGER_"+variable)
		}
		return env
	}
	login := func(mechanism string, variables ...string) []string {
		defaults := []string{"SASL_MECHANISM=" + mechanism, "SASL_USERNAME=ledger", "SASL_PASSWORD=" + password}
		return secure(4, append(defaults, variables...)...)
	}
	stranger := newPKI(t)
	passwordFile := writeFile(t, "secret", password+"\n")
	for name, c := range map[string]struct {
		right, wrong []string
		says         string
	}{
		"TLS": {
			right: secure(2),
			wrong: secure(2, "TLS_CA="+stranger.ca),
			says:  "--tls-",
		},
		"mutual TLS": {
			right: secure(3, "TLS_CERT="+certs.cert, "TLS_KEY="+certs.key),
			wrong: secure(3, "TLS_CERT="+stranger.cert, "TLS_KEY="+stranger.key),
			says:  "--tls",
		},
		"PLAIN": {
			right: login("PLAIN"),
			wrong: login("PLAIN", "SASL_PASSWORD=wrong-horse"),
			says:  "--sasl-",
		},
		"SCRAM-SHA-256": {
			right: login("SCRAM-SHA-256"),
			wrong: login("SCRAM-SHA-256", "SASL_PASSWORD=wrong-horse"),
			says:  "--sasl-",
		},
		"SCRAM-SHA-512": {
			right: login("SCRAM-SHA-512", "SASL_PASSWORD=", "SASL_PASSWORD_FILE="+passwordFile),
			wrong: login("SCRAM-SHA-512", "SASL_USERNAME=x"),
			says:  "--sasl-",
		},
		"OAuth token": {
			right: login("OAUTHBEARER", "SASL_TOKEN="+token),
			wrong: login("OAUTHBEARER", "SASL_TOKEN="+bearer(someDay)),
			says:  "--sasl-",
		},
		"OAuth client": {
			right: login("OAUTHBEARER", "SASL_TOKEN_URL="+issuer.URL),
			wrong: login("OAUTHBEARER", "SASL_TOKEN_URL="+issuer.URL, "SASL_PASSWORD=wrong-horse"),
			says:  "--sasl-",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rigOn(t, plain)
			r.env = append(c.wrong, "STOCKLEDGER_LOG_LEVEL=debug")
			d, s := r.process(), r.start("serve", t.TempDir())
			d.refuses(c.says)
			s.refuses(c.says)
			said := r.run(1, "init").err
			require.Contains(t, said, c.says)
			said += d.log() + s.log() + everyCommand(r, func(string) []string { return c.right })
			require.NotContains(t, said, "horse")
			require.NotContains(t, said, token)
		})
	}
	t.Run("least ACLs", func(t *testing.T) {
		r := rigOn(t, plain)
		r.grantDocumentedACLs()
		everyCommand(r, func(command string) []string { return login("PLAIN", "SASL_USERNAME="+command) })
		r.env = login("PLAIN", "SASL_USERNAME=nobody")
		r.process().refuses("AUTHORIZATION_FAILED")
	})
	t.Run("least ACLs of upgrade, set-aside and a revert on a server", func(t *testing.T) {
		r := rigOn(t, plain)
		r.asReleased(func() { r.init(1) })
		r.grantDocumentedACLs()
		r.env = login("PLAIN", "SASL_USERNAME=process")
		r.process()
		input := r.expect(mug("e1", 6))
		r.produce(r.kgo, input...)
		r.drained()
		asProcessor := r.run(1, "upgrade", "--execute")
		require.Contains(t, asProcessor.err, r.name.Orders(), "a processor may not create that topic")
		r.env = login("PLAIN", "SASL_USERNAME=upgrade")
		require.Contains(t, r.ok("upgrade", "--execute"), "now has format 2")

		forged := naming(input[0], r.forged(mug("x", 1000), 2, 1006))
		r.commit(forged)
		r.env = login("PLAIN", "SASL_USERNAME=serve")
		r.ok("set-aside", position(forged), "--reason", "forged", "--execute")
		r.clean()
		s := r.view()
		reverted := s.awaitRevert(s.startRevert(`{"eventIds":["e1"]}`))
		require.EqualValues(t, 1, reverted.Entries(revert.Reversed), reverted.Error)
	})
	t.Run("least ACLs of copies", func(t *testing.T) {
		everyCopyingCommand(rigOn(t, plain), func(command string) []string {
			return login("PLAIN", "SASL_USERNAME="+command)
		})
	})
}

// everyCopyingCommand exports, signs, imports and verifies a ledger that has something in every topic.
func everyCopyingCommand(old *rig, env func(command string) []string) {
	as := func(r *rig, command string) *rig {
		r.env = env(command)
		return r
	}
	next, auditor, dir := old.successorOn(old.brokers), newAuditor(old.t), old.t.TempDir()
	old.init(2)
	old.grantDocumentedACLs()
	next.grantDocumentedACLs()
	old.startTrading()
	old.tradeUntilStopped(10)
	signed := auditor.checkpoint(as(old, "checkpoint"))
	as(old, "export").exportTo(dir)
	as(next, "import").importFrom(dir, "--partitions", "3")
	old.load(20)
	old.exportTo(dir)
	require.Positive(old.t, next.importFrom(dir).Pending, "a finished import is taken up again")
	auditor.verify(as(next, "verify"), 0, signed)

	mirror := old.mirrorOn(old.brokers, "east.")
	mirror.copy(everyRecord)
	mirror.target.rename(mirror.prefix + string(old.name))
	mirror.target.grantDocumentedACLs()
	as(mirror.target, "export").exportTo(old.t.TempDir())

	as(next, "process").process()
	signing := []string{"--replay-every", "1s", "--checkpoint-key", auditor.privateKey}
	server := as(next, "serve").start("serve", old.t.TempDir(), signing...).ready()
	eventually(old.t, "a checkpoint is signed", func() bool { return server.metric("checkpoints_signed_total") > 0 })
}

// everyCommand uses each one that reaches Kafka, and returns the daemons' logs.
func everyCommand(r *rig, env func(command string) []string) string {
	as := func(command string) *rig {
		r.env = env(command)
		return r
	}
	as("init").init(2, "--opening", writeFile(r.t, "stock.csv", "sellerId,sku,quantity\nacme,MUG,10\n"))
	d := as("process").process("--log-level", "debug", "--dedupe-retention", "1s")
	s := as("serve").view()
	r.expect(mug("opening", 10), mug("e1", 4).at(time.Now().Add(time.Hour)), mug("e2", 1))
	as("send").ok("send", "--wait", writeFile(r.t, "events.jsonl", mug("e1", 4).at(time.Now().Add(time.Hour)).json()))
	s.answers(http.StatusAccepted, http.MethodPost, "/v1/events", mug("e2", 1).at(time.Now().Add(time.Hour)).json())
	r.produce(r.manual(), records(mug("e1", 5), mug("e1", 5).of(""))...)
	r.exact()
	eventually(r.t, "a horizon is stored", func() bool { return d.metric("consumer_forgotten_ids_total") > 0 })
	r.produce(r.manual(), r.stockRecord("MUG", 3, 99))
	require.True(r.t, as("replay").replay(0, "--publish").Published)
	r.produce(r.manual(), r.stockRecord("GHOST", 3, 99))
	require.Equal(r.t, replay.Repaired, s.awaitReplay(s.startReplay(`{"publish":true}`)).Verdict)
	require.Empty(r.t, r.status().Problems)
	d.stop()
	as("rewind").ok("rewind", "--to-earliest", "--execute")
	return d.log() + s.log()
}

// aclRow matches a table's heading too, which has the users.
var aclRow = regexp.MustCompile("(?m)^\\| (Resource|Topic|Group|Transactional id) (?:`(.*)` )?\\|(.*)\\|$")

// grantDocumentedACLs gives each command's user what the docs' tables list.
func (r *rig) grantDocumentedACLs() {
	types := map[string]kmsg.ACLResourceType{
		"Topic":            kmsg.ACLResourceTypeTopic,
		"Group":            kmsg.ACLResourceTypeGroup,
		"Transactional id": kmsg.ACLResourceTypeTransactionalId,
	}
	var userOfColumn []string
	req := kmsg.NewPtrCreateACLsRequest()
	for _, row := range aclRow.FindAllStringSubmatch(readFile(r.t, "../docs/security.md"), -1) {
		if row[1] == "Resource" {
			userOfColumn = strings.Fields(strings.ReplaceAll(row[3], "|", ""))
			continue
		}
		name, prefix := strings.CutSuffix(strings.Replace(row[2], "inventory", string(r.name), 1), "*")
		pattern := kmsg.ACLResourcePatternTypeLiteral
		if prefix {
			pattern = kmsg.ACLResourcePatternTypePrefixed
		}
		for i, cell := range strings.Split(row[3], "|") {
			for word := range strings.FieldsSeq(strings.ReplaceAll(cell, ",", "")) {
				operation, err := kmsg.ParseACLOperation(word)
				require.NoError(r.t, err)
				req.Creations = append(req.Creations, kmsg.CreateACLsRequestCreation{
					ResourceType:        types[row[1]],
					ResourceName:        name,
					ResourcePatternType: pattern,
					Operation:           operation,
					Host:                "*",
					Principal:           "User:" + userOfColumn[i],
					PermissionType:      kmsg.ACLPermissionTypeAllow,
				})
			}
		}
	}
	resp, err := req.RequestWith(r.t.Context(), r.kgo)
	require.NoError(r.t, err)
	require.NotEmpty(r.t, resp.Results)
	failed := func(c kmsg.CreateACLsResponseResult) bool { return c.ErrorCode != 0 }
	require.False(r.t, slices.ContainsFunc(resp.Results, failed))
	eventually(r.t, "the broker has every ACL", func() bool {
		every := kadm.NewACLs().AnyResource().Allow().AllowHosts().Operations().ResourcePatternType(kadm.ACLPatternAny)
		found, err := r.admin.DescribeACLs(r.t.Context(), every)
		ofAnotherFlow := func(acl kadm.DescribedACL) bool { return !strings.HasPrefix(acl.Name, string(r.name)) }
		return err == nil && len(slices.DeleteFunc(found[0].Described, ofAnotherFlow)) == len(req.Creations)
	})
}
