package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
)

// A pair is two processors with standbys, of which one gets a signal under load.
type pair struct {
	ours
	other  child
	signal syscall.Signal
}

func (p *pair) start(ctx context.Context, j job) (int, error) {
	otherDir := filepath.Join(p.dir, j.name, "other")
	_, err := p.daemon(ctx, j, "process", serverAddress, "--input-topic", j.topic, "--standby", "--data-dir", otherDir)
	if err != nil {
		return 0, err
	}
	p.other = p.child
	p.child = child{}
	victim := p.other.cmd.Process
	pid, err := p.daemon(ctx, j, "process", processorAddress, "--standby")
	time.AfterFunc((settleSeconds+2)*time.Second, func() { _ = victim.Signal(p.signal) })
	return pid, err
}

func (p *pair) stop() error {
	p.other.close()
	return p.ours.stop()
}

// failOver reports the longest that any event waited for its stock record.
func (b *bench) failOver(ctx context.Context) error {
	fmt.Print("\n| one of two processors is | longest wait, median s | worst s |\n|---|--:|--:|\n")
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		var longest []float64
		for range b.runs {
			p := &pair{ours: *b.current(), signal: signal}
			waits, _, err := b.pace(ctx, entrant{contender: p, stockTopic: flow.Name("").Stock()}, 10_000)
			if err != nil {
				return errors.Join(err, p.stop())
			}
			longest = append(longest, slices.Max(waits)/1000)
		}
		fmt.Printf("| %s | %.2f | %.2f |\n", signal, median(longest), slices.Max(longest))
	}
	return nil
}
