package evidence

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
	"unicode"
	"unicode/utf8"
)

// WhoAmI names the operator in the evidence, as user@host.
func WhoAmI() string {
	host, _ := os.Hostname()
	if me, err := user.Current(); err == nil {
		return me.Username + "@" + host
	}
	return host
}

// MaxNameBytes bounds the name that a caller states.
const MaxNameBytes = 100

// CheckStatedName returns what is wrong with a name that a caller gives for the evidence. It may be empty.
func CheckStatedName(name string) error {
	// These could move or hide the text around the name.
	isControl := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
	switch {
	case len(name) > MaxNameBytes:
		return fmt.Errorf("a name is at most %d bytes", MaxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, isControl):
		return errors.New("a name is one line of text, without control characters")
	}
	return nil
}

// MaxReasonBytes keeps a decision's record small.
const MaxReasonBytes = 1000

// CheckReason returns what is wrong with the reason that an operator gives for a decision.
func CheckReason(reason string) error {
	switch {
	case strings.TrimSpace(reason) == "":
		return errors.New("a reason is needed, for the evidence")
	case len(reason) > MaxReasonBytes:
		return fmt.Errorf("the reason is at most %d bytes", MaxReasonBytes)
	}
	return nil
}
