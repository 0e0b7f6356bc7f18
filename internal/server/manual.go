package server

import (
	"bytes"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/stockledger/stockledger/docs"
	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/internal/manual"
)

// manualPages are made when they are first asked for, since most servers never are.
var manualPages = sync.OnceValues(func() (map[string][]byte, error) { return manual.Pages(docs.Files) })

// addManual serves the docs at their paths in the repository, so that an alarm's runbook entry is a relative link.
func addManual(mux *http.ServeMux) {
	mux.HandleFunc("GET /docs/{name...}", func(w http.ResponseWriter, r *http.Request) {
		pages, err := manualPages()
		if err != nil {
			httpd.WriteProblem(w, http.StatusInternalServerError, "the manual cannot be shown: "+err.Error())
			return
		}
		setPageHeaders(w)
		name := r.PathValue("name")
		if page, isPage := pages[name]; isPage {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(page))
			return
		}
		if _, err := fs.Stat(docs.Files, name); err != nil {
			httpd.WriteProblem(w, http.StatusNotFound, "the manual has no such page; /docs/ lists them")
			return
		}
		http.ServeFileFS(w, r, docs.Files, name)
	})
}
