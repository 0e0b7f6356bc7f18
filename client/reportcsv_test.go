package client_test

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

// download gets the shop's report.csv by a version of HTTP. net/http's client speaks only the later one.
func (s shop) download(version, parameters string) (status int, body string, err error) {
	connection, err := net.Dial("tcp", strings.TrimPrefix(serverURL, "http://"))
	require.NoError(s.t, err)
	defer connection.Close()
	const request = "GET /v1/report.csv?fresh=true&sellerId=%s%s HTTP/%s\r\n" +
		"Host: localhost\r\nAuthorization: Bearer %s\r\n\r\n"
	fmt.Fprintf(connection, request, s.id, parameters, version, readToken)
	answer, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		return 0, "", err
	}
	defer answer.Body.Close()
	content, err := io.ReadAll(answer.Body)
	return answer.StatusCode, string(content), err
}

func TestAReportIsDownloadedWholeOrBrokenOff(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	events := []ledger.Event{s.event("out", "=1+1", -4)}
	want := "sellerId,sku,locationId,opening,in,out,variance,closing\n" + s.id + ",'=1+1,,0,0,4,0,-4\n"
	for n := range client.MaxPage + 100 {
		sku := fmt.Sprintf("K%04d", n)
		events = append(events, s.event("in", sku, 1))
		want += s.id + "," + sku + ",,0,1,0,0,1\n"
	}
	s.decide(events...)
	status, body, err := s.download("1.1", "")
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, want, body)

	// What has come in of the last SKU does not fit in 64 bits.
	s.decide(s.event("in", "Z", math.MaxInt64), s.event("out", "Z", -9), s.event("in again", "Z", 9))
	for _, version := range []string{"1.1", "1.0"} {
		_, _, err = s.download(version, "")
		assert.Error(t, err, version)
	}
	for parameters, want := range map[string]int{
		"&prefix=Z": http.StatusUnprocessableEntity, "&to=soon": http.StatusBadRequest,
	} {
		status, _, err = s.download("1.1", parameters)
		require.NoError(t, err)
		assert.Equal(t, want, status, parameters)
	}
}
