package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/internal/transfer"
)

// transferFlags are the flags that export, import, checkpoint and verify share.
type transferFlags struct {
	kafkaFlags kafkaFlags
	memory     string
	bar        *progressbar.ProgressBar
	step       string
}

func (t *transferFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.memory, "memory", humanize.IBytes(store.DefaultMemory), "memory to stay within")
	t.kafkaFlags.add(cmd)
}

// config also applies --memory. The caller must call endProgress before it prints.
func (t *transferFlags) config() (config transfer.Config, err error) {
	config.Memory, err = parseMemory(t.memory)
	if err != nil {
		return config, usage(err)
	}
	limitMemory(config.Memory)
	config.Kafka, err = t.kafkaFlags.config()
	config.Flow, config.Progress = t.kafkaFlags.flow, t.showProgress
	return config, err
}

func (t *transferFlags) showProgress(step string, done, total int64) {
	if step != t.step {
		t.endProgress()
		t.bar, t.step = newProgressBar(total, step), step
	}
	_ = t.bar.Set64(done)
}

func (t *transferFlags) endProgress() {
	if t.bar != nil {
		_ = t.bar.Finish()
	}
}

// failIfDamaged gives the error of a history that is not as it was written its exit status.
func failIfDamaged(err error, problem string) error {
	if _, isDamage := errors.AsType[*archive.Damage](err); isDamage {
		return &failure{status: exitFailed, err: fmt.Errorf("%s%w", problem, err)}
	}
	return err
}

func countEntries(n int64) string { return countAs(n, "entry", "entries") }
func countPending(n int64) string { return countAs(n, "event or order", "events and orders") }

func printStrays(n int64) {
	if n > 0 {
		fmt.Printf("Passed over %s.\n", countAs(n, "record that does not count", "records that do not count"))
	}
}

func describeCounts(c transfer.Counts) string {
	parts := []string{countEntries(c.Entries)}
	add := func(n int64, singular, plural string) {
		if n > 0 {
			parts = append(parts, countAs(n, singular, plural))
		}
	}
	add(c.Orders, "record of an order", "records of orders")
	add(c.Rejections, "rejection", "rejections")
	add(c.Evidence, "record of evidence", "records of evidence")
	return english.WordSeries(parts, "and")
}

// splitMirrorPrefix takes the alias of a mirror's source cluster off the front of a flow's name.
func splitMirrorPrefix(name string) (prefix, rest string) {
	end := strings.LastIndexByte(name, '.') + 1
	return name[:end], name[end:]
}
