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
	noSniff     = []string{"nosniff"}
)

func (s *Server) guard(w http.ResponseWriter, r *http.Request) {
	w.Header()["X-Content-Type-Options"] = noSniff
	switch {
	case s.loopback && !s.ownHost(r.Host):
		// A web page could otherwise point its own name at this address.
		Problem(w, http.StatusForbidden, "this server listens on loopback and does not answer to that host name; see --allow-host")
	case !s.ownOrigin(r) || crossOrigin.Check(r) != nil:
		Problem(w, http.StatusForbidden, "requests from other web sites are refused")
	case s.needsToken() && strings.HasPrefix(r.URL.Path, "/v1"):
		s.authorize(w, r)
	default:
		s.Mux.ServeHTTP(w, r)
	}
}

func (s *Server) needsToken() bool { return s.config.ReadToken != "" || s.config.WriteToken != "" }

func (s *Server) ownHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if address, err := netip.ParseAddr(name); err == nil && address.IsLoopback() {
		return true
	}
	name = strings.ToLower(name)
	return name == "localhost" || slices.Contains(s.config.Hosts, name)
}

func (s *Server) ownOrigin(r *http.Request) bool {
	header := r.Header.Get("Origin")
	if header == "" {
		return true
	}
	origin, err := url.Parse(header)
	return err == nil && (origin.Host == r.Host || slices.Contains(s.config.Hosts, origin.Hostname()))
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	is := func(want string) bool {
		return want != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(token), []byte(want)) == 1
	}
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead || r.URL.EscapedPath() == BatchRead
	switch {
	case is(s.config.WriteToken) || reads && is(s.config.ReadToken):
		s.Mux.ServeHTTP(w, r)
	case is(s.config.ReadToken):
		Problem(w, http.StatusForbidden, "a read token cannot write")
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		Problem(w, http.StatusUnauthorized, "a valid token is needed: send Authorization: Bearer TOKEN, or set STOCKLEDGER_TOKEN for a command")
	}
}
