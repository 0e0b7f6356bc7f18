// Package manual turns the project's docs into web pages.
package manual

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"io/fs"
	"slices"
	"strings"
)

// Contents is the name of the page that lists the others.
const Contents = ""

//go:embed page.html
var pageHTML string

type page struct {
	Name  string
	Title string
	Body  template.HTML
	// Listed is set on the contents page.
	Listed []page
}

// Pages returns the HTML of each Markdown file under that file's name, and of the Contents.
// A page needs the console's files in the folder above its own.
func Pages(files fs.FS) (map[string][]byte, error) {
	layout, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return nil, err
	}
	pages, err := readPages(files)
	if err != nil {
		return nil, err
	}
	contents := page{Name: Contents, Title: "Manual", Listed: pages}
	rendered := map[string][]byte{}
	for _, p := range append(pages, contents) {
		var html bytes.Buffer
		if err := layout.Execute(&html, p); err != nil {
			return nil, err
		}
		rendered[p.Name] = html.Bytes()
	}
	return rendered, nil
}

// readPages returns the pages in the order of their titles.
func readPages(files fs.FS) ([]page, error) {
	names, err := fs.Glob(files, "*.md")
	if err != nil {
		return nil, err
	}
	var pages []page
	for _, name := range names {
		source, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		body, err := render(source)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		pages = append(pages, page{Name: name, Title: titleOf(source), Body: body})
	}
	slices.SortFunc(pages, func(a, b page) int { return strings.Compare(a.Title, b.Title) })
	return pages, nil
}

// titleOf returns the heading with which every page starts.
func titleOf(source []byte) string {
	firstLine, _, _ := strings.Cut(string(source), "\n")
	return strings.Trim(strings.ReplaceAll(firstLine, "`", ""), "# \r")
}
