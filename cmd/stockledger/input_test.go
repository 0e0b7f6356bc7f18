package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/files"
)

func TestAnInputMayGrowBetweenReadingsButNotChange(t *testing.T) {
	const header = "eventId,sellerId,sku,eventTime,deltaQuantity\n"
	name := filepath.Join(t.TempDir(), "day.csv")
	write := func(rows string) { require.NoError(t, os.WriteFile(name, []byte(header+rows), 0o600)) }
	write("e1,acme,MUG,2026-03-04,1\n")
	in, err := openInput(name)
	require.NoError(t, err)
	reader, err := files.NewReader(codec.Mapping{}, codec.LatestRules, files.Spelling{})
	require.NoError(t, err)
	read := func() error { return in.readRows(reader, io.Discard, func(*files.Row) error { return nil }) }
	require.NoError(t, read())

	write("e1,acme,MUG,2026-03-04,1\ne2,acme,MUG,2026-03-04,1\n")
	require.NoError(t, read())
	write("e1,acme,MUG,2026-03-04,7\n")
	require.ErrorContains(t, read(), "changed while it was being read")
}
