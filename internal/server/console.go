package server

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"

	"github.com/stockledger/stockledger/internal/httpd"
)

//go:embed console
var console embed.FS

const (
	consolePolicy = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
	noSuchRoute   = "there is no such route for this method; " +
		"/openapi.json lists them, and path segments are percent-encoded"
)

// addConsole serves the console's files. It gets every request that matches no other route.
func addConsole(mux *http.ServeMux) {
	files, _ := fs.Sub(console, "console") // the folder is embedded
	static := http.FileServerFS(files)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if masked, ok := maskSlashSegments(r); ok {
			mux.ServeHTTP(w, masked)
			return
		}
		if !asksForFile(r, files) {
			httpd.WriteProblem(w, http.StatusNotFound, noSuchRoute)
			return
		}
		setPageHeaders(w)
		static.ServeHTTP(w, r)
	})
}

func setPageHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Security-Policy", consolePolicy)
	w.Header().Set("Cache-Control", "no-cache")
}

func asksForFile(r *http.Request, files fs.FS) bool {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return false
	}
	if r.URL.Path == "/" {
		return true
	}
	_, err := fs.Stat(files, strings.TrimPrefix(r.URL.Path, "/"))
	return err == nil
}
