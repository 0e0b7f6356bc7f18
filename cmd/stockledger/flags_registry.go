package main

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/registry"
)

// registryFlags are the flags of every command that reads the input.
type registryFlags struct {
	url, username   string
	password, token kafka.Secret
	tls             kafka.TLSFiles
}

func (r *registryFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&r.url, "schema-registry", "", "`URL` of the schema registry, for input in Avro or Protobuf")
	flags.StringVar(&r.username, "schema-registry-username", "", "`user` or API key for basic authentication there")
	secretFlag(flags, &r.password, "schema-registry-password", "that user's password")
	secretFlag(flags, &r.token, "schema-registry-token", "a bearer token for the registry")
	flags.StringVar(&r.tls.CA, "schema-registry-tls-ca", "", "PEM `file` of the authorities to trust for the registry")
	flags.StringVar(&r.tls.Cert, "schema-registry-tls-cert", "", "PEM `file` of a client certificate for the registry")
	flags.StringVar(&r.tls.Key, "schema-registry-tls-key", "", "PEM `file` of its key")
}

func (r *registryFlags) config() (cluster.SchemaRegistry, error) {
	settings := cluster.SchemaRegistry{URL: r.url, Username: r.username}
	if !settings.IsGiven() {
		if r.url == "" && r.username != "" {
			return settings, usage(errors.New("--schema-registry-username needs --schema-registry"))
		}
		return settings, nil
	}
	password, passwordErr := r.password.Read()
	token, tokenErr := r.token.Read()
	tls, tlsErr := r.tls.Config()
	if err := errors.Join(passwordErr, tokenErr, tlsErr); err != nil {
		return settings, err
	}
	settings.Password, settings.TLS = password, tls
	if token != "" {
		settings.Token = r.token.Read // each request reads the file, so a renewed token needs no restart
	}
	_, err := registry.New(settings)
	return settings, usage(err)
}
