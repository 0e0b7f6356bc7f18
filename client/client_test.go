package client_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
)

func TestTLSSettingsSayWhomToTrust(t *testing.T) {
	target, err := url.Parse(serverURL)
	require.NoError(t, err)
	proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	defer proxy.Close()
	config := client.Config{Server: proxy.URL, Token: readToken}

	_, err = connect(t, config).Status(t.Context())
	assert.ErrorAs(t, err, new(*tls.CertificateVerificationError))

	config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	config.TLS.RootCAs.AddCert(proxy.Certificate())
	status, err := connect(t, config).Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "inventory", status.Flow)
}

func TestOptionsAreSentOnlyWhenSet(t *testing.T) {
	// This server gives each request's query back as its cursor.
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"nextCursor":%q}`, r.URL.RawQuery)
	}))
	defer echo.Close()
	plain := connect(t, client.Config{Server: echo.URL})
	fresh := plain.Fresh()
	sent := func(c *client.Client, query client.HistoryQuery) string {
		query.SellerID = "acme"
		query.SKU = "MUG"
		page, err := c.History(t.Context(), query)
		require.NoError(t, err)
		return page.NextCursor
	}
	assert.Empty(t, sent(plain, client.HistoryQuery{}))
	assert.Equal(t, "conflicts=true", sent(plain, client.HistoryQuery{Conflicts: true}))
	assert.Equal(t, "fresh=true", sent(fresh, client.HistoryQuery{}))
	assert.Equal(t, "cursor=c", sent(fresh, client.HistoryQuery{Paging: client.Paging{Cursor: "c"}}))
}

func TestTheClientLinksNeitherGokaNorALocalStore(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	packages := strings.Fields(string(listing))
	require.Contains(t, packages, "github.com/stockledger/stockledger/ledger")
	for _, name := range packages {
		assert.NotRegexp(t, `goka|leveldb|stockledger/(view|processor)$`, name)
	}
}
