package main

import (
	"errors"
	"os"
	"runtime/debug"

	"github.com/dustin/go-humanize"

	"github.com/stockledger/stockledger/internal/store"
)

const (
	minMemory = 4 * store.MinMemory
	maxMemory = 64 << 30
)

func parseMemory(text string) (int, error) {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < minMemory || bytes > maxMemory {
		return 0, errors.New("--memory is a size from 128MiB to 64GiB")
	}
	return int(bytes), nil
}

// limitMemory trades memory, up to the limit, for less garbage collection. Go's
// own variables take precedence.
func limitMemory(bytes int) {
	if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
		debug.SetMemoryLimit(int64(bytes) * 13 / 16) // the rest is for what the collector does not count
		debug.SetGCPercent(300)
	}
}
