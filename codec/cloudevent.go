package codec

import (
	"crypto/sha256"
	"fmt"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/ledger"
)

// standIns are a CloudEvent's attributes or an outbox's id, for data that lacks its own id or time.
type standIns struct{ id, time, source Value }

func (d *Decoder) standInsOf(h *Headers) standIns {
	s := standIns{
		id:     Value{Type: jx.String, Bytes: h.ID},
		time:   Value{Type: jx.String, Bytes: h.Time},
		source: Value{Type: jx.String, Bytes: h.Source},
	}
	// Some frameworks give each delivery a new "id", which must not take the place of a derived one.
	if len(h.ID) == 0 && len(h.OutboxID) > 0 && !d.deriveIDs && d.rules.Format.ReadsSchemas() {
		s.id, s.source = outboxID(h.OutboxID), Value{}
	}
	return s
}

// outboxID reads the header as text, or as the JSON that Connect writes if its header.converter is JsonConverter.
func outboxID(header []byte) Value {
	id := Value{Type: jx.String, Bytes: header}
	switch {
	case header[0] != '"' && header[0] != '{' || !jx.Valid(header):
	case header[0] == '"':
		id, _ = readValue(jx.DecodeBytes(header))
	default:
		eachMember(header, func(name string, v Value) {
			if name == payloadName {
				id = v
			}
		})
	}
	return id
}

func (d *Decoder) takeStandIns(raw *Raw) {
	if raw.values[EventTime].Missing() {
		raw.Set(EventTime, raw.standIns.time)
	}
	if !raw.values[EventID].Missing() || d.Source(EventID) == "" {
		return
	}
	raw.Set(EventID, raw.standIns.id)
	// A CloudEvent's id is unique only within its source. An id from anywhere else owes the source nothing.
	if !raw.standIns.id.Missing() && d.Source(Origin) != "" && raw.values[Origin].Missing() {
		raw.Set(Origin, originOf(raw.standIns.source))
	}
}

// originOf gives a digest for a source that is no valid text, such as a long URI, so
// that its events still count.
func originOf(source Value) Value {
	isText := source.Type == jx.String && len(source.Bytes) <= ledger.MaxTextBytes && utf8.Valid(source.Bytes)
	if isText || source.Missing() {
		return source
	}
	return Text(fmt.Sprintf("sha256:%x", sha256.Sum256(source.Bytes)))
}
