package server

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/stockledger/stockledger/internal/httpd"
)

//go:embed console
var embeddedConsole embed.FS

// consoleFiles cannot fail, and nor can a read of it, since the folder is embedded.
var consoleFiles, _ = fs.Sub(embeddedConsole, "console")

const (
	consolePolicy = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
	noSuchRoute   = "there is no such route for this method; " +
		"/openapi.json lists them, and path segments are percent-encoded"
)

// consoleVersion is a hash of all the console's files. They are served below it, so a
// browser asks for each only once, and never runs one that is left from another release.
var consoleVersion = sync.OnceValue(func() string {
	hash := sha256.New()
	_ = fs.WalkDir(consoleFiles, ".", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := fs.ReadFile(consoleFiles, path) // a folder has none
		hash.Write(content)
		return nil
	})
	return hex.EncodeToString(hash.Sum(nil)[:8])
})

// addConsole serves the console's files. It gets every request that matches no other route.
func addConsole(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", serveConsolePage)
	mux.HandleFunc("GET /console/{version}/{path...}", func(w http.ResponseWriter, r *http.Request) {
		serveConsoleFile(w, r, r.PathValue("path"))
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if masked, ok := maskSlashSegments(r); ok {
			mux.ServeHTTP(w, masked)
			return
		}
		serveConsoleFile(w, r, strings.TrimPrefix(r.URL.Path, "/"))
	})
}

func serveConsolePage(w http.ResponseWriter, _ *http.Request) {
	page, _ := fs.ReadFile(consoleFiles, "index.html")
	setPageHeaders(w)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, strings.ReplaceAll(string(page), "{{version}}", consoleVersion()))
}

func serveConsoleFile(w http.ResponseWriter, r *http.Request, path string) {
	file, err := fs.Stat(consoleFiles, path)
	if err != nil || file.IsDir() || r.Method != http.MethodGet && r.Method != http.MethodHead {
		httpd.WriteProblem(w, http.StatusNotFound, noSuchRoute)
		return
	}
	setPageHeaders(w)
	// During an upgrade, another server may have sent the page. This server's file must not be kept under that version.
	if r.PathValue("version") == consoleVersion() {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, consoleFiles, path)
}

func setPageHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Security-Policy", consolePolicy)
	w.Header().Set("Cache-Control", "no-cache")
}
