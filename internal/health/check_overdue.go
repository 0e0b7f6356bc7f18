package health

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// OverdueAfter is how long an order or a hold may be due. That is the minute for which
// it may wait for a partition that does not move, and time to work off a backlog.
const OverdueAfter = 90 * time.Second

// Overdue is the orders and holds that have been due for longer than OverdueAfter.
type Overdue struct {
	// AsOf is the time up to which the server had both stock and orders.
	AsOf          time.Time
	Orders, Holds int
	// FirstOrder and FirstHold each describe one, if there is any.
	FirstOrder, FirstHold string
}

func checkOverdue(a *assessment, sample Sample[Overdue]) {
	overdue := sample.Value
	switch {
	case sample.Err != nil:
		a.cannotCheck("cannot look for stuck orders: " + sample.Err.Error())
	case sample.At.Sub(overdue.AsOf) > MaxStaleness:
		a.cannotCheck("cannot look for stuck orders: this server's copy of the orders or the stock is out of date")
	default:
		a.add(Subject{Problem: OrderStuck}, describeSome(overdue.Orders, "order", "stuck", overdue.FirstOrder))
		a.add(Subject{Problem: HoldOverdue}, describeSome(overdue.Holds, "hold", "overdue", overdue.FirstHold))
	}
}

func describeSome(count int, noun, state, first string) string {
	if count == 0 {
		return ""
	}
	subject := english.PluralWord(count, noun+" is", noun+"s are")
	return fmt.Sprintf("%s %s %s: %s", humanize.Comma(int64(count)), subject, state, first)
}
