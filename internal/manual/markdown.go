package manual

import (
	"html/template"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// render returns Markdown as HTML. Any HTML in the source is left out.
func render(source []byte) (template.HTML, error) {
	// The content security policy forbids the style attribute, with which cells are otherwise aligned.
	tables := extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	markdown := goldmark.New(goldmark.WithExtensions(tables), goldmark.WithParserOptions(parser.WithAutoHeadingID()))
	document := markdown.Parser().Parse(text.NewReader(source))
	for _, link := range linksIn(document) {
		if path, isOutside := strings.CutPrefix(string(link.Destination), "../"); isOutside {
			replaceWithPath(link, path, source)
		}
	}
	var html strings.Builder
	err := markdown.Renderer().Render(&html, source, document)
	return template.HTML(html.String()), err
}

func linksIn(node ast.Node) (links []*ast.Link) {
	if link, isLink := node.(*ast.Link); isLink {
		return []*ast.Link{link}
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		links = append(links, linksIn(child)...)
	}
	return links
}

// replaceWithPath says where a linked file is, since a server has only the docs to show.
func replaceWithPath(link *ast.Link, path string, source []byte) {
	where := " (in the source code: " + path + ")"
	if wordsOf(link, source) == path {
		where = " (in the source code)"
	}
	parent := link.Parent()
	for link.HasChildren() {
		parent.InsertBefore(parent, link, link.FirstChild())
	}
	parent.ReplaceChild(parent, link, ast.NewString([]byte(where)))
}

func wordsOf(node ast.Node, source []byte) (words string) {
	if leaf, isText := node.(*ast.Text); isText {
		return string(leaf.Value(source))
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		words += wordsOf(child, source)
	}
	return words
}
