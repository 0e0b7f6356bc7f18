package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type service struct {
	Command     []string
	Environment map[string]string
	Healthcheck struct{ Test []string }
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
}

// This runs the file's broker settings, commands and health checks as plain
// processes, with only addresses and folders changed. It starts no container.
func TestComposeFileAsPlainProcesses(t *testing.T) {
	needs(t, "docker-compose")
	t.Parallel()
	var file struct{ Services map[string]service }
	config := tool(t, "", "env", "STOCKLEDGER_TOKEN=secret",
		"docker-compose", "-f", "../docker-compose.yml", "config", "--format", "json")
	require.NoError(t, json.Unmarshal([]byte(config), &file))
	for name, s := range file.Services {
		require.True(t, name == "init" || len(s.Healthcheck.Test) > 0, "%s has no health check", name)
		for _, port := range s.Ports {
			require.Equal(t, "127.0.0.1", port.HostIP, name)
		}
	}

	require.Equal(t, "1", file.Services["kafka"].Environment["KAFKA_LOG_FLUSH_INTERVAL_MESSAGES"],
		"the only broker must sync each write")

	port := freePorts(t, 3)
	here := strings.NewReplacer(
		"kafka:29092", loopback(port),
		":29092", loopback(port),
		"kafka:29093", loopback(port+1),
		":29093", loopback(port+1),
		"127.0.0.1:9092", loopback(port+2),
		":9092", loopback(port+2),
		":8081", loopback(0),
		":8080", loopback(0),
		"/var/lib/kafka/data", t.TempDir(),
	)
	var properties string
	for name, value := range file.Services["kafka"].Environment {
		property := strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "KAFKA_"), "_", "."))
		properties += property + "=" + here.Replace(value) + "\n"
	}
	ownKafka(t, 1, port, properties)
	r := rigOn(t, loopback(port+2))
	r.rename("inventory")
	up := func(name string) *daemon {
		s := file.Services[name]
		cmd := r.command(t.Context(), strings.Split(here.Replace(strings.Join(s.Command, "\n")), "\n")...)
		cmd.Env = append(cmd.Env, "STOCKLEDGER_DATA_DIR="+t.TempDir())
		for variable, value := range s.Environment {
			cmd.Env = append(cmd.Env, variable+"="+value)
		}
		d := r.watch(cmd, "").listening()
		if test := s.Healthcheck.Test; len(test) > 0 {
			target := test[len(test)-1]
			eventually(t, name+" is healthy", func() bool {
				return d.call(http.MethodGet, target[strings.LastIndex(target, "/"):], "").status == http.StatusOK
			})
		}
		return d
	}
	up("init").exits(0)
	up("process")
	up("process")
	r.server = up("serve")
	r.server.answers(http.StatusUnauthorized, http.MethodGet, "/v1/stock", "")
	r.server.token = "secret"
	r.awaitOwners(2)
	r.load(1000)
	r.exact()
}
