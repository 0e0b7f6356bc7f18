package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoggedErrorsNameFlags(t *testing.T) {
	for logFormat, want := range map[string]string{
		"text": `cause="check --brokers" error="use --flow" sku=Config.Flow`,
		"json": `"cause":"check --brokers","error":"use --flow","sku":"Config.Flow"`,
	} {
		var out strings.Builder
		log, err := newLogger(&out, logFormat, "info")
		require.NoError(t, err)
		cause := errors.New("check Kafka.Brokers")
		log.Warn("waiting", "cause", cause, "error", "use Config.Flow", "sku", "Config.Flow")
		assert.Contains(t, out.String(), want)
	}
}
