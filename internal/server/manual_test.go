package server

import (
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/docs"
	"github.com/stockledger/stockledger/internal/health"
)

var (
	linkInPage   = regexp.MustCompile(` (?:href|src)="([^"]*)"`)
	docsEntryRef = regexp.MustCompile(`docs/[\w-]+\.md#[\w-]+`)
)

// assertLeadsSomewhere follows a link as a browser would, to the heading that it names.
func assertLeadsSomewhere(t *testing.T, mux *http.ServeMux, from, link string) {
	t.Helper()
	target, err := (&url.URL{Path: from}).Parse(link)
	require.NoError(t, err)
	if target.Host != "" {
		return
	}
	answer := answerOf(mux, http.MethodGet, target.Path)
	assert.Equal(t, http.StatusOK, answer.Code, "%s links to %s", from, link)
	hasHeading := strings.Contains(answer.Body.String(), ` id="`+target.Fragment+`"`)
	assert.True(t, hasHeading || target.Fragment == "", "%s links to %s, which is no heading", from, link)
}

func TestEveryRunbookReferenceIsALinkFromTheConsole(t *testing.T) {
	mux := unstartedRoutes(t)
	for _, entry := range health.Runbook {
		assertLeadsSomewhere(t, mux, "/", entry)
	}
	sources, err := filepath.Glob("../../replay/*.go")
	require.NoError(t, err)
	var entries []string
	for _, source := range sources {
		text, err := os.ReadFile(source)
		require.NoError(t, err)
		entries = append(entries, docsEntryRef.FindAllString(string(text), -1)...)
	}
	require.Contains(t, entries, "docs/runbook.md#history-damaged")
	for _, entry := range entries {
		assertLeadsSomewhere(t, mux, "/", entry)
	}
}

func TestEveryLinkAndPictureInTheManualWorks(t *testing.T) {
	mux := unstartedRoutes(t)
	names, err := fs.Glob(docs.Files, "*.md")
	require.NoError(t, err)
	contents := answerOf(mux, http.MethodGet, "/docs/").Body.String()
	for _, name := range names {
		assert.Contains(t, contents, `href="`+name+`"`)
		answer := answerOf(mux, http.MethodGet, "/docs/"+name)
		assert.Equal(t, "text/html; charset=utf-8", answer.Header().Get("Content-Type"), name)
		assert.Equal(t, consolePolicy, answer.Header().Get("Content-Security-Policy"), name)
		page := answer.Body.String()
		assert.False(t, strings.Contains(page, "raw HTML omitted"), "%s has HTML, which is not shown", name)
		for _, link := range linkInPage.FindAllStringSubmatch(page, -1) {
			assertLeadsSomewhere(t, mux, "/docs/"+name, link[1])
		}
	}
	assert.Equal(t, "image/png", answerOf(mux, http.MethodGet, "/docs/console.png").Header().Get("Content-Type"))
	assert.Equal(t, http.StatusNotFound, answerOf(mux, http.MethodGet, "/docs/docs.go").Code)
}
