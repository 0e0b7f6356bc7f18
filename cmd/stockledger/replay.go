package main

import (
	"cmp"
	"context"
	"sync"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/replay"
)

type replayFlags struct {
	kafkaFlags  kafkaFlags
	credentials credentials
	format      format
	config      replay.Config
	request     replay.Request
	from, to    string
	toOffset    int64
}

func replayCommand() *cobra.Command {
	var r replayFlags
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Rebuild stock from the changelog, check it, and store the evidence",
		Long: `Rebuild stock from the changelog beside live traffic, check the history and every
copy of it, and store the evidence. It changes nothing unless --publish is given.

Exit status: 0 clean or repaired, 1 error or nothing in scope, 3 drift found and not
repaired, 4 a reconciliation check failed.`,
		Example: `  stockledger replay
  stockledger replay --seller acme --sku MUG-350 --no-audit
  stockledger replay --from 2h --view http://127.0.0.1:8080 --publish`,
		Args: cobra.NoArgs,
		RunE: action(r.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&r.request.SellerID, "seller", "", "only this seller's keys")
	flags.StringVar(&r.request.SKU, "sku", "", "only keys with this SKU")
	flags.StringVar(&r.from, "from", "", "only keys with an event from this `time`: a date, RFC 3339, or how long ago, such as 2h")
	flags.StringVar(&r.to, "to", "", "only keys with an event up to this `time`; a date takes in its whole day")
	flags.Int32SliceVar(&r.request.Partitions, "partition", nil, "only these changelog `partitions`")
	flags.Int64Var(&r.request.FromOffset, "from-offset", 0, "only keys with an entry from this changelog `offset`")
	flags.Int64Var(&r.toOffset, "to-offset", -1, "only keys with an entry up to this changelog `offset`")
	flags.BoolVar(&r.request.NoAudit, "no-audit", false, "skip the input audit, which reads the whole input topic")
	flags.StringSliceVar(&r.request.Views, "view", nil, "compare the server at this `URL` too; may be repeated")
	flags.BoolVar(&r.request.Publish, "publish", false, "repair drift, if reconciliation passes")
	flags.BoolVar(&r.request.Reset, "reset", false, "with --publish, rebuild every view partition in scope, drifted or not")
	flags.DurationVar(&r.config.Wait, "timeout", replay.DefaultWait, "how long a view has to catch up, and a processor to take a repair")
	r.format.addJSON(cmd)
	r.credentials.add(cmd)
	r.kafkaFlags.add(cmd)
	return cmd
}

func (r *replayFlags) run(ctx context.Context, _ []string) (err error) {
	if r.config.Kafka, err = r.kafkaFlags.config(); err != nil {
		return err
	}
	var errFrom, errTo error
	r.request.From, errFrom = timetext.Since(r.from)
	r.request.To, errTo = timetext.Until(r.to)
	if r.toOffset != -1 {
		r.request.ToOffset = &r.toOffset
	}
	if err := cmp.Or(errFrom, errTo, r.request.Check()); err != nil {
		return usage(err)
	}
	token, trust, err := r.credentials.read()
	if err != nil {
		return err
	}
	limitMemory(store.DefaultMemory)
	bar := newBar(1, "starting")
	var drawing sync.Mutex
	r.config.Flow = r.kafkaFlags.flow
	r.config.OpenView = func(url string) (replay.View, error) { return replay.RemoteView(url, token, trust) }
	r.config.OnProgress = func(p replay.Progress) {
		drawing.Lock()
		defer drawing.Unlock()
		bar.ChangeMax64(p.Total + 1) // a full bar would close
		bar.Describe(safe(p.Step))
		_ = bar.Set64(p.Done)
	}
	e, err := replay.Run(ctx, r.config, r.request)
	if _ = bar.Close(); e == nil {
		return err
	}
	if err = cmp.Or(err, printEvidence(r.format, e)); err != nil {
		return err
	}
	switch e.Verdict {
	case replay.Failed:
		return &exit{status: exitFailed}
	case replay.Drift:
		return &exit{status: exitDrift}
	case replay.Empty:
		if !r.request.Everything() {
			return &exit{status: exitError}
		}
	}
	return nil
}
