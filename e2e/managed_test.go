package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An issuer is an OAuth token endpoint whose tokens are opaque and come without expires_in.
type issuer struct {
	mu     sync.Mutex
	secret string
	// token is the only one that the brokers take.
	token string
	// throttled is how many more requests get a 429.
	throttled int
	// lastLogin is what a client last sent to a broker.
	lastLogin string
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	_, secret, _ := req.BasicAuth()
	switch {
	case secret != i.secret:
		http.Error(w, "wrong secret", http.StatusUnauthorized)
	case i.throttled > 0:
		i.throttled--
		w.Header().Set("Retry-After", "1")
		http.Error(w, "slow down", http.StatusTooManyRequests)
	default:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"bearer"}`, i.token)
	}
}

func (i *issuer) locked(change func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	change()
}

var bearerToken = regexp.MustCompile("auth=Bearer ([^\x01]*)")

// guard makes a cluster take OAUTHBEARER logins, and refuse those with another token.
func (i *issuer) guard(brokers *kfake.Cluster) {
	brokers.ControlKey(kmsg.SASLHandshake.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		brokers.KeepControl()
		return req.ResponseKind(), nil, true
	})
	brokers.ControlKey(kmsg.SASLAuthenticate.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		brokers.KeepControl()
		i.mu.Lock()
		defer i.mu.Unlock()
		i.lastLogin = string(req.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)
		resp := req.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if bearerToken.FindStringSubmatch(i.lastLogin)[1] != i.token {
			resp.ErrorCode = kerr.SaslAuthenticationFailed.Code
		}
		return resp, nil, true
	})
}

// oauthRig returns a flow whose commands log in with client credentials, and the file of their secret.
func oauthRig(t *testing.T) (r *rig, tokens *issuer, secretFile string) {
	r, brokers := rigOnKfake(t)
	tokens = &issuer{secret: "first-secret", token: "first-token"}
	tokens.guard(brokers)
	endpoint := httptest.NewServer(tokens)
	t.Cleanup(endpoint.Close)
	secretFile = writeFile(t, "secret", tokens.secret)
	r.env = []string{
		"STOCKLEDGER_SASL_MECHANISM=OAUTHBEARER",
		"STOCKLEDGER_SASL_TOKEN_URL=" + endpoint.URL,
		"STOCKLEDGER_SASL_USERNAME=ledger",
		"STOCKLEDGER_SASL_PASSWORD_FILE=" + secretFile,
	}
	r.init(1)
	return r, tokens, secretFile
}

func TestATokenWithoutAnExpiryIsRenewedWithTheRotatedSecret(t *testing.T) {
	r, tokens, secretFile := oauthRig(t)
	p := r.proxy()
	r.process(p.flag())
	r.send(mug("e1", 4))
	r.drained()

	require.NoError(t, os.WriteFile(secretFile, []byte("second-secret"), 0o600))
	tokens.locked(func() { tokens.secret, tokens.token = "second-secret", "second-token" })
	p.setDown(false)
	r.send(mug("e2", 1))
	r.exact()
}

func TestAThrottledTokenEndpointIsWaitedFor(t *testing.T) {
	r, tokens, _ := oauthRig(t)
	tokens.locked(func() { tokens.throttled = 2 })
	r.init(1)
	tokens.locked(func() { tokens.secret = "another" })
	require.Contains(t, r.run(1, "init").err, "refused the credentials: 401")
}

func TestSASLExtensionsReachTheBroker(t *testing.T) {
	r, tokens, _ := oauthRig(t)
	r.env = append(r.env, "STOCKLEDGER_SASL_EXTENSIONS=logicalCluster=lkc-1,identityPoolId=pool-2")
	r.init(1)
	tokens.locked(func() {
		require.Contains(t, tokens.lastLogin, "\x01identityPoolId=pool-2\x01logicalCluster=lkc-1\x01")
	})
	require.Contains(t, r.run(2, "init", "--sasl-extensions", "auth=x").err, `bad SASL extension "auth"`)
}

func TestEveryWriterUsesTheChosenCompression(t *testing.T) {
	r, _ := rigOnKfake(t)
	r.env = []string{"STOCKLEDGER_COMPRESSION=none"}
	opening := "sellerId,sku,quantity\nacme,MUG,10\n"
	r.init(1, "--opening", writeFile(t, "stock.csv", opening))
	r.process()
	events := ""
	for i := range 50 {
		events += mug(fmt.Sprint("e", i), 1).at(time.Now()).json() + "\n"
	}
	r.ok("send", "--wait", writeFile(t, "events.jsonl", events))
	r.view().answers(http.StatusAccepted, http.MethodPost, "/v1/events", mug("posted", 1).json())
	r.drained()
	r.clean()
	for _, topic := range []string{r.input, r.name.Table(), r.name.Stock(), r.name.Evidence(), r.name.FlowTopic()} {
		require.Equal(t, map[uint8]bool{0: true}, r.codecsIn(topic), topic)
	}
	r.ok("send", "--compression", "gzip", writeFile(t, "events.jsonl", events))
	require.True(t, r.codecsIn(r.input)[uint8(kgo.CodecGzip)])
	require.Contains(t, r.run(2, "init", "--compression", "zip").err, `unknown compression "zip"`)
}

// codecsIn returns the compression codecs of the batches in a topic of one partition.
func (r *rig) codecsIn(topic string) map[uint8]bool {
	consumer := r.producer(kgo.ConsumeTopics(topic), kgo.KeepControlRecords())
	codecs := map[uint8]bool{}
	for next, end := int64(0), r.spans(topic)[0].To; next < end; {
		fetches := consumer.PollFetches(r.t.Context())
		require.NoError(r.t, fetches.Err())
		for record := range fetches.RecordsAll() {
			codecs[record.Attrs.CompressionType()] = true
			next = record.Offset + 1
		}
	}
	return codecs
}
