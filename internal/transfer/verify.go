package transfer

import (
	"context"
	"crypto/ed25519"
	"errors"
	"time"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/checkpoint"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/flow"
)

// A Verify checks that a history adds up, and begins with what a checkpoint has signed.
type Verify struct {
	Config
	// ExportDir, if set, is read instead of Kafka.
	ExportDir string
	// Checkpoint may be nil. Otherwise PublicKey must have signed it.
	Checkpoint *checkpoint.Signed
	PublicKey  ed25519.PublicKey
}

// A Verdict is what Verify has found.
type Verdict struct {
	Verified bool `json:"verified"`
	// Faults are the first few reasons why it is not.
	Faults []string  `json:"faults"`
	Flow   flow.Name `json:"flow,omitempty"`
	// Entries and Orders were read, and add up if the history is verified.
	Entries int64 `json:"entries"`
	Orders  int64 `json:"orderRecords"`
	// Strays are records of a flow's topics that do not count.
	Strays     int64           `json:"strays"`
	Erased     erasure.Sellers `json:"erasedSellers,omitempty"`
	Checkpoint *Compared       `json:"checkpoint,omitempty"`
}

// Compared says how much of a checkpoint the history agrees with.
type Compared struct {
	ID      string    `json:"id"`
	TakenAt time.Time `json:"takenAt"`
	checkpoint.Match
}

// A subject is a history to verify.
type subject struct {
	record  *flow.Record
	erased  erasure.Sellers
	dossier *dossier
	addUp   func(*chronicle.Tally, *sums) error
}

// Run returns an error only if it could reach no verdict.
func (v Verify) Run(ctx context.Context) (Verdict, error) {
	verdict := Verdict{Faults: []string{}}
	var err error
	switch {
	case v.Checkpoint != nil && !v.Checkpoint.IsSignedBy(v.PublicKey):
		err = archive.Damagef("the checkpoint was not signed by this key, or has been changed since")
	case v.ExportDir != "":
		err = v.verifyExport(ctx, &verdict)
	default:
		err = asDamage(v.verifyFlow(ctx, &verdict))
	}
	if _, isDamage := errors.AsType[*archive.Damage](err); isDamage {
		verdict.Faults, err = append(verdict.Faults, err.Error()), nil
	}
	verdict.Verified = err == nil && len(verdict.Faults) == 0
	return verdict, err
}

func (v Verify) verifyFlow(ctx context.Context, verdict *Verdict) error {
	s, err := openFlow(ctx, v.Config)
	if err != nil {
		return err
	}
	defer s.close()
	dossier, err := s.readDossier(ctx)
	if err != nil {
		return err
	}
	addUp := func(tally *chronicle.Tally, sums *sums) error { return s.addUp(ctx, v.Config, tally, sums) }
	history := subject{record: &s.flow.Record, erased: s.flow.Erased(), dossier: dossier, addUp: addUp}
	return v.verify(ctx, history, verdict)
}

func (v Verify) verifyExport(ctx context.Context, verdict *Verdict) error {
	export, err := archive.Open(v.ExportDir)
	if err != nil {
		return err
	}
	verdict.Flow = export.Flow.Record.Name
	if err := export.CheckFiles(ctx, nil); err != nil {
		return err
	}
	dossier := newDossier()
	if err := dossier.addExport(export); err != nil {
		return err
	}
	addUp := func(tally *chronicle.Tally, sums *sums) error {
		return walkExport(ctx, v.Config, "reading the export", &chronicle.Walk{Tally: tally, Take: sums.add}, export)
	}
	history := subject{record: &export.Flow.Record, erased: export.Erased, dossier: dossier, addUp: addUp}
	return v.verify(ctx, history, verdict)
}

func (v Verify) verify(ctx context.Context, s subject, verdict *Verdict) error {
	verdict.Flow, verdict.Erased = s.record.Name, s.erased
	tally, err := chronicle.NewTally(v.memory())
	if err != nil {
		return err
	}
	defer tally.Close()
	sums := newSums(s.dossier, s.erased, func(*chronicle.Record) error { return nil })
	var comparison *checkpoint.Comparison
	if v.Checkpoint != nil {
		digest := checkpoint.NewDigest(tally, v.memory())
		comparison = checkpoint.NewComparison(
			&v.Checkpoint.Statement, s.record.Generations(), s.erased, &s.dossier.Stored, digest)
		sums.next = comparison.Add
	}
	err = s.addUp(tally, sums)
	verdict.Entries, verdict.Orders, verdict.Strays = sums.counts.Entries, sums.counts.Orders, sums.strays
	verdict.Faults = append(verdict.Faults, sums.finish()...)
	if err != nil || comparison == nil {
		return err
	}
	match, faults, err := comparison.Finish(ctx)
	verdict.Checkpoint = &Compared{ID: v.Checkpoint.ID, TakenAt: v.Checkpoint.TakenAt, Match: match}
	verdict.Faults = append(verdict.Faults, faults[:min(len(faults), maxFaults)]...)
	return err
}
