package processor

import (
	"context"
	"errors"
	"time"

	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
)

const (
	// schemaWait is how long the reader, which other partitions share, waits for a schema.
	schemaWait = 100 * time.Millisecond
	// maxTranslatedBytes bounds the JSON that is made before the memory budget has counted it.
	maxTranslatedBytes = 2 << 20
)

// translateFirst makes JSON of as many of the first records as it can, and returns those. It
// returns kafka.ErrBusy if the very first has to wait for its schema.
func translateFirst(ctx context.Context, t *intake.Translator, records []*kafka.Record) ([]*kafka.Record, error) {
	if t == nil {
		return records, nil
	}
	ctx, cancel := context.WithTimeout(ctx, schemaWait)
	defer cancel()
	bytes := 0
	for i, record := range records {
		if bytes > maxTranslatedBytes {
			return records[:i], nil
		}
		switch err := t.Translate(ctx, record); {
		case err == nil:
			bytes += len(record.Value)
		case i > 0:
			return records[:i], nil
		case errors.Is(err, context.DeadlineExceeded):
			return nil, kafka.ErrBusy
		default:
			return nil, err
		}
	}
	return records, nil
}
