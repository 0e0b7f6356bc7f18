package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// TLSFiles are the files of a TLS client.
type TLSFiles struct {
	Enable              bool
	CA, Cert, Key, Name string
}

// Config returns the client's TLS settings, or nil if none is asked for.
func (f TLSFiles) Config() (*tls.Config, error) {
	if f == (TLSFiles{}) {
		return nil, nil
	}
	c := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: f.Name}
	if f.CA != "" {
		pem, err := os.ReadFile(f.CA)
		if err != nil {
			return nil, fmt.Errorf("read the CA certificate: %w", err)
		}
		c.RootCAs = x509.NewCertPool()
		if !c.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", f.CA)
		}
	}
	if f.Cert == "" && f.Key == "" {
		return c, nil
	}
	// Each handshake reads the files, so a renewed certificate needs no restart.
	c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		cert, err := tls.LoadX509KeyPair(f.Cert, f.Key)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate and its key: %w", err)
		}
		return &cert, nil
	}
	_, err := c.GetClientCertificate(nil)
	return c, err
}

// A Secret is a value from a file or, if none is named, from a variable.
type Secret struct{ File, Variable string }

// Read returns the secret, which is empty if it is not set.
func (s Secret) Read() (string, error) {
	if s.File == "" {
		return os.Getenv(s.Variable), nil
	}
	b, err := os.ReadFile(s.File)
	value := strings.TrimRight(string(b), "\r\n")
	if err == nil && value == "" {
		err = fmt.Errorf("%s is empty", s.File)
	}
	return value, err
}

// Login is a SASL identity. Secrets are read for each connection, so they can
// be rotated while a process runs.
type Login struct {
	Mechanism, Username string
	Password, Token     Secret
	// TokenURL, if set, is an OAuth endpoint that takes Username and Password
	// as client credentials.
	TokenURL string
	Scopes   []string
	// Extensions go to the broker with an OAUTHBEARER token.
	Extensions map[string]string
}

// SASL returns the login's mechanism, or nil if none is asked for.
func (l Login) SASL() (sasl.Mechanism, error) {
	name := strings.ToUpper(l.Mechanism)
	secret := l.Password
	if name == "OAUTHBEARER" && l.TokenURL == "" {
		secret = l.Token
	} else if (name == "") != (l.Username == "") {
		return nil, errors.New("--sasl-mechanism and --sasl-username go together")
	}
	if name != "OAUTHBEARER" && len(l.Extensions) > 0 {
		return nil, errors.New("--sasl-extensions needs --sasl-mechanism OAUTHBEARER")
	}
	if name == "" {
		return nil, nil
	}
	value, err := secret.Read()
	if err != nil {
		return nil, fmt.Errorf("read the SASL secret: %w", err)
	}
	if value == "" {
		return nil, fmt.Errorf("SASL %s needs a secret: set %s or %s_FILE", name, secret.Variable, secret.Variable)
	}
	scramAuth := func(context.Context) (scram.Auth, error) {
		password, err := secret.Read()
		return scram.Auth{User: l.Username, Pass: password}, err
	}
	switch name {
	case "PLAIN":
		return plain.Plain(func(context.Context) (plain.Auth, error) {
			password, err := secret.Read()
			return plain.Auth{User: l.Username, Pass: password}, err
		}), nil
	case "SCRAM-SHA-256":
		return scram.Sha256(scramAuth), nil
	case "SCRAM-SHA-512":
		return scram.Sha512(scramAuth), nil
	case "OAUTHBEARER":
		return l.bearer()
	}
	const known = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"
	return nil, fmt.Errorf("unknown SASL mechanism %q: use %s", l.Mechanism, known)
}

func (l Login) bearer() (sasl.Mechanism, error) {
	if err := checkExtensions(l.Extensions); err != nil {
		return nil, err
	}
	token := func(context.Context) (string, error) { return l.Token.Read() }
	if l.TokenURL != "" {
		endpoint, err := url.Parse(l.TokenURL)
		if err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
			return nil, errors.New("--sasl-token-url must start with https:// or http://")
		}
		token = newTokenSource(l).Token
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		t, err := token(ctx)
		return oauth.Auth{Token: t, Extensions: l.Extensions}, err
	}), nil
}
