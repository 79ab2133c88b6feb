package timeformat

import (
	"regexp"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/record"
)

var zoneLabel = regexp.MustCompile(`:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?(?: ?(?:GMT|UTC)?[+-]\d\d:?\d\d)?( ?\(?([A-Z]{3,5})\)?)(?:$|[^A-Za-z])`)

// CutLabel takes a zone's abbreviation, such as CEST, out of a time. label is nil if there is none.
func CutLabel(text []byte) (rest, label []byte) {
	if len(text) > maxText {
		return text, nil
	}
	m := zoneLabel.FindSubmatchIndex(text)
	if m == nil {
		return text, nil
	}
	return slices.Concat(text[:m[2]], text[m[3]:]), text[m[4]:m[5]]
}

// BothInstants returns what the last time may mean, after ParseIn has found that zone repeats it.
func (p *Parser) BothInstants(zone *time.Location) (earlier, later record.Instant) {
	const day = 24 * 60 * 60
	wall, _ := canon.ParseTime(p.scratch, time.UTC)
	_, before := time.Unix(wall.Sec-day, 0).In(zone).Zone()
	_, after := time.Unix(wall.Sec+day, 0).In(zone).Zone()
	earlier, later = wall, wall
	earlier.Sec -= int64(before)
	later.Sec -= int64(after)
	return earlier, later
}
