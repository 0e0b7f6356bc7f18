package server

import (
	"net/http"
	"net/url"
	"strings"
)

// A seller, a SKU or an id may be just "/". ServeMux takes the segment %2F for a
// trailing slash and matches no route. Such a request is routed again with a mask
// in that segment's place: a byte that no valid text has.
const (
	slashMask        = "\xff"
	escapedSlashMask = "%FF"
)

// slashMux turns each mask back into "/" before a handler sees it.
type slashMux struct{ *http.ServeMux }

func (m slashMux) HandleFunc(pattern string, handle func(http.ResponseWriter, *http.Request)) {
	m.ServeMux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		for _, name := range [...]string{"sellerId", "sku", "eventId", "orderId"} {
			if r.PathValue(name) == slashMask {
				r.SetPathValue(name, "/")
			}
		}
		handle(w, r)
	})
}

// maskSlashSegments returns a copy of r with a mask for each %2F segment, if it has any.
func maskSlashSegments(r *http.Request) (*http.Request, bool) {
	segments := strings.Split(r.URL.EscapedPath(), "/")
	found := false
	for i, segment := range segments {
		if strings.EqualFold(segment, "%2F") {
			segments[i] = escapedSlashMask
			found = true
		}
	}
	if !found {
		return nil, false
	}
	masked := r.Clone(r.Context())
	masked.URL.RawPath = strings.Join(segments, "/")
	masked.URL.Path, _ = url.PathUnescape(masked.URL.RawPath) // EscapedPath is always well formed
	return masked, true
}
