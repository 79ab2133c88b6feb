// Package text formats counts, and escapes untrusted text for terminals.
package text

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// Safe returns s for a terminal: unchanged if it is all printable, and quoted otherwise,
// so that a station name cannot move the cursor or forge a line.
func Safe(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return s
	}
	return strconv.Quote(s)
}

// Count returns "1 window" or "13,200 windows".
func Count[N ~int | ~int64](n N, noun string) string {
	if n != 1 {
		if stem, ok := strings.CutSuffix(noun, "ry"); ok {
			noun = stem + "rie"
		}
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// SafeLines escapes the unprintable characters in s, except for line breaks and tabs.
func SafeLines(s string) string {
	var safe strings.Builder
	for _, r := range s {
		if strconv.IsPrint(r) || r == '\n' || r == '\t' {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}
