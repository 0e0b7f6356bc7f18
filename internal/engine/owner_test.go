package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/engine"
)

// TestOwnerScripts runs testdata/owner. Each command shows the calls that the owner makes.
func TestOwnerScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/owner", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, new(ownerScript).run)
	})
}

// An ownerScript is the owner's changelog, and each of its transactions.
type ownerScript struct {
	owner *engine.Owner
	// transactional says of each offset whether it holds a record of a transaction.
	transactional []bool

	// These belong to one command. failing is the call that is to fail.
	entries int
	failing string
	calls   []string
}

func (s *ownerScript) run(t *testing.T, d *datadriven.TestData) string {
	s.entries, s.failing, s.calls = 0, "", nil
	d.MaybeScanArgs(t, "entries", &s.entries)
	d.MaybeScanArgs(t, "fail", &s.failing)
	var err error
	switch d.Cmd {
	case "take-over":
		s.owner, err = engine.TakeOver(s)
	case "resume":
		var position int64
		d.ScanArgs(t, "restored-to", &position)
		err = s.owner.Resume(position)
	case "commit":
		err = s.owner.Commit(s)
	case "append":
		s.transactional = append(s.transactional, !d.HasArg("no-transaction"))
	case "cut":
		var end int
		d.ScanArgs(t, "to", &end)
		s.transactional = s.transactional[:end]
	default:
		require.Fail(t, "unknown command", d.Pos)
	}
	if err != nil {
		s.calls = append(s.calls, "error: "+err.Error())
	}
	return strings.Join(s.calls, "\n")
}

func (s *ownerScript) call(name, detail string) error {
	s.calls = append(s.calls, name+detail)
	if name == s.failing {
		return errors.New(name + " failed")
	}
	return nil
}

func (s *ownerScript) Fence() error      { return s.call("fence", "") }
func (s *ownerScript) ProveStore() error { return s.call("prove-store", "") }
func (s *ownerScript) Empty() bool       { return s.entries == 0 }
func (s *ownerScript) Finish()           { s.calls = append(s.calls, "finish") }

func (s *ownerScript) End() (int64, error) {
	end := int64(len(s.transactional))
	return end, s.call("read-end", fmt.Sprint(": ", end))
}

func (s *ownerScript) CountTransactional(from, to int64) (count int, err error) {
	for _, transactional := range s.transactional[from:to] {
		if transactional {
			count++
		}
	}
	return count, s.call("look", fmt.Sprintf(" at offsets %d to %d: %d in transactions", from, to-1, count))
}

func (s *ownerScript) Write() (engine.Written, error) {
	first := len(s.transactional)
	for range s.entries {
		s.transactional = append(s.transactional, true)
	}
	written := engine.Written{Entries: s.entries, LastOffset: int64(len(s.transactional) - 1)}
	return written, s.call("write", fmt.Sprintf(" offsets %d to %d", first, written.LastOffset))
}

func (s *ownerScript) Commit() error {
	s.transactional = append(s.transactional, false) // the marker
	return s.call("commit", "")
}
