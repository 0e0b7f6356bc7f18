package crosscheck

import (
	"encoding/binary"

	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/ledger"
)

// A suspect is a row that is in a group with another, with all that a comparison and its message need.
type suspect struct {
	index      uint
	file, line int
	// id is as firstID gives it.
	id    ledger.ID
	event ledger.Event
	cells []files.Cell
}

// appendTo leaves out the index, which the record's position has.
func (s *suspect) appendTo(dst []byte) []byte {
	dst = append(dst, s.id[:]...)
	dst = appendNumber(dst, s.file)
	dst = appendNumber(dst, s.line)
	dst = appendText(dst, string(ledger.AppendFields(make([]byte, 0, 128), &s.event, ledger.Fields)))
	dst = appendNumber(dst, len(s.cells))
	for _, cell := range s.cells {
		dst = appendText(dst, cell.Name)
		dst = appendText(dst, cell.Text)
		dst = append(dst, flagOf(cell.IsRead))
	}
	return dst
}

func flagOf(isSet bool) byte {
	if isSet {
		return 1
	}
	return 0
}

func appendNumber(dst []byte, n int) []byte { return binary.LittleEndian.AppendUint32(dst, uint32(n)) }

func appendText(dst []byte, text string) []byte { return append(appendNumber(dst, len(text)), text...) }

// suspectOf undoes appendTo. The suspect does not share the record's memory.
func suspectOf(r record) *suspect {
	s := &suspect{index: r.index, id: ledger.ID(r.data)}
	rest := encoded(r.data[len(s.id):])
	s.file = rest.takeNumber()
	s.line = rest.takeNumber()
	ledger.ReadFields(rest.takeText(), &s.event)
	s.cells = make([]files.Cell, rest.takeNumber())
	for i := range s.cells {
		cell := &s.cells[i]
		cell.Name = rest.takeText()
		cell.Text = rest.takeText()
		cell.IsRead = rest.take(1)[0] == flagOf(true)
	}
	return s
}

// encoded is what is left to read of a suspect.
type encoded string

func (e *encoded) take(length int) string {
	taken := (*e)[:length]
	*e = (*e)[length:]
	return string(taken)
}

func (e *encoded) takeNumber() int { return int(binary.LittleEndian.Uint32([]byte(e.take(4)))) }

func (e *encoded) takeText() string { return e.take(e.takeNumber()) }
