package cluster

import "crypto/tls"

// A SchemaRegistry says how to reach a registry with Confluent's API. Without a URL there is none.
type SchemaRegistry struct {
	URL string
	// Username and Password are for basic authentication.
	Username, Password string
	// Token, if set, gives the bearer token of each request.
	Token func() (string, error)
	// TLS, if set, is used for an https URL in place of the system's settings.
	TLS *tls.Config
}

// NoSchemaRegistry, as a URL, says that a flow which has had a registry is meant to run without one.
const NoSchemaRegistry = "none"

// IsGiven reports whether there is a registry.
func (r SchemaRegistry) IsGiven() bool { return r.URL != "" && r.URL != NoSchemaRegistry }
