package canon

import (
	"time"

	"github.com/epochseal/epochseal/internal/format/record"
)

// ParseEpoch parses a number of units (s, ms, us or ns) since the Unix epoch, without rounding. The
// number may have a minus sign, leading zeros, a fraction and an exponent.
func ParseEpoch(number []byte, unit string) (record.Instant, record.Reason) {
	n, ok := splitNumber(number)
	if !ok {
		return record.Instant{}, record.BadTime
	}
	return n.epoch(unit)
}

func (n decimal) epoch(unit string) (record.Instant, record.Reason) {
	switch unit {
	case "s":
	case "ms":
		n.exponent -= 3
	case "us":
		n.exponent -= 6
	case "ns":
		n.exponent -= 9
	default:
		return record.Instant{}, record.BadTime
	}
	const secondDigits = 12 // the number of digits in endSecond
	high, low := n.span()
	switch {
	case high < low:
		return record.Instant{}, ""
	case low < -maxFractionDigits:
		return record.Instant{}, record.FractionDigits
	case high >= secondDigits:
		return record.Instant{}, record.YearRange
	}
	var seconds, nanos int64
	for power := high; power >= 0; power-- {
		seconds = seconds*10 + n.digit(power)
	}
	for power := -1; power >= low; power-- {
		nanos += n.digit(power) * int64(powersOfTen[maxFractionDigits+power])
	}
	if n.negative {
		seconds, nanos = -seconds, -nanos
	}
	return checkYear(record.InstantOf(time.Unix(seconds, nanos)))
}

// noTimestamp is what Kafka reports for a message that has none.
const noTimestamp = -1

func kafkaTime(timestamp record.Millis) (record.Instant, record.Reason) {
	if timestamp == noTimestamp {
		return record.Instant{}, record.NoTime
	}
	return checkYear(record.InstantOf(timestamp.Time()))
}
