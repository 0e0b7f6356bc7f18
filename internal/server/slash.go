package server

import (
	"net/http"
	"net/url"
	"strings"
)

// slashMux lets a seller, SKU or id be "/". ServeMux takes the segment %2F for
// a trailing slash, so it is routed as a byte that no valid text has.
type slashMux struct{ *http.ServeMux }

func (m slashMux) HandleFunc(pattern string, handle func(http.ResponseWriter, *http.Request)) {
	m.ServeMux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		for _, name := range [...]string{"sellerId", "sku", "eventId"} {
			if r.PathValue(name) == "\xff" {
				r.SetPathValue(name, "/")
			}
		}
		handle(w, r)
	})
}

// reroute serves a request that matched no route, if it has such a segment.
func (m slashMux) reroute(w http.ResponseWriter, r *http.Request) (found bool) {
	segments := strings.Split(r.URL.EscapedPath(), "/")
	for i, segment := range segments {
		if strings.EqualFold(segment, "%2F") {
			segments[i], found = "%FF", true
		}
	}
	if found {
		r = r.Clone(r.Context())
		r.URL.RawPath = strings.Join(segments, "/")
		r.URL.Path, _ = url.PathUnescape(r.URL.RawPath)
		m.ServeHTTP(w, r)
	}
	return found
}
