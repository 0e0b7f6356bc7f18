package store

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func writePages(t *testing.T, db *DB, number int64, pages ...string) (spans []PageSpan) {
	t.Helper()
	require.NoError(t, db.WritePageFile(number, func(w *PageWriter) {
		for _, page := range pages {
			spans = append(spans, w.Add(Page(page)))
		}
	}))
	return spans
}

func TestPagesAreReadFromMoreFilesThanStayOpen(t *testing.T) {
	db := newDB(t)
	db.pageFiles.limit = 2
	for number := range int64(5) {
		want := fmt.Sprint("page of ", number)
		spans := writePages(t, db, number, "first", want, "last")
		page, err := db.ReadPage(number, spans[1], nil)
		require.NoError(t, err)
		require.Equal(t, want, string(page))
		require.LessOrEqual(t, len(db.pageFiles.open), 2)
	}
}

func TestADamagedPageFileFailsItsStore(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"changed":   func(path string) error { return os.WriteFile(path, []byte("other, and long enough"), 0o600) },
		"cut short": func(path string) error { return os.Truncate(path, 6) },
		"missing":   os.Remove,
	} {
		t.Run(name, func(t *testing.T) {
			db := newDB(t)
			spans := writePages(t, db, 1, "first")
			require.NoError(t, damage(db.pageFilePath(1)))
			_, err := db.ReadPage(1, spans[0], nil)
			require.ErrorIs(t, err, ErrDamaged)
			require.ErrorIs(t, db.Err(), ErrDamaged)
			require.NoFileExists(t, db.layoutPath(), "so it is rebuilt")
		})
	}
}
