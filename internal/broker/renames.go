package broker

import (
	"errors"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
)

// A renamer finishes the renames in a broker's folder that fail on Windows.
//
// kfake saves a file by writing NAME.tmp and renaming it while it is still open,
// which Windows forbids. It then closes the file and logs the error, before it
// answers the request. So a renamer is its logger.
type renamer struct{ dir string }

// Logf implements kfake.Logger.
func (r renamer) Logf(level kfake.LogLevel, _ string, args ...any) {
	if level > kfake.LogLevelWarn {
		return
	}
	for _, arg := range args {
		if err, ok := arg.(error); ok && isFailedRename(err) {
			_ = r.finish(err) // the file before it is still whole
		}
	}
}

func isFailedRename(err error) bool {
	_, is := errors.AsType[*os.LinkError](err)
	return is
}

// finish tries again each rename that failed in err.
func (r renamer) finish(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var errs []error
		for _, each := range joined.Unwrap() {
			errs = append(errs, r.finish(each))
		}
		return errors.Join(errs...)
	}
	rename, ok := errors.AsType[*os.LinkError](err)
	if !ok {
		return err
	}
	if !strings.HasSuffix(rename.New, snapshotFile) {
		return os.Rename(rename.Old, rename.New)
	}
	// Of the partitions' snapshots, kfake reports only the first that failed.
	snapshots, err := partitionFiles(r.dir, snapshotFile+".tmp")
	for _, path := range snapshots {
		err = errors.Join(err, os.Rename(path, strings.TrimSuffix(path, ".tmp")))
	}
	return err
}
