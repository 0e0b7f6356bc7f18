// Package refusal marks the errors that no retry can cure.
package refusal

import (
	"errors"
	"fmt"
)

// Ways out that several causes share.
const (
	HistoryDamaged = "Keep every data folder, and follow docs/runbook.md#history-damaged"
	NewFlow        = "Follow docs/runbook.md#move-to-a-new-flow"
	NewerRelease   = "Install a newer release of stockledger"
)

// An Error is a reason not to run that only an operator can remove.
type Error struct{ Cause, WayOut string }

func (e *Error) Error() string { return e.Cause + ". " + e.WayOut }

// New returns an Error with a formatted cause.
func New(wayOut, cause string, args ...any) error {
	return &Error{Cause: fmt.Sprintf(cause, args...), WayOut: wayOut}
}

// Is reports whether err is, or wraps, an Error.
func Is(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}
