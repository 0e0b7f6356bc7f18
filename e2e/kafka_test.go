package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Ports are given out in turn, ten at a time, because a test may take seconds
// to listen on its own.
var (
	firstBlock  = rand.IntN(1000)
	blocksGiven atomic.Int32
)

// freePorts returns the first of n free ports, below those that the system hands out.
func freePorts(t *testing.T, n int) (first int) {
	eventually(t, "ports are free", func() bool {
		first = 20_000 + 10*((firstBlock+int(blocksGiven.Add(1)))%1000)
		for port := first; port < first+n; port++ {
			listener, err := net.Listen("tcp", loopback(port))
			if err != nil || listener.Close() != nil {
				return false
			}
		}
		return true
	})
	return first
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// ownKafka starts Apache Kafka for one test, and returns its folder and brokers.
func ownKafka(t *testing.T, nodes, port int, properties string) (dir, brokers string) {
	return ownKafkaWith(t, nodes, port, properties)
}

// ownKafkaWith is ownKafka with more of the script's variables, such as KAFKA_VERSION.
func ownKafkaWith(t *testing.T, nodes, port int, properties string, variables ...string) (dir, brokers string) {
	needsRealKafka(t)
	dir = t.TempDir()
	t.Cleanup(func() { require.NoError(t, exec.Command(kafkaScript, "down", dir).Run()) })
	brokers = tool(t, "", "env", append(variables,
		fmt.Sprint("KAFKA_PORT=", port),
		"KAFKA_PROPERTIES="+writeFile(t, "extra.properties", properties),
		kafkaScript, "up", dir, strconv.Itoa(nodes))...)
	return dir, strings.TrimSpace(brokers)
}
