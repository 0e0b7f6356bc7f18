package provision

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

const startHelp = "Give Setup.Start earliest, latest, a time, group:NAME or PARTITION:OFFSET,…"

// StartOffsets turns a starting point into the first offset that counts in
// each partition. No starting point means the earliest, unless the flow has an
// opening stock, which may already count some of the records.
func StartOffsets(ctx context.Context, cl *kafka.Client, input, spec string, opening bool) ([]int64, error) {
	spans, err := cl.Spans(ctx, input, kafka.Stable)
	if err != nil {
		return nil, err
	}
	return startWithin(ctx, cl, spans, spec, opening)
}

// emptySpans are the spans of a topic that is about to be created.
func emptySpans(topic string, partitions int32) []kafka.Span {
	spans := make([]kafka.Span, partitions)
	for p := range partitions {
		spans[p] = kafka.Span{Topic: topic, Partition: p}
	}
	return spans
}

func startWithin(
	ctx context.Context, cl *kafka.Client, spans []kafka.Span, spec string, opening bool,
) ([]int64, error) {
	input := spans[0].Topic
	offsets, err := resolveStart(ctx, cl, spans, spec, opening)
	if err != nil {
		return nil, err
	}
	for p, s := range spans {
		switch offset := offsets[p]; {
		case offset < 0 && s.From == s.To:
			offsets[p] = s.To
		case offset < 0 && spec == "":
			return nil, refusal.New(startHelp,
				"%s already holds events, and the opening stock may count some of them", input)
		case offset < 0:
			return nil, refusal.New(startHelp, "%q gives no offset for partition %d of %s", spec, p, input)
		case offset < s.From || offset > s.To:
			return nil, refusal.New(startHelp,
				"partition %d of %s holds offsets %d to %d, so it cannot start at %d", p, input, s.From, s.To, offset)
		}
	}
	return offsets, nil
}

// resolveStart returns -1 where the starting point says nothing.
func resolveStart(
	ctx context.Context, cl *kafka.Client, spans []kafka.Span, spec string, opening bool,
) ([]int64, error) {
	topic, n := spans[0].Topic, int32(len(spans))
	offsets := make([]int64, n)
	each := func(offset func(s kafka.Span) int64) ([]int64, error) {
		for p, s := range spans {
			offsets[p] = offset(s)
		}
		return offsets, nil
	}
	if group, ok := strings.CutPrefix(spec, "group:"); ok {
		commits, err := cl.Committed(ctx, group, topic, n)
		if err != nil {
			return nil, err
		}
		return each(func(s kafka.Span) int64 { return commits[s.Partition].Offset })
	}
	switch {
	case spec == "" && opening:
		return each(func(kafka.Span) int64 { return -1 })
	case spec == "" || spec == "earliest":
		return each(func(s kafka.Span) int64 { return s.From })
	case spec == "latest":
		return each(func(s kafka.Span) int64 { return s.To })
	}
	if t, err := codec.ParseTime([]byte(spec), time.UTC); err == nil && strings.Contains(spec, "-") {
		if t.After(time.Now()) {
			return nil, refusal.New(startHelp, "the starting point %s is in the future", spec)
		}
		// The topic may not exist yet, and then Kafka cannot be asked.
		if !slices.ContainsFunc(spans, func(s kafka.Span) bool { return s.To > 0 }) {
			return offsets, nil
		}
		at, err := cl.Offsets(ctx, topic, n, kafka.At(t))
		if err != nil {
			return nil, err
		}
		return each(func(s kafka.Span) int64 {
			if at[s.Partition] < 0 {
				return s.To
			}
			return at[s.Partition]
		})
	}
	return ParseOffsets(spec, n)
}

// ParseOffsets reads one offset for every partition, or "PARTITION:OFFSET,…"
// with -1 for the partitions not named.
func ParseOffsets(spec string, partitions int32) ([]int64, error) {
	if offset, err := strconv.ParseUint(spec, 10, 63); err == nil {
		return slices.Repeat([]int64{int64(offset)}, int(partitions)), nil
	}
	offsets := slices.Repeat([]int64{-1}, int(partitions))
	for pair := range strings.SplitSeq(spec, ",") {
		left, right, _ := strings.Cut(strings.TrimSpace(pair), ":")
		p, errPartition := strconv.ParseUint(left, 10, 31)
		offset, errOffset := strconv.ParseUint(right, 10, 63)
		if errPartition != nil || errOffset != nil || int32(p) >= partitions || offsets[p] >= 0 {
			return nil, refusal.New("Write offsets as PARTITION:OFFSET,… with each partition once",
				"%q is not a partition below %d with an offset", pair, partitions)
		}
		offsets[p] = int64(offset)
	}
	return offsets, nil
}
