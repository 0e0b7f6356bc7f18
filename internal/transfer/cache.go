package transfer

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/chronicle"
)

// These files, in an export's part of the cache, say which export that is.
const (
	exportPathFile = "export-path"
	exportIDFile   = "export-id"
)

// DefaultCacheDir returns the folder in which the user's exports keep their tallies.
func DefaultCacheDir() string {
	base, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(base, "stockledger", "exports")
}

// markOf names the history that an export has.
func markOf(m *archive.Manifest) string { return m.ID + " " + m.FilesUpTo(m.Run) }

// openTally returns the tally of all that the export has so far. If the last run has left none
// in the cache, it is made again from the export's files.
func (e *exporter) openTally(ctx context.Context) (tally *chronicle.Tally, err error) {
	var found bool
	if path := e.prepareCache(); path != "" {
		tally, found, err = chronicle.KeptTally(filepath.Join(path, "tally"), markOf(e.folder.Manifest), e.memory())
	} else {
		tally, err = chronicle.NewTally(e.memory())
	}
	if err != nil || found || e.folder.Run == 0 {
		return tally, err
	}
	err = e.folder.CheckFiles(ctx, nil)
	if err == nil {
		walk := &chronicle.Walk{Tally: tally, Take: func(*chronicle.Record) error { return nil }}
		err = walkExport(ctx, e.Config, "reading the export so far", walk, e.folder.Export)
	}
	if err != nil {
		tally.Close()
	}
	return tally, err
}

// prepareCache returns the export's part of the cache, or nothing if that cannot be written.
func (e *exporter) prepareCache() (path string) {
	exportPath, err := filepath.Abs(e.Dir)
	if err != nil || e.CacheDir == "" {
		return ""
	}
	pruneCache(e.CacheDir)
	path = filepath.Join(e.CacheDir, partName(exportPath))
	if os.MkdirAll(path, 0o700) != nil {
		return ""
	}
	if os.WriteFile(filepath.Join(path, exportPathFile), []byte(exportPath), 0o600) != nil {
		return ""
	}
	if os.WriteFile(filepath.Join(path, exportIDFile), []byte(e.folder.ID), 0o600) != nil {
		return ""
	}
	return path
}

// partName goes by the folder, whose lock then covers its part of the cache. Copies of an export share an id.
func partName(exportPath string) string {
	sum := sha256.Sum256([]byte(exportPath))
	return hex.EncodeToString(sum[:16])
}

// pruneCache deletes the tallies of exports that are gone, which may name a seller who has since been erased.
func pruneCache(cacheDir string) {
	parts, _ := os.ReadDir(cacheDir)
	for _, part := range parts {
		if path := filepath.Join(cacheDir, part.Name()); isExportGone(path) {
			_ = os.RemoveAll(path) // the next run tries again
		}
	}
}

func isExportGone(partPath string) bool {
	exportPath, errPath := os.ReadFile(filepath.Join(partPath, exportPathFile))
	exportID, errID := os.ReadFile(filepath.Join(partPath, exportIDFile))
	if errPath != nil || errID != nil || archive.IsUnfinished(string(exportPath)) {
		return false
	}
	export, err := archive.Open(string(exportPath))
	return errors.Is(err, archive.ErrNoExport) || err == nil && export.ID != string(exportID)
}
