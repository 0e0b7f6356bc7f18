package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

func eachFile(t *testing.T, visit func(path, text string)) {
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if ext := filepath.Ext(path); err != nil || ext != ".md" && ext != ".go" && ext != ".yml" {
			return err
		}
		text, err := os.ReadFile(path)
		visit(path, string(text))
		return err
	}))
}

func TestLinksAndRunbookStepsExist(t *testing.T) {
	exists := func(from, path, anchor string) {
		if _, err := os.Stat(path); !assert.NoError(t, err, from) || anchor == "" {
			return
		}
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		heading := regexp.MustCompile(`(?mi)^#+ ` + strings.ReplaceAll(anchor, "-", "[- ]") + `$`)
		assert.True(t, heading.Match(text), "%s links to %s#%s", from, path, anchor)
	}
	eachFile(t, func(path, text string) {
		for _, m := range regexp.MustCompile(`(docs/\w+\.md)#([\w-]+)`).FindAllStringSubmatch(text, -1) {
			exists(path, filepath.Join(root, m[1]), m[2])
		}
		if filepath.Ext(path) != ".md" {
			return
		}
		for _, m := range regexp.MustCompile(`\]\(([^):#]*)#?([\w-]*)\)`).FindAllStringSubmatch(text, -1) {
			if m[1] == "" {
				m[1] = filepath.Base(path)
			}
			exists(path, filepath.Join(filepath.Dir(path), m[1]), m[2])
		}
	})
}

func TestDocumentedCommandsHaveTheirFlags(t *testing.T) {
	commands := regexp.MustCompile("(?m)(?:^|`|cmd/)stockledger (\\w+)([^`\n]*)")
	eachFile(t, func(path, text string) {
		for _, m := range commands.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", ""), -1) {
			if filepath.Ext(path) != ".md" || !strings.Contains(m[2], "--") || strings.Contains(m[2], "--help") {
				continue
			}
			cmd, _, err := newRoot().Find([]string{m[1]})
			require.NoError(t, err, path)
			for _, flag := range regexp.MustCompile(` --([\w-]+)`).FindAllStringSubmatch(m[2], -1) {
				assert.NotNil(t, cmd.Flags().Lookup(flag[1]), "%s: %s has no --%s", path, m[1], flag[1])
			}
		}
	})
}
