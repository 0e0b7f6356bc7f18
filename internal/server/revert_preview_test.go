package server

import (
	"bufio"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/revert"
)

func TestAPreviewThatTakesLongKeepsSpeaking(t *testing.T) {
	silentBroker, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silentBroker.Close()
	config := revert.Config{Kafka: cluster.Config{Brokers: []string{silentBroker.Addr().String()}}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		streamPreview(r.Context(), w, config, revert.Filter{SellerID: "acme"})
	}))
	defer server.Close()

	answer, err := http.Get(server.URL)
	require.NoError(t, err)
	defer answer.Body.Close()
	line, err := bufio.NewReader(answer.Body).ReadString('\n')
	require.NoError(t, err)
	require.JSONEq(t, `{"progress":{"done":0,"total":0}}`, line)
}
