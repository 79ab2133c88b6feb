package index

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Gap is a length of time. Unlike a time.Duration, it can be longer than 292 years.
type Gap record.Instant

// Between returns the time from earlier to later.
func Between(earlier, later record.Instant) Gap {
	if later.Nsec < earlier.Nsec {
		return Gap{later.Sec - earlier.Sec - 1, later.Nsec - earlier.Nsec + 1e9}
	}
	return Gap{later.Sec - earlier.Sec, later.Nsec - earlier.Nsec}
}

// GapOfMillis returns the gap of so many milliseconds.
func GapOfMillis(millis int64) Gap { return Gap{millis / 1000, int32(millis%1000) * 1e6} }

// Exceeds reports whether g is longer than other.
func (g Gap) Exceeds(other Gap) bool {
	return g.Sec > other.Sec || g.Sec == other.Sec && g.Nsec > other.Nsec
}

// Max returns the longer of two gaps.
func (g Gap) Max(other Gap) Gap {
	if other.Exceeds(g) {
		return other
	}
	return g
}

// Millis returns g in milliseconds, rounded up.
func (g Gap) Millis() int64 { return g.Sec*1000 + (int64(g.Nsec)+999_999)/1e6 }

func (g Gap) seconds() string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%09d", g.Sec, g.Nsec), "0"), ".")
}

// String returns g for people, as in "1 hour 25 minutes".
func (g Gap) String() string {
	var parts []string
	for _, unit := range []struct {
		seconds int64
		name    string
	}{{86400, "day"}, {3600, "hour"}, {60, "minute"}} {
		if n := g.Sec / unit.seconds; n > 0 {
			parts, g.Sec = append(parts, text.Count(n, unit.name)), g.Sec%unit.seconds
		}
	}
	if g == (Gap{Sec: 1}) {
		parts = append(parts, "1 second")
	} else if g != (Gap{}) || parts == nil {
		parts = append(parts, g.seconds()+" seconds")
	}
	return strings.Join(parts, " ")
}

// MarshalText writes g in seconds, as a plain decimal.
func (g Gap) MarshalText() ([]byte, error) { return []byte(g.seconds()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (g *Gap) UnmarshalText(text []byte) error {
	whole, fraction, _ := strings.Cut(string(text), ".")
	seconds, secondsErr := strconv.ParseUint(whole, 10, 40)
	nanos, nanosErr := strconv.ParseUint((fraction + "000000000")[:9], 10, 30)
	if *g = (Gap{int64(seconds), int32(nanos)}); secondsErr != nil || nanosErr != nil || g.seconds() != string(text) {
		return errors.New("a gap is a plain decimal number of seconds")
	}
	return nil
}
