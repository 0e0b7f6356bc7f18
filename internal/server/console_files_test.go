package server

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABrowserKeepsOnlyTheFilesOfTheVersionThatItAskedFor(t *testing.T) {
	mux := unstartedRoutes(t)
	page := answerOf(mux, http.MethodGet, "/")
	require.Equal(t, "no-cache", page.Header().Get("Cache-Control"))
	script := regexp.MustCompile(`console/[0-9a-f]{16}/app\.js`).FindString(page.Body.String())
	require.NotEmpty(t, script)

	own := answerOf(mux, http.MethodGet, "/"+script)
	require.Contains(t, own.Header().Get("Cache-Control"), "immutable")
	ofAnotherRelease := answerOf(mux, http.MethodGet, "/console/0123456789abcdef/app.js")
	require.Equal(t, "no-cache", ofAnotherRelease.Header().Get("Cache-Control"))
	require.Equal(t, own.Body.String(), ofAnotherRelease.Body.String())

	require.Equal(t, http.StatusNotFound, answerOf(mux, http.MethodGet, "/pages/").Code)
}
