package files

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

func (r *Reader) jsonRow(line int, value []byte, raw *codec.Raw, row rawRow) error {
	for fault := range r.decoder.Unfold(raw, value, codec.Headers{Offset: int64(line)}) {
		if !row(Source{Line: line, JSON: value}, raw, fault) {
			return errStopped
		}
	}
	return nil
}

// readOrder tries a value that is no event as an order. If it is none, the event's fault stands.
func (r *Reader) readOrder(value []byte, eventFault *codec.Fault) (*ledger.OrderRequest, *codec.Fault) {
	order := new(ledger.OrderRequest)
	if r.decoder.Format().HasOrders() {
		if isOrder, fault := r.decoder.DecodeOrder(order, value, codec.Headers{}); isOrder {
			return order, fault
		}
		return nil, eventFault
	}
	if isOrder, fault := codec.Plain.DecodeOrder(order, value, codec.Headers{}); isOrder && fault == nil {
		return nil, ledger.Faultf(ledger.Invalid, "an order needs a flow of format 2: run `stockledger upgrade`")
	}
	return nil, eventFault
}

func (r *Reader) readJSONLines(text io.Reader, row rawRow) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, headBytes), maxRowBytes)
	raw := codec.NewRaw()
	line := 1
	for ; lines.Scan(); line++ {
		if value := bytes.Trim(lines.Bytes(), " \t\r\x1a"); len(value) > 0 {
			if err := r.jsonRow(line, value, raw, row); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w", line, errRowTooLong)
	}
	return lines.Err()
}

// readJSONValues reads an array, or values that each take several lines.
func (r *Reader) readJSONValues(text io.Reader, array bool, row rawRow) error {
	var unread bytes.Buffer // what the decoder has taken and the line count has not
	source := &rowLimiter{Reader: io.TeeReader(text, &unread)}
	decoder, line := json.NewDecoder(source), 1
	countTo := func(offset int64) {
		line += bytes.Count(unread.Next(int(offset-source.rowStart)), []byte("\n"))
		source.rowStart = offset
	}
	broken := func(err error) error {
		rest := unread.Bytes()
		line += bytes.Count(rest[:len(rest)-len(bytes.TrimLeft(rest, ", \t\r\n"))], []byte("\n"))
		return fmt.Errorf("line %d: the JSON from here on is not valid: %w", line, err)
	}
	if array {
		if _, err := decoder.Token(); err != nil {
			return broken(err)
		}
		countTo(decoder.InputOffset())
	}
	raw := codec.NewRaw()
	var value json.RawMessage
	for decoder.More() {
		if err := decoder.Decode(&value); err != nil {
			return broken(err)
		}
		countTo(decoder.InputOffset() - int64(len(value)))
		if err := r.jsonRow(line, value, raw, row); err != nil {
			return err
		}
		countTo(decoder.InputOffset())
	}
	if array {
		if _, err := decoder.Token(); err != nil {
			return broken(errors.New("the array is never closed"))
		}
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return broken(errors.New("there is more after the end"))
	}
	return nil
}
