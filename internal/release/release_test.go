package release

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func git(t *testing.T, args ...string) string {
	settings := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
	out, err := run(t.Context(), ".", "git", append(settings, args...)...)
	require.NoError(t, err)
	return strings.TrimSpace(string(out))
}

// enterRepository moves into the command's folder of a new, tiny repository.
func enterRepository(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Chdir(t.TempDir())
	git(t, "init")
	require.NoError(t, os.WriteFile("go.mod", []byte("module tiny\n\ngo 1.21\n"), 0o600))
	require.NoError(t, os.MkdirAll("cmd/stockledger", 0o700))
	t.Chdir("cmd/stockledger")
}

// commitMain commits a program of one statement, and returns the commit.
func commitMain(t *testing.T, statement string) string {
	require.NoError(t, os.WriteFile("main.go", []byte("package main\n\nfunc main() { "+statement+" }\n"), 0o600))
	git(t, "add", "--all")
	git(t, "commit", "--message", statement)
	return git(t, "rev-parse", "--short", "HEAD")
}

func TestBuildUsesTheCommitAndLeavesOnlyTheBinary(t *testing.T) {
	enterRepository(t)
	old := commitMain(t, `print("old")`)
	commitMain(t, `print("new")`)
	require.NoError(t, os.Mkdir("out", 0o700))

	require.NoError(t, Build(t.Context(), old, "out/released"))

	said, err := exec.Command("out/released").CombinedOutput()
	require.NoError(t, err)
	require.Equal(t, "old", string(said))
	left, err := filepath.Glob("out/*")
	require.NoError(t, err)
	require.Equal(t, []string{"out/released"}, left)
}

func TestAbsentSourceIsUnavailable(t *testing.T) {
	for name, remove := range map[string]func(t *testing.T){
		"git":        func(t *testing.T) { t.Setenv("PATH", t.TempDir()) },
		"repository": func(t *testing.T) { require.NoError(t, os.RemoveAll("../../.git")) },
		"commit":     func(t *testing.T) { git(t, "tag", "--delete", "released") },
	} {
		t.Run(name, func(t *testing.T) {
			enterRepository(t)
			git(t, "tag", "released", commitMain(t, "print()"))
			remove(t)
			require.ErrorIs(t, Build(t.Context(), "released", "binary"), ErrUnavailable)
		})
	}
}

// A caller skips its test on ErrUnavailable, so no other failure may pass for it.
func TestOtherFailuresAreNotUnavailable(t *testing.T) {
	enterRepository(t)
	broken := commitMain(t, "missing()")
	err := Build(t.Context(), broken, "binary")
	require.ErrorContains(t, err, "undefined: missing")
	require.NotErrorIs(t, err, ErrUnavailable)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	err = Build(cancelled, broken, "binary")
	require.ErrorIs(t, err, context.Canceled)
	require.NotErrorIs(t, err, ErrUnavailable)
}
