package evidence

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
)

// WhoAmI names the operator in the evidence, as user@host.
func WhoAmI() string {
	host, _ := os.Hostname()
	if me, err := user.Current(); err == nil {
		return me.Username + "@" + host
	}
	return host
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
