package timeformat

import (
	"bytes"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
)

var shorthands = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M")

func checkPattern(pattern string) error {
	var verbs string
	for rest := shorthands.Replace(pattern); strings.Contains(rest, "%"); rest = rest[1:] {
		_, rest, _ = strings.Cut(rest, "%")
		if rest == "" || !strings.ContainsAny(rest[:1], "YymbBdejHIKMSfpzaA%") {
			return fault.Usagef("--time-format %q: after %% use one of Y y m b B d e j H I K M S f p z Z a A F T R %%", pattern)
		}
		verbs += rest[:1]
	}
	has := func(oneOf string) bool { return strings.ContainsAny(verbs, oneOf) }
	switch {
	case !has("Yy") || !has("j") && (!has("mbB") || !has("de")):
		return fault.Usagef("--time-format %q: the pattern needs a year, a month and a day (%%Y, %%m, %%d)", pattern)
	case has("I") != has("p"):
		return fault.Usagef("--time-format %q: use %%I and %%p together, or %%H for a 24-hour clock", pattern)
	}
	return nil
}

// scanPattern reads all of text by a pattern that has passed checkPattern.
func scanPattern(pattern string, text []byte) (stamp, bool) {
	p := patternScan{rest: text}
	pattern = shorthands.Replace(pattern)
	for i := 0; i < len(pattern) && !p.failed; i++ {
		if pattern[i] == '%' && i+1 < len(pattern) {
			i++
			p.verb(pattern[i])
		} else {
			p.literal(pattern[i])
		}
	}
	if p.ordinal != nil {
		day := time.Date(p.year, time.January, atoi(p.ordinal), 0, 0, 0, 0, time.UTC)
		p.month, p.day, p.failed = int(day.Month()), day.Day(), p.failed || day.Year() != p.year
	}
	ok := !p.failed && len(p.rest) == 0 && (p.halfDay == 0 || p.setHalfDay(p.halfDay))
	return p.stamp, ok
}

type patternScan struct {
	stamp
	rest    []byte
	ordinal []byte // the day of the year
	halfDay byte
	failed  bool
}

func (p *patternScan) verb(verb byte) {
	switch verb {
	case 'Y':
		p.setYear(p.digits(4, 4))
	case 'y':
		p.setYear(p.digits(2, 2))
	case 'm':
		p.month = atoi(p.digits(1, 2))
	case 'b', 'B':
		p.month = monthNamed(p.letters())
	case 'd', 'e':
		p.day = atoi(p.digits(1, 2))
	case 'j':
		p.ordinal = p.digits(1, 3)
	case 'H', 'I':
		p.hour = atoi(p.digits(1, 2))
	case 'K':
		hhmm := atoi(p.digits(1, 4))
		p.hour, p.minute = hhmm/100, hhmm%100
	case 'M':
		p.minute = atoi(p.digits(1, 2))
	case 'S':
		p.second = atoi(p.digits(1, 2))
	case 'f':
		p.fraction = p.digits(1, maxText)
	case 'a', 'A':
		p.letters()
	case 'p':
		if word := string(bytes.ToLower(p.letters())); word == "am" || word == "pm" {
			p.halfDay = word[0]
		} else {
			p.failed = true
		}
	case 'z':
		rest, ok := p.scanOffset(p.rest)
		p.rest, p.failed = rest, !ok
	default:
		p.literal(verb)
	}
}

// literal reads c. A space stands for any run of spaces.
func (p *patternScan) literal(c byte) {
	if p.failed = len(p.rest) == 0 || p.rest[0] != c; p.failed {
		return
	}
	p.rest = p.rest[1:]
	if c == ' ' {
		p.rest = bytes.TrimLeft(p.rest, " ")
	}
}

func (p *patternScan) digits(least, most int) []byte {
	return p.take(min(leadingDigits(p.rest), most), least)
}

func (p *patternScan) letters() []byte {
	n := 0
	for n < len(p.rest) && (p.rest[n]|0x20)-'a' < 26 {
		n++
	}
	return p.take(n, 1)
}

func (p *patternScan) take(n, least int) []byte {
	taken := p.rest[:n]
	p.rest, p.failed = p.rest[n:], n < least
	return taken
}
