package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/files"
)

// pairs is a repeatable NAME=VALUE flag. A variable gives one pair on each line.
type pairs map[string]string

func (p *pairs) String() string { return "" }
func (p *pairs) Type() string   { return "NAME=VALUE" }

func (p *pairs) Set(text string) error {
	for line := range strings.SplitSeq(text, "\n") {
		name, value, ok := strings.Cut(line, "=")
		_, twice := (*p)[name]
		if !ok || twice {
			return errors.New("write it as NAME=VALUE, with each name once")
		}
		if *p == nil {
			*p = pairs{}
		}
		(*p)[name] = value
	}
	return nil
}

// conditions is a repeatable flag. A variable gives one on each line.
type conditions []string

func (c *conditions) String() string { return "" }
func (c *conditions) Type() string   { return "SOURCE=VALUE" }

func (c *conditions) Set(text string) error {
	*c = append(*c, strings.Split(text, "\n")...)
	return nil
}

func addMappingFlags(flags *pflag.FlagSet, m *codec.Mapping) {
	flags.Var((*pairs)(&m.Fields), "field",
		"read a field from another column or dotted JSON path, as `NAME=SOURCE`; "+
			"-qty negates, kg*1000 scales, order+line joins")
	flags.Var((*pairs)(&m.Set), "set", "give a field a constant")
	flags.StringVar(&m.Each, "each", "", "make an event of each element of this JSON `array`; $.id is the record's own")
	flags.Var((*conditions)(&m.Where), "where", "ignore records unless they meet `SOURCE=VALUE` or SOURCE!=VALUE")
	flags.BoolVar(&m.DeriveIDs, "derive-ids", false, "give an event without an id one made from its fields")
	flags.StringVar(&m.Timezone, "timezone", "", "IANA `zone` of times that name none (default UTC)")
}

func addDecimalFlag(cmd *cobra.Command, s *files.Spelling) {
	cmd.Flags().StringVar(&s.Decimal, "decimal", "",
		"the file's decimal `mark`, point or comma, if a number such as 1.234 is ambiguous")
	choices(cmd, "decimal", "point", "comma")
}

// stockFileFlags describe a file of stock.
type stockFileFlags struct {
	// prefix starts the names of the flags, as in --opening-field.
	prefix   string
	mapping  codec.Mapping
	spelling files.Spelling
	skipBad  bool
}

func (s *stockFileFlags) add(cmd *cobra.Command, prefix string) {
	s.prefix = prefix
	cmd.Flags().Var((*pairs)(&s.mapping.Fields), prefix+"field",
		"read the stock file's sellerId, sku, locationId or quantity from another column, as `NAME=SOURCE`")
	cmd.Flags().Var((*pairs)(&s.mapping.Set), prefix+"set", "give one of the stock file's fields a constant")
	cmd.Flags().StringVar(&s.mapping.Each, prefix+"each", "",
		"read a row of stock from each element of this JSON `array`")
	cmd.Flags().Var((*conditions)(&s.mapping.Where), prefix+"where",
		"ignore the stock file's rows unless they meet `SOURCE=VALUE` or SOURCE!=VALUE")
	addDecimalFlag(cmd, &s.spelling)
	cmd.Flags().BoolVar(&s.skipBad, "skip-bad-rows", false, "use the stock file's good rows even if some are bad")
}

func (s *stockFileFlags) reader(rules codec.Rules) (*files.Reader, error) {
	r, err := files.NewStockReader(s.mapping, rules, s.spelling, "--"+s.prefix)
	return r, usage(err)
}
