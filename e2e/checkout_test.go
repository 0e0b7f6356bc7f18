package e2e

import (
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// visitShop returns the status and the text of the shop's answer, or the error of a request that got none.
func visitShop(address, method, path, body string) string {
	request, err := http.NewRequest(method, "http://"+address+path, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a text that is cut short matches nothing
	return response.Status + ": " + string(text)
}

func TestCheckoutExample(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	r.ok("send", "../examples/checkout/stock.csv", "--wait")
	program := filepath.Join(t.TempDir(), "checkout")
	tool(t, "", "go", "build", "-o", program, "../examples/checkout")
	openShop := func(cartSeconds string) (address string) {
		address = loopback(freePorts(t, 1))
		r.watch(exec.Command(program, "-server", r.view().url, "-listen", address, "-cart-seconds", cartSeconds), "")
		eventually(t, "the shop is open", func() bool {
			return strings.HasPrefix(visitShop(address, http.MethodGet, "/products", ""), "200")
		})
		return address
	}
	shop := openShop("900")

	const twoMugsAndTea = `{"MUG":2,"TEA":1}`
	for _, step := range []struct{ method, path, body, want string }{
		{http.MethodPut, "/carts/ann", twoMugsAndTea, "200 OK: Held for you"},
		{http.MethodPut, "/carts/ann", twoMugsAndTea, "200 OK: Held for you"},
		{http.MethodPut, "/carts/ann", `{"TEA":5}`, "409 Conflict: This cart has other goods"},
		{http.MethodPut, "/carts/bob", twoMugsAndTea, "Conflict: Out of stock. You asked for 2 MUG, and we have 1."},
		{http.MethodPut, "/carts/cat", `{"MUG":1}`, "200 OK: Held for you"},
		{http.MethodPost, "/carts/ann/pay", "", "200 OK: Paid"},
		{http.MethodPost, "/carts/ann/pay", "", "200 OK: Paid"},
		{http.MethodDelete, "/carts/ann", "", "409 Conflict: Paid"},
		{http.MethodDelete, "/carts/cat", "", "200 OK: This cart was abandoned"},
		{http.MethodPost, "/carts/cat/pay", "", "409 Conflict: This cart was abandoned"},
		{http.MethodPost, "/carts/nobody/pay", "", "404 Not Found"},
		{http.MethodPut, "/carts/dan", `{"MUG":-1}`, "400 Bad Request"},
	} {
		require.Contains(t, visitShop(shop, step.method, step.path, step.body), step.want, "%+v", step)
	}

	hastyShop := openShop("1")
	visitShop(hastyShop, http.MethodPut, "/carts/eve", `{"TEA":4}`)
	eventually(t, "only the paid cart's goods are gone", func() bool {
		return strings.HasSuffix(visitShop(shop, http.MethodGet, "/products", ""), "\n1 MUG\n9 TEA\n") &&
			strings.Contains(visitShop(hastyShop, http.MethodPut, "/carts/eve", `{"TEA":4}`), "has expired")
	})
	require.Contains(t, visitShop(shop, http.MethodPost, "/carts/eve/pay", ""), "409 Conflict: This cart has expired")
}
