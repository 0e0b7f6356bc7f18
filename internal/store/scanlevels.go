package store

import "context"

// ScanKeys visits the keys that have a level on disk, in order and from start on,
// until visit returns false or ctx ends. A key is valid until visit returns.
func (l *Levels) ScanKeys(ctx context.Context, start string, visit func(key []byte) (more bool)) error {
	return l.db.Scan(ctx, []byte{stockRow}, []byte(start), func(key, _ []byte) bool { return visit(key) })
}
