// Package archive is an export as files: a manifest, and logs of JSON lines compressed with zstd.
// It is a stored format, which docs/copies.md describes.
package archive

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// A Kind says what a log holds.
type Kind string

// The kinds of log.
const (
	Orders     Kind = "orders"
	Entries    Kind = "entries"
	Evidence   Kind = "evidence"
	Rejections Kind = "rejections"
	// Pending is the only log that does not grow: each run replaces it.
	Pending Kind = "pending"
)

// kinds has orders first, so that a reader who goes log by log knows each order before its lines.
var kinds = []Kind{Orders, Entries, Evidence, Rejections, Pending}

// A Log is a series of lines. Entries and orders have one for each partition of each flow that the
// ledger has been in, and stay in it whatever the partitions of later flows are.
type Log struct {
	Kind Kind
	// Generation counts those flows from 1. It is zero in a log of another kind.
	Generation int
	Partition  int32
}

// IsHistory reports whether the log has entries or orders.
func (l Log) IsHistory() bool { return l.Kind == Entries || l.Kind == Orders }

// String gives the log's folder, such as "entries/1-3" or "evidence".
func (l Log) String() string {
	if !l.IsHistory() {
		return string(l.Kind)
	}
	return fmt.Sprintf("%s/%d-%d", l.Kind, l.Generation, l.Partition)
}

// MarshalText implements encoding.TextMarshaler.
func (l Log) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Log) UnmarshalText(text []byte) error {
	kind, place, _ := strings.Cut(string(text), "/")
	*l = Log{Kind: Kind(kind)}
	_, _ = fmt.Sscanf(place, "%d-%d", &l.Generation, &l.Partition) // the comparison below finds any failure
	isPlaced := !l.IsHistory() || l.Generation > 0 && l.Partition >= 0
	if !slices.Contains(kinds, l.Kind) || !isPlaced || l.String() != string(text) {
		return fmt.Errorf("%.80q is not the name of a log", text)
	}
	return nil
}

// Compare puts earlier flows first.
func (l Log) Compare(other Log) int {
	return cmp.Or(
		cmp.Compare(l.Generation, other.Generation),
		cmp.Compare(slices.Index(kinds, l.Kind), slices.Index(kinds, other.Kind)),
		cmp.Compare(l.Partition, other.Partition),
	)
}

// A File is what one run has added to a log. It never changes.
type File struct {
	Log    Log    `json:"log"`
	Run    int    `json:"run"`
	Lines  int64  `json:"lines"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

const fileSuffix = ".jsonl.zst"

// Path is the file's place in its export, with forward slashes.
func (f File) Path() string { return path.Join(f.Log.String(), fileName(f.Run)) }

func fileName(run int) string { return fmt.Sprintf("%06d%s", run, fileSuffix) }
