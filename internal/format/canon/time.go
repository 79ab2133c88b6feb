package canon

import (
	"time"

	"github.com/epochseal/epochseal/internal/format/record"
)

const (
	secondsPerDay     = 24 * 60 * 60
	firstSecond       = -62135596800 // 0001-01-01T00:00:00Z
	endSecond         = 253370764800 // 9999-01-01T00:00:00Z
	maxFractionDigits = 9
)

// AppendTime appends t in canonical form, without quotes.
func AppendTime(dst []byte, t record.Instant) []byte {
	if t.Sec < firstSecond || t.Sec >= endSecond {
		return t.Time().AppendFormat(dst, time.RFC3339Nano)
	}
	year, month, day := t.Time().Date()
	second := uint(uint64(t.Sec-firstSecond) % secondsPerDay)
	dst = append(dst, "0000-00-00T00:00:00"...)
	text := dst[len(dst)-19:][:19]
	putTwoDigits(text[0:], uint(year)/100)
	putTwoDigits(text[2:], uint(year)%100)
	putTwoDigits(text[5:], uint(month))
	putTwoDigits(text[8:], uint(day))
	putTwoDigits(text[11:], second/3600)
	putTwoDigits(text[14:], second/60%60)
	putTwoDigits(text[17:], second%60)
	if t.Nsec != 0 {
		dst = append(dst, '.')
	}
	for rest := uint64(t.Nsec); rest != 0; rest = rest * 10 % 1e9 {
		dst = append(dst, '0'+byte(rest/1e8))
	}
	return append(dst, 'Z')
}

func putTwoDigits(text []byte, n uint) { text[1], text[0] = '0'+byte(n%10), '0'+byte(n/10) }

// ParseTime parses an RFC 3339 time. It also accepts a space between date and time, lower-case
// letters, a missing second, and offsets such as +01 and +0100. A time without an offset is read in
// zone. Use ParseEpoch for numbers.
func ParseTime(text []byte, zone *time.Location) (record.Instant, record.Reason) {
	if len(text) < len("2006-01-02T15:04") || text[13] != ':' || text[10]|0x20 != 't' && text[10] != ' ' {
		return record.Instant{}, record.BadTime
	}
	midnight, isDate := parseDate(text)
	hour, minute := twoDigits(text[11:]), twoDigits(text[14:])
	second, fraction, rest := cutSeconds(text[16:])
	offset, isOffset := parseOffset(rest)
	switch {
	case !isDate || hour > 23 || minute > 59 || second > 60 || !isOffset && len(rest) > 0:
		return record.Instant{}, record.BadTime
	case second == 60:
		return record.Instant{}, record.LeapSecond
	case len(fraction) > maxFractionDigits:
		return record.Instant{}, record.FractionDigits
	}
	t := record.Instant{Sec: midnight + int64(hour*3600+minute*60+second-offset), Nsec: nanoseconds(fraction)}
	if !isOffset {
		return localTime(t.Time(), zone)
	}
	return checkYear(t)
}

// notDigits is what twoDigits returns on failure. It is out of range for every field of a time.
const notDigits = 10000

func twoDigits(text []byte) int {
	if len(text) < 2 || !isDigit(text[0]) || !isDigit(text[1]) {
		return notDigits
	}
	return int(text[0]-'0')*10 + int(text[1]-'0')
}

// parseDate reads the first ten bytes of text, and returns the second at which that day begins in UTC.
func parseDate(text []byte) (midnight int64, ok bool) {
	year, month, day := twoDigits(text)*100+twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:])
	if text[4] != '-' || text[7] != '-' || year > 9999 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	days := dayNumber(uint(year), uint(month)) + day - 1
	return int64(days) * secondsPerDay, day <= 28 || days < dayNumber(uint(year), uint(month)+1)
}

// dayNumber returns the days from the Unix epoch to the first of a month, which may be 13.
func dayNumber(year, month uint) int {
	// Count years from March, so that leap days come last, and from -400, so that they are
	// positive.
	const epoch = 719468 + 146097
	year += 400
	if month < 3 {
		year, month = year-1, month+12
	}
	return int(year*365+year/4-year/100+year/400+(153*(month-3)+2)/5) - epoch
}

// cutSeconds reads the optional ":05" and ".999".
func cutSeconds(text []byte) (second int, fraction, rest []byte) {
	if len(text) < 3 || text[0] != ':' {
		return 0, nil, text
	}
	second, rest = twoDigits(text[1:]), text[3:]
	if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) {
		fraction, rest = cutDigits(rest[1:])
	}
	return second, fraction, rest
}

var powersOfTen = [...]int32{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

func nanoseconds(fraction []byte) int32 {
	var n int32
	for _, digit := range fraction {
		n = n*10 + int32(digit-'0')
	}
	return n * powersOfTen[maxFractionDigits-len(fraction)]
}

// parseOffset reads Z, +01, +0100 or +01:00 as seconds east of UTC.
func parseOffset(text []byte) (seconds int, ok bool) {
	var minutes int
	switch {
	case len(text) == 1:
		return 0, text[0]|0x20 == 'z'
	case len(text) == 5, len(text) == 6 && text[3] == ':':
		minutes = twoDigits(text[len(text)-2:])
	case len(text) != 3:
		return 0, false
	}
	hours := twoDigits(text[1:])
	seconds = hours*3600 + minutes*60
	if text[0] == '-' {
		seconds = -seconds
	}
	return seconds, (text[0] == '+' || text[0] == '-') && hours <= 23 && minutes <= 59
}

// localTime returns the instant at which clocks in zone show the date and time of wall, which is
// given in UTC. It rejects a time that a clock change skips or repeats.
func localTime(wall time.Time, zone *time.Location) (record.Instant, record.Reason) {
	t := record.InstantOf(wall)
	if zone == time.UTC {
		return checkYear(t)
	}
	// Every offset is less than a day, so the right one applies at some time within a day of wall.
	shown, matches, tried := t.Sec, 0, int64(secondsPerDay)
	for _, probe := range [...]int64{shown - secondsPerDay, shown, shown + secondsPerDay} {
		offset := offsetAt(probe, zone)
		if offset != tried && offsetAt(shown-offset, zone) == offset && (matches == 0 || t.Sec != shown-offset) {
			t.Sec = shown - offset
			matches++
		}
		tried = offset
	}
	switch matches {
	case 0:
		return record.Instant{}, record.SkippedTime
	case 1:
		return checkYear(t)
	}
	return record.Instant{}, record.RepeatedTime
}

func offsetAt(second int64, zone *time.Location) int64 {
	_, offset := time.Unix(second, 0).In(zone).Zone()
	return int64(offset)
}

func checkYear(t record.Instant) (record.Instant, record.Reason) {
	if t.Sec < firstSecond || t.Sec >= endSecond {
		return record.Instant{}, record.YearRange
	}
	return t, ""
}
