package crosscheck

import (
	"slices"

	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/ledger"
)

// areAlike reports whether two rows are one event to the ledger, and no cell says that they are two.
func areAlike(earlier, later *suspect) bool {
	return isSameEvent(earlier, later) && len(differingCells(earlier, later)) == 0
}

func isSameEvent(earlier, later *suspect) bool {
	return ledger.Seen{Content: earlier.event.Content()}.IsRepeatedBy(later.event.Content(), ledger.LatestFormat)
}

// A cellPair is what two rows have in one column.
type cellPair struct{ earlier, later files.Cell }

// differingCells compares the columns that both rows have. Two files may write one value in two ways, so
// between files it leaves the cells that are read to isSameEvent.
func differingCells(earlier, later *suspect) (differing []cellPair) {
	if slices.Equal(earlier.cells, later.cells) {
		return nil
	}
	// Columns that share a name are paired in their order.
	unpaired := make(map[string][]files.Cell, len(earlier.cells))
	for _, cell := range earlier.cells {
		key := cell.Key()
		unpaired[key] = append(unpaired[key], cell)
	}
	for _, cell := range later.cells {
		key := cell.Key()
		namesakes := unpaired[key]
		if len(namesakes) == 0 {
			continue
		}
		other := namesakes[0]
		unpaired[key] = namesakes[1:]
		isCompared := earlier.file == later.file || !cell.IsRead && !other.IsRead
		if isCompared && cell.Text != other.Text {
			differing = append(differing, cellPair{earlier: other, later: cell})
		}
	}
	return differing
}

// constantColumns finds the columns that have one value in all of a file's rows, such as the name of its till.
type constantColumns struct {
	// texts has the first row's cells by name, less those that a later row has contradicted.
	texts map[string]string
}

func (c *constantColumns) add(cells []files.Cell) {
	isFirstRow := c.texts == nil
	if isFirstRow {
		c.texts = map[string]string{}
	}
	for _, cell := range cells {
		if isFirstRow {
			c.texts[cell.Name] = cell.Text
		} else if c.texts[cell.Name] != cell.Text {
			delete(c.texts, cell.Name)
		}
	}
}

// has reports whether the whole file has this cell, and it is not blank.
func (c *constantColumns) has(cell files.Cell) bool {
	return cell.Text != "" && c.texts[cell.Name] == cell.Text
}
