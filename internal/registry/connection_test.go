package registry

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/stockledger/stockledger/cluster"
)

const firstValue = `Avro {"n":1}`

func outcomeWith(t *testing.T, settings cluster.SchemaRegistry) string {
	t.Helper()
	client, err := New(settings)
	require.NoError(t, err)
	return outcome(t.Context(), client, framed(1, "\x02"))
}

func token() (string, error) { return "secret", nil }

// guarded serves a registry under a path, to one Authorization header.
func guarded(t *testing.T, authorization string) (url string) {
	registry := srfake.NewRegistry(srfake.WithAuth(authorization))
	registry.SeedSchema("line", 1, 1, sr.Schema{Schema: avroSchema})
	return serve(t, http.StripPrefix("/apis/ccompat/v7", registry.Handler())) + "/apis/ccompat/v7/"
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	basic, bearer := guarded(t, "Basic bWU6c2UvY3JldA=="), guarded(t, "Bearer secret")
	withUser := func(user string) string { return strings.Replace(basic, "//", "//"+user+"@", 1) }
	for _, settings := range []cluster.SchemaRegistry{
		{URL: basic, Username: "me", Password: "se/cret"},
		{URL: withUser("me:se%2Fcret")},
		{URL: withUser("me"), Password: "se/cret"},
		{URL: bearer, Token: token},
	} {
		assert.Equal(t, firstValue, outcomeWith(t, settings))
	}
	refused := outcomeWith(t, cluster.SchemaRegistry{URL: withUser("secret:secret")})
	assert.Contains(t, refused, "--schema-registry-password-file")
	assert.NotContains(t, refused, "secret")

	noToken := func() (string, error) { return "", errors.New("no such file") }
	assert.Contains(t, outcomeWith(t, cluster.SchemaRegistry{URL: bearer, Token: noToken}),
		"no such file; check --schema-registry-token-file")
}

func TestBadSettingsAreRefusedWithoutRepeatingThem(t *testing.T) {
	const url = "http://registry.invalid"
	for _, settings := range []cluster.SchemaRegistry{
		{}, {URL: "registry.invalid:8081"}, {URL: "http://"}, {URL: "http://:8081"}, {URL: url + "," + url},
		{URL: "http://me:secret/x@registry.invalid"}, {URL: "http://me:1/secret@registry.invalid"},
		{URL: url + "?key=secret"}, {URL: url, TLS: &tls.Config{}}, {URL: url, Password: "secret"},
		{URL: url, Username: "me", Token: token}, {URL: "http://me:secret@registry.invalid", Username: "you"},
	} {
		_, err := New(settings)
		require.ErrorContains(t, err, "--schema-registry", settings.URL)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestARedirectIsFollowedOnlyAtTheSameAddress(t *testing.T) {
	elsewhere := newFakeRegistry()
	redirect := http.RedirectHandler(serve(t, elsewhere)+"/schemas/ids/1", http.StatusTemporaryRedirect)
	assert.Contains(t, outcomeWith(t, cluster.SchemaRegistry{URL: serve(t, redirect), Token: token}), "it redirects")
	assert.Zero(t, elsewhere.requestCount())

	routes := http.NewServeMux()
	routes.Handle("/old/", http.RedirectHandler("/schemas/ids/1", http.StatusTemporaryRedirect))
	routes.Handle("/schemas/", newFakeRegistry())
	assert.Equal(t, firstValue, outcomeWith(t, cluster.SchemaRegistry{URL: serve(t, routes) + "/old"}))
}

func TestTLSWithAClientCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(newFakeRegistry())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	// From TLS 1.3 a refused certificate shows only after the handshake, as one of several errors.
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
	server.StartTLS()
	defer server.Close()
	settings := cluster.SchemaRegistry{URL: server.URL}
	assert.Contains(t, outcomeWith(t, settings), "check --schema-registry-tls-ca")
	settings.TLS = &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	assert.Contains(t, outcomeWith(t, settings), "check --schema-registry-tls-cert")
	settings.TLS.Certificates = server.TLS.Certificates
	assert.Equal(t, firstValue, outcomeWith(t, settings))
}

func TestABrokenConnectionIsAnError(t *testing.T) {
	hangUp := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	got := outcomeWith(t, cluster.SchemaRegistry{URL: serve(t, hangUp)})
	assert.Regexp(t, "^error: .*; check --schema-registry,", got)
}
