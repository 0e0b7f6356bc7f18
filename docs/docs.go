// Package docs holds the manual, so that a server can show the pages that its alarms name.
package docs

import "embed"

// Files is the manual's pages and their pictures.
//
//go:embed *.md *.png
var Files embed.FS
