package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

// An Export is a folder, as its manifest was at one moment.
type Export struct {
	*Manifest
	dir string
}

// ErrNoExport says that a folder has neither a manifest nor the files of an export.
var ErrNoExport = errors.New("holds no export")

// Open reads an export's manifest.
func Open(dir string) (*Export, error) {
	e := &Export{dir: dir}
	content, err := os.ReadFile(e.pathOf(manifestName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, e.explainNoManifest()
	}
	if err != nil {
		return nil, err
	}
	e.Manifest, err = decodeManifest(content)
	return e, err
}

func (e *Export) explainNoManifest() error {
	if IsUnfinished(e.dir) {
		return fmt.Errorf("%s %w yet: its first run has not ended", e.dir, ErrNoExport)
	}
	found, err := e.findFiles()
	if err == nil && len(found) > 0 {
		return Damagef("%s is missing from %s", manifestName, e.dir)
	}
	return fmt.Errorf("%s %w", e.dir, ErrNoExport)
}

func (e *Export) pathOf(name string) string { return filepath.Join(e.dir, filepath.FromSlash(name)) }

// findFiles returns the paths of the folder's files that look like part of a log.
func (e *Export) findFiles() (found []string, err error) {
	for _, kind := range kinds {
		err = fs.WalkDir(os.DirFS(e.dir), string(kind), func(name string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(name, fileSuffix) {
				found = append(found, name)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return found, nil
}

// unlisted returns those of findFiles that are not in the manifest.
func (e *Export) unlisted() (unlisted []string, err error) {
	listed := map[string]bool{}
	for _, file := range e.Files {
		listed[file.Path()] = true
	}
	found, err := e.findFiles()
	for _, name := range found {
		if !listed[name] {
			unlisted = append(unlisted, name)
		}
	}
	return unlisted, err
}

// isLeftover reports whether an unlisted file may be that of a run which was killed, or is under way.
func (e *Export) isLeftover(name string) bool {
	return path.Base(name) == fileName(e.Run+1) || path.Dir(name) == string(Pending)
}

// checkUnlisted returns a Damage if a file has been added that a careless reader would take for part of a log.
func (e *Export) checkUnlisted() error {
	unlisted, err := e.unlisted()
	for _, name := range unlisted {
		if !e.isLeftover(name) {
			return e.unlessOutdated(Damagef("%s is not in the manifest", name))
		}
	}
	return err
}

// unlessOutdated keeps the work of a later run from being taken for damage.
func (e *Export) unlessOutdated(damage error) error {
	if latest, err := Open(e.dir); err == nil && latest.ID == e.ID && latest.Run > e.Run {
		return fmt.Errorf("an export has added a run to %s meanwhile; try again", e.dir)
	}
	return damage
}

// CheckFiles returns a Damage unless the files are as they were written, and none was added. It
// leaves out those that have only lines which the caller has taken already.
func (e *Export) CheckFiles(ctx context.Context, taken map[Log]int64) error {
	if err := e.checkUnlisted(); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	lines := map[Log]int64{}
	for _, file := range e.Files {
		lines[file.Log] += file.Lines
		if lines[file.Log] > taken[file.Log] {
			group.Go(func() error { return e.checkFile(ctx, file) })
		}
	}
	return group.Wait()
}

func (e *Export) checkFile(ctx context.Context, file File) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	opened, err := e.openFile(file)
	if err != nil {
		return err
	}
	defer opened.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, opened); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != file.SHA256 {
		return Damagef("%s does not match its checksum in the manifest", file.Path())
	}
	return nil
}

// openFile returns a Damage for a file that is missing or has another size.
func (e *Export) openFile(file File) (*os.File, error) {
	if err := e.checkSize(file); err != nil {
		return nil, err
	}
	return os.Open(e.pathOf(file.Path()))
}

func (e *Export) checkSize(file File) error {
	info, err := os.Stat(e.pathOf(file.Path()))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return e.unlessOutdated(Damagef("%s is missing", file.Path()))
	case err == nil && info.Size() != file.Bytes:
		return Damagef("%s has %d bytes, and the manifest says %d", file.Path(), info.Size(), file.Bytes)
	}
	return err
}
