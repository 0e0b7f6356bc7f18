package files

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

var namesOfZoneColumns = []string{"timezone", "tz", "zeitzone", "timezonename", "timezoneid", "utcoffset"}

func isZoneColumn(name string) bool { return slices.Contains(namesOfZoneColumns, fold(name)) }

// A zoneColumn gives the zone of each row's time. A date and a time from two columns are in that zone. A time from
// one column may as well be in UTC, beside the zone of a customer, so there the user has to say.
type zoneColumn struct {
	spelling Spelling
	name     string
	column   int
	// timeSource is what the mapping reads the time from.
	timeSource string
	isJoined   bool
}

// findZoneColumn returns nil if there is none that matters.
func (r *Reader) findZoneColumn(h *Header) *zoneColumn {
	column, times := slices.IndexFunc(h.names, isZoneColumn), h.Columns(codec.EventTime)
	if column < 0 || len(times) == 0 || len(times) == 1 && r.spelling.zone != nil || slices.Contains(times, column) {
		return nil
	}
	return &zoneColumn{
		spelling: r.spelling, name: cleanCell(h.names[column]), column: column,
		timeSource: r.decoder.Source(codec.EventTime), isJoined: len(times) > 1,
	}
}

// apply puts the row's time in its zone.
func (z *zoneColumn) apply(raw *codec.Raw, cells []string) *codec.Fault {
	zone := cellAt(cells, z.column)
	if isBlank(zone) {
		return nil
	}
	return raw.Rewrite(func(f codec.Field, v codec.Value) (codec.Value, *codec.Fault) {
		if f != codec.EventTime {
			return v, nil
		}
		local, fault := z.spelling.normalize(f, v)
		if fault != nil || !isLocalClockTime(local.Bytes) {
			return local, fault
		}
		return z.place(local, zone)
	})
}

func (z *zoneColumn) place(local codec.Value, zone string) (codec.Value, *codec.Fault) {
	byColumn, doubt := z.spelling.inZone(string(local.Bytes), zone)
	byFlag, _ := codec.ParseTime(local.Bytes, cmp.Or(z.spelling.zone, time.UTC))
	hasFlag := z.spelling.zone != nil
	var problem string
	switch {
	case byColumn == byFlag.Format(time.RFC3339Nano) || hasFlag && doubt != "":
		return local, nil
	case doubt != "":
		problem = "say which zone that is with --timezone"
	case hasFlag:
		problem = "that is not the zone of --timezone, so leave the flag out or rename the column"
	case z.isJoined:
		return codec.Text(byColumn), nil
	default:
		problem = "read the time in that zone with " + FieldFlag(ledger.FieldEventTime, z.timeSource+"+"+z.name) +
			", or in another with --timezone"
	}
	const detail = "eventTime %q has no zone, and the column %q says %.40q: %s"
	return local, ledger.Faultf(ledger.Invalid, detail, local.Bytes, z.name, zone, problem)
}

// isLocalClockTime reports whether a time has a time of day, and leaves its zone open.
func isLocalClockTime(text []byte) bool {
	inUTC, err := codec.ParseTime(text, time.UTC)
	elsewhere, _ := codec.ParseTime(text, time.FixedZone("", 1))
	return err == nil && !inUTC.Equal(elsewhere) && bytes.IndexByte(text, ':') >= 0
}
