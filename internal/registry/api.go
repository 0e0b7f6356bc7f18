package registry

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

// The registry's own word that it lacks something. Nothing else makes a schema unknown.
var (
	errUnknownID        = errors.New("the registry has no schema with this id")
	errUnknownReference = errors.New("the registry does not have it")
)

func isNotFound(err error) bool {
	return errors.Is(err, errUnknownID) || errors.Is(err, errUnknownReference)
}

var errNoSchemaInAnswer = errors.New("its answer is not a schema")

// A document is a schema as the registry gives it. The library's own type
// drops the rules that encode a payload, and fails on a kind of rule that is new to it.
type document struct {
	Text       string               `json:"schema"`
	Type       string               `json:"schemaType"`
	References []sr.SchemaReference `json:"references"`
	Rules      ruleSet              `json:"ruleSet"`
}

// An api asks one registry for schemas.
type api struct {
	client *sr.Client
	// address has no credentials.
	address string
}

func (a *api) documentByID(ctx context.Context, id schemaID) (*document, error) {
	path := "/schemas/ids/"
	if id.isGUID() {
		path = "/schemas/guids/"
	} else if id.number() > math.MaxInt32 {
		return nil, errUnknownID // ids are signed, and a registry takes a larger one for a bad path
	}
	found, err := a.get(ctx, path+id.String())
	switch {
	case err == nil:
		return found, nil
	case saysNotFound(err):
		return nil, errUnknownID
	case id.isGUID() && statusOf(err) == http.StatusNotFound && a.answersForNumbers(ctx):
		return nil, fmt.Errorf("%w, and does not look up GUIDs", errUnknownID)
	}
	return nil, a.explain(id.String(), err)
}

// answersForNumbers tells a registry that has no path for GUIDs from a wrong URL.
func (a *api) answersForNumbers(ctx context.Context) bool {
	_, err := a.get(ctx, "/schemas/ids/1")
	return err == nil || saysNotFound(err)
}

func (a *api) referencedDocument(ctx context.Context, reference sr.SchemaReference) (*document, error) {
	name := describeReference(reference)
	if strings.Trim(reference.Subject, ".") == "" || reference.Version < -1 || reference.Version == 0 {
		return nil, fmt.Errorf("it refers to %s, and %w", name, errUnknownReference) // no path can ask for it
	}
	path := fmt.Sprintf("/subjects/%s/versions/%d", url.PathEscape(reference.Subject), reference.Version)
	// Old records still need a version that was soft-deleted.
	found, err := a.get(sr.WithParams(ctx, sr.ShowDeleted), path)
	switch {
	case err == nil:
		return found, nil
	case saysNotFound(err):
		return nil, fmt.Errorf("it refers to %s, and %w", name, errUnknownReference)
	}
	return nil, a.explain(name, err)
}

func describeReference(reference sr.SchemaReference) string {
	return fmt.Sprintf("%.100q version %d", reference.Subject, reference.Version)
}

func (a *api) get(ctx context.Context, path string) (*document, error) {
	var body []byte
	if err := a.client.Do(ctx, http.MethodGet, path, nil, &body); err != nil {
		return nil, err
	}
	var found document
	if err := json.Unmarshal(body, &found); err != nil || found.Text == "" {
		return nil, errNoSchemaInAnswer
	}
	return &found, nil
}

// saysNotFound reports whether the registry itself answered so, and not a proxy or a router.
// An unknown id is 40403, but Apicurio has 40401 for any artifact that it lacks.
func saysNotFound(err error) bool {
	response, isResponse := errors.AsType[*sr.ResponseError](err)
	if !isResponse || response.StatusCode != http.StatusNotFound {
		return false
	}
	switch response.SchemaError() {
	case sr.ErrSchemaNotFound, sr.ErrSubjectNotFound, sr.ErrVersionNotFound:
		return true
	}
	return false
}

func statusOf(err error) int {
	if response, isResponse := errors.AsType[*sr.ResponseError](err); isResponse {
		return response.StatusCode
	}
	return 0
}

// explain names a failure's cause and the flag to look at. It does not wrap the
// cause, so that a caller cannot take the fetch's time-out for the end of its own context.
func (a *api) explain(schema string, err error) error {
	if errors.Is(err, errSchemaTooLarge) {
		return errSchemaTooLarge
	}
	return fmt.Errorf("cannot get schema %s from the schema registry at %s: %s; %s",
		schema, a.address, causeOf(err), adviceFor(err))
}

func causeOf(err error) string {
	if response, isResponse := errors.AsType[*sr.ResponseError](err); isResponse {
		cause := fmt.Sprintf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
		if response.ErrorCode == 0 || response.StatusCode == http.StatusUnauthorized {
			return cause // a proxy's page, or a refusal of credentials, may repeat them
		}
		return fmt.Sprintf("%s (%d, %.200q)", cause, response.ErrorCode, response.Message)
	}
	if token, isToken := errors.AsType[*tokenError](err); isToken {
		return "there is no token: " + token.Error()
	}
	if request, isRequest := errors.AsType[*url.Error](err); isRequest {
		return request.Err.Error()
	}
	return err.Error()
}

func adviceFor(err error) string {
	status := statusOf(err)
	_, isToken := errors.AsType[*tokenError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case isToken:
		return "check --schema-registry-token-file"
	case isUntrusted:
		return "check --schema-registry-tls-ca"
	case strings.Contains(err.Error(), "remote error: tls"): // the type of a TLS alert is not exported
		return "check --schema-registry-tls-cert and --schema-registry-tls-key"
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "check --schema-registry-username and --schema-registry-password-file, " +
			"or --schema-registry-token-file, and that they may read schemas"
	case status == http.StatusNotFound || errors.Is(err, errNoSchemaInAnswer):
		return "check that --schema-registry has the path of the registry's Confluent API"
	}
	return "check --schema-registry, and that the registry is well"
}
