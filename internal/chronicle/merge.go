package chronicle

import "context"

// MergeByTime visits the lines of several streams, each in its own order, and the earliest first among them.
func MergeByTime(ctx context.Context, streams []Stream, memory int, visit func(*Line) error) error {
	ctx, cancel := context.WithCancel(ctx)
	cursors := NewCursors(streams, memory)
	for _, cursor := range cursors {
		defer cursor.Close()
	}
	defer cancel()
	for {
		var earliest *Line
		var from *Cursor
		for _, cursor := range cursors {
			line, err := cursor.Peek(ctx)
			if err != nil {
				return err
			}
			if line != nil && (earliest == nil || line.Micros < earliest.Micros) {
				earliest, from = line, cursor
			}
		}
		if earliest == nil {
			return nil
		}
		if err := visit(earliest); err != nil {
			return err
		}
		from.Advance()
	}
}
