package replay

import (
	"context"
	"fmt"
	"slices"

	"github.com/stockledger/stockledger/internal/kafka"
)

// RetiredViews returns the views that the replay has retired. One that met an error retires none.
func (e *Evidence) RetiredViews() []string {
	if e.Error != "" || len(e.Checks) == 0 {
		return nil
	}
	return e.Request.RetireViews
}

// checkRetiredViews refuses to retire a view in which no replay has found drift, since its id is then mistyped.
func (r *run) checkRetiredViews(ctx context.Context) error {
	if len(r.request.RetireViews) == 0 {
		return nil
	}
	unknown := slices.Clone(r.request.RetireViews)
	err := r.flow.Client.ReadAll(ctx, r.flow.Name.Evidence(), kafka.Stable, func(record *kafka.Record) error {
		earlier, err := DecodeEvidence(record.Value)
		if err != nil {
			return nil
		}
		for _, c := range earlier.Checks {
			unknown = slices.DeleteFunc(unknown, func(id string) bool { return c.Result == Drifted && c.View() == id })
		}
		return nil
	})
	if err == nil && len(unknown) > 0 {
		return fmt.Errorf("no replay has found drift in a view with the id %q, so it needs no retiring", unknown[0])
	}
	return err
}
