package logical

import (
	"bytes"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60
	// The Unix times of the years 1 to 9999, which are those that RFC 3339 can write.
	firstSecond = -62135596800
	lastSecond  = 253402300799
)

// Split turns a count of a unit, which is a second or less, into seconds and nanoseconds.
// The nanoseconds are never negative.
func Split(count int64, unit time.Duration) (seconds, nanos int64) {
	perSecond := int64(time.Second / unit)
	seconds = count / perSecond
	rest := count % perSecond
	if rest < 0 {
		seconds--
		rest += perSecond
	}
	return seconds, rest * int64(unit)
}

// AppendInstant appends a Unix time as RFC 3339 in UTC.
func AppendInstant(dst []byte, seconds, nanos int64) []byte {
	if !isWritable(seconds, nanos) {
		return appendUnreadable(dst, "a time outside the years 1 to 9999")
	}
	return append(appendDateTime(dst, seconds, nanos), `Z"`...)
}

// AppendLocalTimestamp appends a wall clock's date and time, counted from 1970, with no zone.
func AppendLocalTimestamp(dst []byte, seconds, nanos int64) []byte {
	if !isWritable(seconds, nanos) {
		return appendUnreadable(dst, "a time outside the years 1 to 9999")
	}
	return append(appendDateTime(dst, seconds, nanos), '"')
}

// AppendDate appends the date that is so many days after 1970-01-01.
func AppendDate(dst []byte, days int64) []byte {
	if days < firstSecond/secondsPerDay || days > lastSecond/secondsPerDay {
		return appendUnreadable(dst, "a date outside the years 1 to 9999")
	}
	dst = time.Unix(days*secondsPerDay, 0).UTC().AppendFormat(append(dst, '"'), time.DateOnly)
	return append(dst, '"')
}

// AppendTimeOfDay appends a time since midnight, such as "19:01:12.5".
func AppendTimeOfDay(dst []byte, seconds, nanos int64) []byte {
	if seconds < 0 || seconds >= secondsPerDay || !isWritable(seconds, nanos) {
		return appendUnreadable(dst, "a time of day outside 00:00 to 23:59")
	}
	dst = time.Unix(seconds, nanos).UTC().AppendFormat(append(dst, '"'), "15:04:05.999999999")
	return append(dst, '"')
}

func isWritable(seconds, nanos int64) bool {
	return seconds >= firstSecond && seconds <= lastSecond && nanos >= 0 && nanos < int64(time.Second)
}

// appendDateTime appends an opening quote, a date and a time. The standard library has a fast
// path for RFC 3339 alone, so this writes the zone and takes it off again.
func appendDateTime(dst []byte, seconds, nanos int64) []byte {
	dst = time.Unix(seconds, nanos).UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano)
	return bytes.TrimSuffix(dst, []byte("Z"))
}
