// Package release builds stockledger as it was at a commit, so that tests and
// benchmarks can run the released binary beside the current one.
package release

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Commit is the commit that was last released.
const Commit = "9804a18"

// ErrUnavailable says that there is no source to build: git is not installed,
// this is not a repository, or the clone lacks the commit.
var ErrUnavailable = errors.New("the commit's source is not available")

// Build writes a commit's stockledger binary to outputPath. The commit comes from
// the repository that holds the working directory. Its source is unpacked beside
// outputPath, and removed afterwards.
func Build(ctx context.Context, commit, outputPath string) (err error) {
	archive, err := archiveOf(ctx, commit)
	if err != nil {
		return err
	}
	source, err := os.MkdirTemp(filepath.Dir(outputPath), "source-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(source)) }()
	if err := os.CopyFS(source, archive); err != nil {
		return fmt.Errorf("unpack commit %s: %w", commit, err)
	}
	if err := Compile(ctx, source, outputPath); err != nil {
		return fmt.Errorf("build commit %s: %w", commit, err)
	}
	return nil
}

// Compile builds the stockledger command of a source tree, with the flags that
// Build uses. Two binaries that are to be compared must share those.
func Compile(ctx context.Context, source, outputPath string) error {
	outputPath, err := filepath.Abs(outputPath)
	if err != nil {
		return err
	}
	_, err = run(ctx, source, "go", "build", "-trimpath", "-o", outputPath, "./cmd/stockledger")
	return err
}

func archiveOf(ctx context.Context, commit string) (*zip.Reader, error) {
	// In a subfolder, git would archive only that folder.
	root, err := revParse(ctx, "--show-toplevel")
	if err != nil {
		return nil, err
	}
	hash, err := revParse(ctx, "--verify", "--end-of-options", commit+"^{commit}")
	if err != nil {
		return nil, err
	}
	// The chart has a symbolic link, which cannot be unpacked from a zip, and the build does not need it.
	archive, err := run(ctx, root, "git", "archive", "--format=zip", "-0", hash, "--", ":(exclude)deploy/helm")
	if err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
}

func revParse(ctx context.Context, args ...string) (string, error) {
	out, err := run(ctx, ".", "git", append([]string{"rev-parse"}, args...)...)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", fmt.Errorf("%w; it needs git and a full clone: %w", ErrUnavailable, err)
	}
	return strings.TrimSpace(string(out)), nil
}

// run returns what a program printed. A failure includes its standard error.
func run(ctx context.Context, dir, program string, args ...string) ([]byte, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, stderr.String())
	}
	return out, nil
}
