package main

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/replay"
)

type replayOptions struct {
	kafkaFlags  kafkaFlags
	credentials credentials
	format      format
	config      replay.Config
	request     replay.Request
	memory      string
	from        string
	to          string
	toOffset    int64
}

// noOffset is the default of --to-offset, where zero is a real offset.
const noOffset = -1

func replayCommand() *cobra.Command {
	var r replayOptions
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Rebuild stock from the changelog, check it, and store the evidence",
		Long: `Rebuild stock from the changelog beside live traffic, check the history and every
copy of it, and store the evidence. It changes nothing unless --publish is given.

Exit status: 0 clean or repaired, 1 incomplete or nothing in scope, 3 drift found and
not repaired, 4 a reconciliation check failed.`,
		Example: `  stockledger replay
  stockledger replay --seller acme --sku MUG-350 --no-audit
  stockledger replay --from 2h --view http://127.0.0.1:8080 --publish`,
		Args: cobra.NoArgs,
		RunE: action(r.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&r.request.SellerID, "seller", "", "only this seller's keys")
	flags.StringVar(&r.request.SKU, "sku", "", "only keys with this SKU")
	flags.StringVar(&r.from, "from", "",
		"only keys with an event from this `time`: a date, RFC 3339, or how long ago, such as 2h")
	flags.StringVar(&r.to, "to", "", "only keys with an event up to this `time`; a date takes in its whole day")
	flags.Int32SliceVar(&r.request.Partitions, "partition", nil, "only these changelog `partitions`")
	flags.Int64Var(&r.request.FromOffset, "from-offset", 0, "only keys with an entry from this changelog `offset`")
	flags.Int64Var(&r.toOffset, "to-offset", noOffset, "only keys with an entry up to this changelog `offset`")
	flags.BoolVar(&r.request.NoAudit, "no-audit", false, "skip the input audit, which reads the whole input topic")
	flags.StringSliceVar(&r.request.Views, "view", nil, "compare the server at this `URL` too; may be repeated")
	flags.BoolVar(&r.request.Publish, "publish", false, "repair drift, if reconciliation passes")
	flags.BoolVar(&r.request.Reset, "reset", false,
		"with --publish, rebuild every view partition in scope, drifted or not")
	flags.StringSliceVar(&r.request.RetireViews, "retire-view", nil,
		"end the drift alarm of the view with this `id`, whose server is gone for good")
	addReplayMemory(cmd, &r.memory)
	flags.DurationVar(&r.config.Wait, "timeout", replay.DefaultWait,
		"how long a view has to catch up, and a processor to take a repair")
	r.format.addJSON(cmd)
	r.credentials.add(cmd)
	r.kafkaFlags.addForInput(cmd)
	return cmd
}

func addReplayMemory(cmd *cobra.Command, memory *string) {
	cmd.Flags().StringVar(memory, "memory", humanize.IBytes(replay.DefaultMemory),
		"memory to stay within; with less, a partition that has many keys is read more than once")
}

// limitReplayMemory applies --memory, and returns it in bytes.
func limitReplayMemory(flag string) (int, error) {
	bytes, err := parseMemory(flag)
	if err != nil {
		return 0, err
	}
	// A replay allocates as fast as it can read, so the collector overshoots more than in a server.
	limitMemory(bytes - bytes/8)
	return bytes, nil
}

func (r *replayOptions) run(ctx context.Context, _ []string) (err error) {
	r.config.Kafka, err = r.kafkaFlags.config()
	if err != nil {
		return err
	}
	if err := r.completeRequest(); err != nil {
		return usage(err)
	}
	token, trust, err := r.credentials.tokenAndTrust()
	if err != nil {
		return err
	}
	r.config.Memory, err = limitReplayMemory(r.memory)
	if err != nil {
		return usage(err)
	}
	bar := newProgressBar(1, "starting")
	r.config.Flow = r.kafkaFlags.flow
	r.config.OpenView = func(url string) (replay.View, error) { return replay.RemoteView(url, token, trust) }
	r.config.OnProgress = drawProgress(bar)
	evidence, runErr := replay.Run(ctx, r.config, r.request)
	_ = bar.Close()
	if evidence == nil {
		return runErr
	}
	// A replay that ended with an error still has a report.
	printErr := printReport(os.Stdout, r.format, evidence)
	err = cmp.Or(runErr, printErr)
	if status := verdictStatus(evidence); status != 0 {
		return &failure{status: status, err: err}
	}
	return err
}

// completeRequest adds the flags that need parsing, and checks the whole request.
func (r *replayOptions) completeRequest() (err error) {
	r.request.From, err = timetext.Since(r.from)
	if err != nil {
		return err
	}
	r.request.To, err = timetext.Until(r.to)
	if err != nil {
		return err
	}
	if r.toOffset != noOffset {
		r.request.ToOffset = &r.toOffset
	}
	return r.request.Check()
}

// drawProgress returns a function that a replay may call from several goroutines.
func drawProgress(bar *progressbar.ProgressBar) func(replay.Progress) {
	var mu sync.Mutex
	return func(progress replay.Progress) {
		mu.Lock()
		defer mu.Unlock()
		bar.ChangeMax64(progress.Total + 1) // a full bar would close
		bar.Describe(safe(progress.Step))
		_ = bar.Set64(progress.Done)
	}
}

// verdictStatus returns the exit status that a verdict calls for.
func verdictStatus(evidence *replay.Evidence) int {
	switch evidence.Verdict {
	case replay.Clean, replay.Repaired:
		return 0
	case replay.Failed:
		return exitFailed
	case replay.Drift:
		return exitDrift
	}
	// An empty ledger is fine, but a scope that matches nothing is probably mistyped.
	if evidence.Verdict == replay.Empty && evidence.Request.Everything() {
		return 0
	}
	return exitError
}
