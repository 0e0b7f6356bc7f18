package files

import (
	"fmt"
	"slices"

	"github.com/stockledger/stockledger/codec"
)

// A conditionCheck finds a source of --where that no row of a JSON file has. It is probably
// misspelt, and with "!=" every row would pass. A table's header shows that at once.
type conditionCheck struct {
	hasRows bool
	unseen  []unseenSource
}

type unseenSource struct {
	operand int
	name    string
}

func (c *conditionCheck) add(decoder *codec.Decoder, raw *codec.Raw) {
	if !c.hasRows {
		c.hasRows = true
		for i, operand := range decoder.Operands() {
			if operand.IsCondition {
				c.unseen = append(c.unseen, unseenSource{operand: i, name: operand.Source})
			}
		}
	}
	c.unseen = slices.DeleteFunc(c.unseen, func(s unseenSource) bool { return raw.HasOperand(s.operand) })
}

func (c *conditionCheck) check() error {
	if len(c.unseen) == 0 {
		return nil
	}
	return fmt.Errorf("no row has %q: check its spelling in --where, or drop that condition", c.unseen[0].name)
}
