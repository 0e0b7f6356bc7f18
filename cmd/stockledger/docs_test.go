package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const repositoryRoot = "../.."

var (
	docsAnchor   = regexp.MustCompile(`(?P<path>docs/\w+\.md)#(?P<anchor>[\w-]+)`)
	markdownLink = regexp.MustCompile(`\]\((?P<path>[^):#]*)#?(?P<anchor>[\w-]*)\)`)
	commandLine  = regexp.MustCompile("(?m)(?:^|`|cmd/)stockledger (?P<command>[\\w-]+)(?P<arguments>[^`\n]*)")
	longFlag     = regexp.MustCompile(` --(?P<name>[\w-]+)`)
)

// readFiles returns the text of the repository's files that have one of the extensions, by path.
func readFiles(t *testing.T, extensions ...string) map[string]string {
	texts := map[string]string{}
	err := filepath.WalkDir(repositoryRoot, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains(extensions, filepath.Ext(path)) {
			return err
		}
		text, err := os.ReadFile(path)
		texts[path] = string(text)
		return err
	})
	require.NoError(t, err)
	require.NotEmpty(t, texts)
	return texts
}

// assertLink checks that a link's target exists, with a heading for the anchor if there is one.
func assertLink(t *testing.T, source, target, anchor string) {
	t.Helper()
	if anchor == "" {
		_, err := os.Stat(target)
		assert.NoError(t, err, source)
		return
	}
	text, err := os.ReadFile(target)
	assert.NoError(t, err, source)
	heading := regexp.MustCompile(`(?mi)^#+ ` + strings.ReplaceAll(anchor, "-", "[- ]") + `$`)
	assert.True(t, heading.Match(text), "%s links to %s#%s", source, target, anchor)
}

func TestLinksAndRunbookStepsExist(t *testing.T) {
	for source, text := range readFiles(t, ".md", ".go", ".yml") {
		for _, match := range docsAnchor.FindAllStringSubmatch(text, -1) {
			path, anchor := match[1], match[2]
			assertLink(t, source, filepath.Join(repositoryRoot, path), anchor)
		}
	}
	for source, text := range readFiles(t, ".md") {
		for _, match := range markdownLink.FindAllStringSubmatch(text, -1) {
			path, anchor := match[1], match[2]
			if path == "" {
				path = filepath.Base(source)
			}
			assertLink(t, source, filepath.Join(filepath.Dir(source), path), anchor)
		}
	}
}

func TestDocumentedCommandsHaveTheirFlags(t *testing.T) {
	for source, text := range readFiles(t, ".md") {
		unwrapped := strings.ReplaceAll(text, "\\\n", "")
		for _, match := range commandLine.FindAllStringSubmatch(unwrapped, -1) {
			command, arguments := match[1], match[2]
			if !strings.Contains(arguments, "--") || strings.Contains(arguments, "--help") {
				continue
			}
			cmd, _, err := newRoot().Find([]string{command})
			require.NoError(t, err, source)
			for _, flag := range longFlag.FindAllStringSubmatch(arguments, -1) {
				name := flag[1]
				assert.NotNil(t, cmd.Flags().Lookup(name), "%s: %s has no --%s", source, command, name)
			}
		}
	}
}
