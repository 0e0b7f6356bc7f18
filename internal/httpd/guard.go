package httpd

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// BatchRead is the one route that reads with POST, for the sake of its body.
const BatchRead = "/v1/stock/batch"

var (
	crossOrigin = http.NewCrossOriginProtection()
	// noSniff is shared by all answers, which spares each an allocation.
	noSniff = []string{"nosniff"}
)

// guard passes a request on to the routes if its host, its origin and its token allow that.
func (s *Server) guard(w http.ResponseWriter, r *http.Request) {
	w.Header()["X-Content-Type-Options"] = noSniff
	if r.ContentLength != 0 {
		// Before it answers, the server reads what a route has left of a body.
		defer connectionOf(r).setWaiting(true)
	}
	switch {
	case s.loopback && !s.isOwnHost(r.Host):
		// A web page could otherwise point its own name at this address (DNS rebinding).
		WriteProblem(w, http.StatusForbidden,
			"this server listens on loopback and does not answer to that host name; see --allow-host")
	case !s.isOwnOrigin(r) || crossOrigin.Check(r) != nil:
		WriteProblem(w, http.StatusForbidden, "requests from other web sites are refused")
	case s.needsToken() && strings.HasPrefix(r.URL.Path, "/v1"):
		s.serveWithToken(w, r)
	default:
		s.Mux.ServeHTTP(w, r)
	}
}

func (s *Server) needsToken() bool { return s.config.ReadToken != "" || s.config.WriteToken != "" }

func (s *Server) isOwnHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if address, err := netip.ParseAddr(name); err == nil && address.IsLoopback() {
		return true
	}
	name = strings.ToLower(name)
	return name == "localhost" || slices.Contains(s.config.Hosts, name)
}

func (s *Server) isOwnOrigin(r *http.Request) bool {
	header := r.Header.Get("Origin")
	if header == "" {
		return true
	}
	origin, err := url.Parse(header)
	if err != nil {
		return false
	}
	return origin.Host == r.Host || slices.Contains(s.config.Hosts, origin.Hostname())
}

func (s *Server) serveWithToken(w http.ResponseWriter, r *http.Request) {
	switch {
	case hasToken(r, s.config.WriteToken):
		s.Mux.ServeHTTP(w, r)
	case !hasToken(r, s.config.ReadToken):
		w.Header().Set("WWW-Authenticate", "Bearer")
		WriteProblem(w, http.StatusUnauthorized,
			"a valid token is needed: send Authorization: Bearer TOKEN, or set STOCKLEDGER_TOKEN for a command")
	case onlyReads(r):
		s.Mux.ServeHTTP(w, r)
	default:
		WriteProblem(w, http.StatusForbidden, "a read token cannot write")
	}
}

// hasToken reports whether the request bears the given token. No request bears one that is not set.
func hasToken(r *http.Request, token string) bool {
	scheme, shown, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token == "" || !strings.EqualFold(scheme, "Bearer") {
		return false
	}
	return subtle.ConstantTimeCompare([]byte(shown), []byte(token)) == 1
}

func onlyReads(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead || r.URL.EscapedPath() == BatchRead
}
