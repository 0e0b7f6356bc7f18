package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/outcomes"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/ledger"
)

// stallWarning is how long the processors may stand still before `send --wait` says so.
const stallWarning = 15 * time.Second

// produce sends the files' good rows, and waits for the processors if it was asked to.
func (s *sendOptions) produce(ctx context.Context, target *flow.Flow) error {
	sender, err := intake.NewSender(target)
	if err != nil {
		return err
	}
	defer sender.Close()
	batches := &batchSender{sender: sender, partitions: target.Partitions}
	if !s.wait {
		return s.sendRows(ctx, batches)
	}
	watch, err := newLossWatch(ctx, target, sender.Topic())
	if err != nil {
		return err
	}
	batches.tracker, err = outcomes.NewTracker(ctx, target, s.report.Orders > 0)
	if err := s.excuseOutcomes(err); err != nil {
		return err
	}
	if err := s.sendRows(ctx, batches); err != nil {
		return err
	}
	if err := s.awaitProcessors(ctx, target); err != nil {
		return err
	}
	if err := watch.check(ctx); err != nil {
		return err
	}
	s.report.Processed = true
	if batches.tracker == nil {
		return nil
	}
	summary, err := batches.tracker.Summarize(ctx)
	if err == nil {
		s.report.sendOutcomes = newSendOutcomes(summary, s.inputs)
	}
	return s.excuseOutcomes(err)
}

// excuseOutcomes lets a sender that cannot read the flow's output send and wait all the same.
// It returns any other error.
func (s *sendOptions) excuseOutcomes(err error) error {
	if !kafka.Denied(err) && !kafka.Missing(err) && !errors.Is(err, outcomes.ErrNoSources) {
		return err
	}
	s.report.OutcomesUnknown = err.Error()
	return nil
}

// findTarget returns the flow or, before there is one, a flow that has only its input topic.
func (s *sendOptions) findTarget(ctx context.Context, conn *kafka.Client) (*flow.Flow, error) {
	name := flow.Name(s.kafkaFlags.flow)
	target, err := flow.Load(ctx, conn, name)
	if errors.Is(err, flow.ErrNoFlow) && !s.wait {
		topic, topicErr := conn.Topic(ctx, cmp.Or(s.topic, name.DefaultInput()))
		if kafka.Missing(topicErr) {
			return nil, err // it says how to create both
		}
		planned := flow.Record{
			Name: name, FirstFormat: ledger.LatestFormat,
			Input: topic.Name, InputID: flow.TopicID(topic), Partitions: topic.Partitions,
		}
		return &flow.Flow{Record: planned, Client: conn}, topicErr
	}
	if err != nil {
		return nil, err
	}
	if target.IsImporting() {
		return nil, flow.ErrImporting
	}
	if s.topic != "" && s.topic != target.Input {
		return nil, fmt.Errorf("flow %s reads %s, not %s", name, target.Input, s.topic)
	}
	return target, nil
}

func (s *sendOptions) sendRows(ctx context.Context, batches *batchSender) error {
	err := s.readGoodRows(ctx, "sending", func(file int, row *files.Row) error {
		s.report.Sent++
		return batches.add(ctx, file, row)
	})
	if err == nil {
		err = batches.flush(ctx)
	}
	lastErr := batches.wait()
	return cmp.Or(err, lastErr)
}

func (s *sendOptions) awaitProcessors(ctx context.Context, target *flow.Flow) error {
	bar := newProgressBar(s.report.Sent, "processing")
	defer bar.Close()
	var lastLeft int64
	warnAt := time.Now().Add(stallWarning)
	onProgress := func(left int64) {
		_ = bar.Set64(max(0, s.report.Sent-left-1)) // a full bar would close
		switch {
		case left != lastLeft:
			lastLeft = left
			warnAt = time.Now().Add(stallWarning)
		case time.Now().After(warnAt):
			note("Kafka has the events, but no processor is making progress; is one running? Still waiting.")
			warnAt = time.Now().Add(time.Minute + stallWarning)
		}
	}
	if target.TookOver() {
		return progress.Await(ctx, target, onProgress, target.Name.Loop())
	}
	return progress.Await(ctx, target, onProgress, target.Input, target.Name.Loop())
}
