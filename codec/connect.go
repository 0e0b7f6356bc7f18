package codec

import (
	"bytes"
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
	raw.hasSchema = env.schema.Type == jx.Object
	payload, record.isTyped, fault = env.typedPayload()
	return payload, fault
}

const decimalAdvice = "set the converter's schemas.enable=true, or decimal.format=NUMERIC"

// mayBeDecimal reports whether a value is base64, as Connect's Decimal is by default.
func mayBeDecimal(v Value) bool {
	_, err := base64.StdEncoding.AppendDecode(nil, v.Bytes)
	return v.Type == jx.String && !v.Missing() && err == nil
}

// adviceOnNumber is for a value that is no number.
func adviceOnNumber(v Value) string {
	if !mayBeDecimal(v) || !bytes.HasSuffix(v.Bytes, []byte("=")) {
		return ""
	}
	return "; if it is Kafka Connect's Decimal, " + decimalAdvice
}

// refuseBareDecimal is for a change that came without its schema. There "9934" may well be -533.000.
func refuseBareDecimal(f Field, v Value) (Value, *Fault) {
	if f.Declared().IsNumber() && mayBeDecimal(v) {
		return v, invalid(f, v, "may be Kafka Connect's Decimal in base64, which needs its schema: "+decimalAdvice)
	}
	return v, nil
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
