package codec

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"time"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/internal/connect"
	"github.com/stockledger/stockledger/ledger"
)

const payloadName = "payload"

var connectPayloads connect.Payloads

// isConnects reports whether an object is what Kafka Connect's JsonConverter writes.
func (e *envelope) isConnects() bool {
	return e.members == 2 && e.schema.written() && e.payload.Type == jx.Object
}

// typedPayload returns the payload of Connect's envelope, with its decimals and dates written out by its schema.
func (e *envelope) typedPayload() (payload []byte, changed bool, fault *Fault) {
	payload, changed, err := connectPayloads.Append(nil, e.schema.Bytes, e.payload.Bytes)
	switch {
	case err != nil:
		return nil, false, malformed(fmt.Sprintf("the payload does not fit its schema: %.200s", err))
	case !changed:
		return e.payload.Bytes, false, nil
	}
	return payload, true, nil
}

// enterPayload returns the payload of Connect's envelope. A mapping's sources may begin with "payload." or not.
func (d *Decoder) enterPayload(raw *Raw, record *opened, env *envelope) (payload []byte, fault *Fault) {
	if d.holdsEvent(raw) {
		if step := findPath(record.paths, []byte(payloadName)); step != nil {
			record.paths = step.next
		}
	}
	payload, record.isTyped, fault = env.typedPayload()
	return payload, fault
}

// adviceOnNumber is empty unless a value that is no number looks like Connect's Decimal.
func adviceOnNumber(v Value) string {
	_, err := base64.StdEncoding.AppendDecode(nil, v.Bytes)
	if v.Type != jx.String || err != nil || len(v.Bytes) == 0 || v.Bytes[len(v.Bytes)-1] != '=' {
		return ""
	}
	return "; if it is Kafka Connect's Decimal, set the converter's schemas.enable=true, or decimal.format=NUMERIC"
}

// explainTime says why a value is no time.
func explainTime(v Value, problem error) string {
	const secondsPerDay = 24 * 60 * 60
	days, err := strconv.ParseInt(string(v.Bytes), 10, 32)
	day := time.Unix(days*secondsPerDay, 0).UTC()
	if err != nil || day.Year() < ledger.FirstYear || day.Year() > ledger.LastYear {
		return problem.Error()
	}
	const advice = "looks like a count of days since 1970 (%s), which is read only where a schema says so: " +
		"set the converter's schemas.enable=true, or send the date as text"
	return fmt.Sprintf(advice, day.Format(time.DateOnly))
}
