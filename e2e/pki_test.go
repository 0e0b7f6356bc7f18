package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A pki is an authority and one certificate for loopback, named CN=ledger,
// which serves both as a server's and as a client's.
type pki struct {
	ca, cert, key string
	client        *http.Client
}

func newPKI(t *testing.T) pki {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	save := func(kind string) func([]byte, error) string {
		return func(der []byte, err error) string {
			require.NoError(t, err)
			return writeFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
		}
	}
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	ca := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "test authority"},
		NotBefore:             from,
		NotAfter:              until,
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "ledger"},
		NotBefore:   from,
		NotAfter:    until,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	p := pki{
		ca:   save("CERTIFICATE")(x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)),
		cert: save("CERTIFICATE")(x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)),
		key:  save("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(key)),
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(readFile(t, p.ca)))
	p.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return p
}
