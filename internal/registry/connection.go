package registry

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/stockledger/stockledger/cluster"
)

const (
	requestTimeout = 10 * time.Second
	maxRedirects   = 5
	// maxResponseBytes leaves room for the escapes in a schema of maxSchemaBytes.
	maxResponseBytes = 4 * maxSchemaBytes
)

var errRedirect = errors.New("it redirects to another address, or in a circle")

func newAPI(settings cluster.SchemaRegistry) (*api, error) {
	address, err := parseURL(settings.URL)
	if err != nil {
		return nil, err
	}
	if settings.TLS != nil && address.Scheme != "https" {
		return nil, errors.New("the --schema-registry-tls settings need an https URL in --schema-registry")
	}
	authorization, err := authorizationOptions(settings, address.User)
	if err != nil {
		return nil, err
	}
	address.User = nil // so that no error can show the credentials

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = settings.TLS.Clone()
	httpClient := &http.Client{
		Transport: limitedTransport{transport}, CheckRedirect: checkRedirect, Timeout: requestTimeout,
	}
	options := []sr.ClientOpt{sr.URLs(address.String()), sr.HTTPClient(httpClient), sr.UserAgent("stockledger")}
	client, err := sr.NewClient(append(options, authorization...)...)
	if err != nil {
		return nil, err
	}
	return &api{client: client, address: address.String()}, nil
}

// parseURL never repeats the text in an error, since it may hold a password.
func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	isOneURL := err == nil && (address.Scheme == "http" || address.Scheme == "https") &&
		address.Hostname() != "" && !strings.Contains(address.Host+address.Path, ",")
	// A password with a bare /, ? or # ends the host early, and leaves its rest in what follows.
	if !isOneURL || strings.ContainsAny(text, "?#") || strings.Contains(address.Path, "@") {
		return nil, errors.New("--schema-registry must be one http or https URL with no query, such as " +
			"https://registry.example:8081; a password in it must be percent-encoded")
	}
	return address, nil
}

func authorizationOptions(settings cluster.SchemaRegistry, inURL *url.Userinfo) ([]sr.ClientOpt, error) {
	username, password := settings.Username, settings.Password
	if inURL != nil {
		passwordInURL, hasPassword := inURL.Password()
		if username != "" || hasPassword && password != "" {
			return nil, errors.New("--schema-registry has credentials in its URL, and others are given beside it")
		}
		username = inURL.Username()
		if hasPassword {
			password = passwordInURL
		}
	}
	isBasic := username != "" || password != ""
	switch {
	case isBasic && settings.Token != nil:
		return nil, errors.New("the schema registry takes a username or --schema-registry-token-file, not both")
	case username == "" && password != "":
		return nil, errors.New("the schema registry's password needs --schema-registry-username")
	case isBasic:
		return []sr.ClientOpt{sr.BasicAuth(username, password)}, nil
	case settings.Token != nil:
		return []sr.ClientOpt{sr.PreReq(bearer(settings.Token))}, nil
	}
	return nil, nil
}

// bearer asks for the token each time, since tokens are rotated.
func bearer(currentToken func() (string, error)) func(*http.Request) error {
	return func(request *http.Request) error {
		token, err := currentToken()
		if err != nil {
			return &tokenError{err}
		}
		request.Header.Set("Authorization", "Bearer "+token)
		return nil
	}
}

type tokenError struct{ error }

// checkRedirect keeps the credentials and the client's certificate with the host that they are meant for.
func checkRedirect(request *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	if request.URL.Scheme != first.Scheme || request.URL.Host != first.Host || len(earlier) > maxRedirects {
		return errRedirect
	}
	return nil
}

// A limitedTransport fails the read of a response that is too long, after any decompression.
type limitedTransport struct{ http.RoundTripper }

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
	isSchema := response.StatusCode == http.StatusOK && strings.Contains(response.Header.Get("Content-Type"), "json")
	if isSchema {
		response.Body = schemaBody{response.Body}
	}
	return response, nil
}

// A schemaBody is a response whose excess is the schema's fault, unlike that of a proxy's page.
type schemaBody struct{ io.ReadCloser }

func (b schemaBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if _, isTooLong := errors.AsType[*http.MaxBytesError](err); isTooLong {
		return n, errSchemaTooLarge
	}
	return n, err
}
