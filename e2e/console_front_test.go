package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
)

// A front is a reverse proxy between a browser and the servers, as a load balancer is.
type front struct {
	r   *rig
	url string

	mu      sync.Mutex
	handler http.HandlerFunc
}

func (d *daemon) front() *front {
	f := &front{r: d.r, handler: d.forwarder()}
	server := httptest.NewServer(f)
	d.r.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	f.url = server.URL
	return f
}

func (f *front) browse() *tab { return f.r.browse(f.url) }

func (f *front) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	// Otherwise the start of a streamed answer closes the request's body, and if the
	// proxy has not yet seen that body's end, it breaks the answer off.
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1 allows it
	f.mu.Lock()
	handler := f.handler
	f.mu.Unlock()
	handler(w, req)
}

// divert gives a handler each request whose method and path start with a prefix, such as
// "POST /v1/replays" or "", until that is undone or the test ends. Undo the latest first.
func (f *front) divert(prefix string, handler http.HandlerFunc) (undo func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	usual := f.handler
	f.handler = func(w http.ResponseWriter, req *http.Request) {
		if strings.HasPrefix(req.Method+" "+req.URL.Path, prefix) {
			handler(w, req)
			return
		}
		usual(w, req)
	}
	undo = sync.OnceFunc(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.handler = usual
	})
	f.r.t.Cleanup(undo)
	return undo
}

// delay keeps back the requests that divert would take, until they are released.
func (f *front) delay(prefix string) (release func()) {
	released := make(chan struct{})
	undo := f.divert(prefix, func(w http.ResponseWriter, req *http.Request) {
		select {
		case <-released:
			f.ServeHTTP(w, req)
		case <-req.Context().Done():
		}
	})
	release = sync.OnceFunc(func() {
		undo()
		close(released)
	})
	f.r.t.Cleanup(release)
	return release
}

// forwarder returns a handler that passes requests on to the server.
func (d *daemon) forwarder() http.HandlerFunc {
	target, err := url.Parse(d.url)
	require.NoError(d.r.t, err)
	proxy := &httputil.ReverseProxy{
		Rewrite: func(req *httputil.ProxyRequest) {
			req.SetURL(target)
			req.Out.Host = req.In.Host // the server compares it with the Origin
		},
		// The console cancels requests whenever it leaves a page.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	return proxy.ServeHTTP
}

func badGateway(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(http.StatusBadGateway)
	_, _ = io.WriteString(w, "<h1>502 Bad Gateway</h1>")
}

// neverAnswer is a server that has hung, and that forgets its requests when it comes back.
func neverAnswer(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }
