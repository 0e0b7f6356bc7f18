package transfer

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/checkpoint"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/refusal"
)

// Checkpoint signs a flow's history so far, stores that in the evidence topic, and returns it. For a
// history that does not add up it returns an *archive.Damage.
func Checkpoint(ctx context.Context, config Config, key ed25519.PrivateKey) (text []byte, err error) {
	s, err := openFlow(ctx, config)
	if err != nil {
		return nil, err
	}
	defer s.close()
	now := time.Now().UTC().Truncate(time.Millisecond)
	statement := checkpoint.Statement{
		ID:   "checkpoint-" + now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:6]),
		Flow: s.flow.Name, FlowID: s.flow.ID, Generation: len(s.flow.Generations()), TakenAt: now,
	}
	statement.Logs, err = s.digest(ctx, config)
	if err != nil {
		return nil, asDamage(err)
	}
	text, err = statement.Sign(key)
	if err != nil {
		return nil, err
	}
	if err := checkpoint.Store(ctx, s.flow, statement.ID, text); err != nil {
		return nil, fmt.Errorf("store the checkpoint in the evidence topic: %w", err)
	}
	return text, nil
}

func (s *source) digest(ctx context.Context, config Config) ([]checkpoint.Prefix, error) {
	dossier, err := s.readDossier(ctx)
	if err != nil {
		return nil, err
	}
	tally, err := chronicle.NewTally(config.memory())
	if err != nil {
		return nil, err
	}
	defer tally.Close()
	digest := checkpoint.NewDigest(tally, config.memory())
	sums := newSums(dossier, s.flow.Erased(), digest.Add)
	if err := s.addUp(ctx, config, tally, sums); err != nil {
		return nil, err
	}
	if faults := sums.finish(); len(faults) > 0 {
		return nil, archive.Damagef("the history does not add up, so nothing was signed: %s", faults[0])
	}
	return digest.Prefixes(ctx)
}

// addUp passes all of a flow's history to sums.
func (s *source) addUp(ctx context.Context, config Config, tally *chronicle.Tally, sums *sums) error {
	if err := s.check(ctx); err != nil {
		return err
	}
	history, err := s.fixHistory(ctx)
	if err != nil {
		return err
	}
	walk := &chronicle.Walk{Tally: tally, Take: sums.add}
	walk.Stray = func(*chronicle.Record) error {
		sums.strays++
		return nil
	}
	return history.walk(ctx, config, "reading the history", walk, fromStart())
}

// asDamage makes a verdict of a refusal to read a history that has lost records.
func asDamage(err error) error {
	if refused, isRefusal := errors.AsType[*refusal.Error](err); isRefusal && refused.WayOut == refusal.HistoryDamaged {
		return archive.Damagef("%v", err)
	}
	return err
}

// LastCheckpoint returns the one that was stored last in a flow's evidence.
func LastCheckpoint(ctx context.Context, config Config) (text []byte, err error) {
	s, err := openFlow(ctx, config)
	if err != nil {
		return nil, err
	}
	defer s.close()
	dossier, err := s.readDossier(ctx)
	if err != nil {
		return nil, err
	}
	if dossier.Last == "" {
		return nil, fmt.Errorf("the evidence of flow %s has no checkpoint", s.flow.Name)
	}
	return []byte(dossier.Last), nil
}
