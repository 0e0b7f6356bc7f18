package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/revert"
)

var evidenceColumns = []column[replay.Evidence]{
	textColumn("id", func(e replay.Evidence) string { return e.ID }),
	timeColumn("startedAt", func(e replay.Evidence) time.Time { return e.StartedAt }),
	textColumn("verdict", func(e replay.Evidence) string { return string(e.Verdict) }),
	numberColumn("keysChecked", func(e replay.Evidence) int64 { return e.KeysChecked }),
	numberColumn("changedRows", func(e replay.Evidence) int64 { return e.ChangedRows }),
	textColumn("runBy", func(e replay.Evidence) string { return e.RunBy }),
	textColumn("scope", func(e replay.Evidence) string { return e.Request.Describe() }),
}

func evidenceCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "evidence [ID]",
		Short: "List past replays, or show one's report",
		Example: `  stockledger evidence
  stockledger evidence 20260304-091500-k3x9ab --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: r.action(func(ctx context.Context, args []string) error {
			if len(args) == 1 {
				return showEvidence(ctx, &r, args[0])
			}
			replays := listItems(ctx, &r, r.client.Replays)
			return show(r.format, evidenceColumns, replays, "No replay has run yet.")
		}),
	}
	r.addList(cmd, 20)
	return cmd
}

func showEvidence(ctx context.Context, r *remote, id string) error {
	evidence, err := ask(ctx, func(ctx context.Context) (replay.Evidence, error) { return r.client.Replay(ctx, id) })
	switch {
	case errors.Is(err, client.ErrNotFound) && strings.HasPrefix(id, revert.IDPrefix):
		return fmt.Errorf("%q is no replay: `stockledger revert --past --json` has the evidence of reverts", id)
	case errors.Is(err, client.ErrNotFound):
		return fmt.Errorf("there is no replay %q", id)
	case err != nil:
		return err
	case r.format.csv:
		_, err := printList(os.Stdout, r.format, evidenceColumns, itemsOf([]replay.Evidence{evidence}))
		return err
	}
	return printReport(os.Stdout, r.format, &evidence)
}
