package logical

import "time"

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
	return appendTimestamp(dst, seconds, nanos, "Z")
}

// AppendLocalTimestamp appends a wall clock's date and time, counted from 1970, with no zone.
func AppendLocalTimestamp(dst []byte, seconds, nanos int64) []byte {
	return appendTimestamp(dst, seconds, nanos, "")
}

func appendTimestamp(dst []byte, seconds, nanos int64, zone string) []byte {
	if seconds < firstSecond || seconds > lastSecond || !isFraction(nanos) {
		return appendUnreadable(dst, "a time outside the years 1 to 9999")
	}
	dst = appendDay(append(dst, '"'), seconds)
	dst = appendClock(append(dst, 'T'), int((seconds-firstSecond)%secondsPerDay), int(nanos))
	return append(append(dst, zone...), '"')
}

// AppendDate appends the date that is so many days after 1970-01-01.
func AppendDate(dst []byte, days int64) []byte {
	if days < firstSecond/secondsPerDay || days > lastSecond/secondsPerDay {
		return appendUnreadable(dst, "a date outside the years 1 to 9999")
	}
	dst = appendDay(append(dst, '"'), days*secondsPerDay)
	return append(dst, '"')
}

// AppendTimeOfDay appends a time since midnight, such as "19:01:12.5".
func AppendTimeOfDay(dst []byte, seconds, nanos int64) []byte {
	if seconds < 0 || seconds >= secondsPerDay || !isFraction(nanos) {
		return appendUnreadable(dst, "a time of day outside 00:00 to 23:59")
	}
	dst = appendClock(append(dst, '"'), int(seconds), int(nanos))
	return append(dst, '"')
}

func isFraction(nanos int64) bool { return nanos >= 0 && nanos < int64(time.Second) }

// appendDay and appendClock stand in for Time.AppendFormat, which is the largest cost of reading an Avro event.
func appendDay(dst []byte, unixSeconds int64) []byte {
	year, month, day := time.Unix(unixSeconds, 0).UTC().Date()
	dst = appendTwoDigits(dst, year/100)
	dst = appendTwoDigits(dst, year%100)
	dst = appendTwoDigits(append(dst, '-'), int(month))
	return appendTwoDigits(append(dst, '-'), day)
}

func appendClock(dst []byte, seconds, nanos int) []byte {
	dst = appendTwoDigits(dst, seconds/3600)
	dst = appendTwoDigits(append(dst, ':'), seconds/60%60)
	dst = appendTwoDigits(append(dst, ':'), seconds%60)
	if nanos > 0 {
		dst = append(dst, '.')
	}
	const tenth = int(time.Second / 10)
	for rest := nanos; rest > 0; rest = rest % tenth * 10 {
		dst = append(dst, byte('0'+rest/tenth))
	}
	return dst
}

func appendTwoDigits(dst []byte, n int) []byte {
	return append(dst, byte('0'+n/10), byte('0'+n%10))
}
