package archive

import (
	"errors"
	"fmt"
	"sort"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/format/canon"
)

// ParseTime reads a bound of a filter as people type it: a date or a time, in UTC unless it has an offset.
func ParseTime(text string) (time.Time, error) {
	t, err := ParseTimeIn(text, time.UTC)
	return t.UTC(), err
}

// ParseTimeIn is ParseTime for another zone. A date stands for the start of that day. The result keeps the offset
// that was typed, or else has the zone.
func ParseTimeIn(text string, zone *time.Location) (time.Time, error) {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, clock := range []string{"T15:04:05", "T15:04", "T15", ""} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07", ""} {
			t, err := time.ParseInLocation(time.DateOnly+clock+offset, text, time.UTC)
			switch {
			case err != nil:
			case offset != "" || zone == time.UTC:
				return t, nil
			case clock == "":
				return StartOfDay(t.Year(), t.Month(), t.Day(), zone), nil
			default:
				local, reason := canon.ParseTime([]byte(t.Format("2006-01-02T15:04:05.999999999")), zone)
				if reason != "" {
					return t, fmt.Errorf("clocks in %s show that time twice or never; write it with its offset, as in 2024-10-27T02:30+01:00", zone)
				}
				return local.Time().In(zone), nil
			}
		}
	}
	return time.Time{}, errors.New("write a time such as 2024-01-01T06:00Z, or a date such as 2024-01-01")
}

// StartOfDay returns the first instant at which clocks in zone show a date, or a later one. In some zones, midnight
// comes twice or never when the clocks change. Like time.Date, it takes values outside their usual ranges.
func StartOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	const reach = 26 * 3600 // No zone is as many seconds from UTC.
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()
	at := func(seconds int) time.Time { return time.Unix(midnight-reach+int64(seconds), 0).In(zone) }
	return at(sort.Search(2*reach, func(seconds int) bool {
		_, offset := at(seconds).Zone()
		return seconds+offset >= reach
	}))
}
