package web

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
)

// params parses the query parameters of a request. It keeps the first error in err.
type params struct {
	url.Values
	err error
}

func (p *params) failf(format string, args ...any) {
	if p.err == nil {
		p.err = fault.Usagef(format, args...)
	}
}

func (p *params) required(name string) string {
	if p.Get(name) == "" {
		p.failf("the parameter %s is required", name)
	}
	return p.Get(name)
}

func (p *params) number(name string, fallback, lowest, highest int64) int64 {
	if p.Get(name) == "" {
		return fallback
	}
	n, err := strconv.ParseInt(p.Get(name), 10, 64)
	if err != nil || n < lowest || n > highest {
		p.failf("%s: give a whole number from %d to %d", name, lowest, highest)
	}
	return n
}

// flag parses a parameter that is true or false, and false if it is absent.
func (p *params) flag(name string) bool {
	value := p.Get(name)
	if value != "true" && value != "false" && value != "" {
		p.failf("%s: give true or false", name)
	}
	return value == "true"
}

// oneOf parses a parameter that is absent, or one of choices.
func oneOf[Choice ~string](p *params, name string, choices ...Choice) Choice {
	value := Choice(p.Get(name))
	if value != "" && !slices.Contains(choices, value) {
		p.failf("%s: choose among %v", name, choices)
	}
	return value
}

// paging parses the parameters offset and limit.
func (p *params) paging() (offset, limit int64) {
	return p.number("offset", 0, 0, maxCount), p.number("limit", defaultLimit, 1, maxLimit)
}

// pageOf returns up to limit items, from offset on.
func pageOf[Item any](items []Item, offset, limit int64) []Item {
	end := int64(len(items))
	return items[min(offset, end):min(offset+limit, end)]
}

// zone parses the parameter timezone, which applies to times without an offset.
func (p *params) zone() *time.Location {
	zone, err := profile.LoadZone(cmp.Or(p.Get("timezone"), "UTC"))
	if err != nil {
		p.failf("timezone: give the name of a zone, such as Europe/Berlin")
		return time.UTC
	}
	return zone
}

// leastMillis keeps a year, a date without hyphens and epoch seconds from passing for milliseconds in 1970.
const leastMillis = 10_000_000_000

// time parses a time as people type it, or epoch milliseconds. It returns nil if the parameter is absent.
func (p *params) time(name string) *time.Time {
	if p.Get(name) == "" {
		return nil
	}
	millis, err := strconv.ParseInt(p.Get(name), 10, 64)
	t := time.UnixMilli(millis).In(p.zone())
	if err != nil {
		t, err = archive.ParseTimeIn(p.Get(name), p.zone())
	} else if millis != 0 && -leastMillis < millis && millis < leastMillis || t.Year() < 0 || t.Year() > 9999 {
		err = errors.New("write a time such as 2024-01-01T06:00Z, a date such as 2024-01-01, or epoch milliseconds such as 1704067200000")
	}
	if err != nil {
		p.failf("%s: %w", name, err)
	}
	return &t
}

// filter parses the parameters station, from and to.
func (p *params) filter() archive.Filter {
	p.required("station")
	return p.filterOfAny()
}

// filterOfAny is filter, except that without a station it selects all.
func (p *params) filterOfAny() archive.Filter {
	f := archive.Filter{Station: p.Get("station"), From: p.time("from"), To: p.time("to")}
	if f.From != nil && f.To != nil && !f.From.Before(*f.To) {
		p.failf("from is not before to, which is exclusive")
	}
	return f
}
