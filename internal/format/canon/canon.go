// Package canon turns source records into canonical records, and recognizes canonical ones.
// docs/format.md defines the form, and the order in which reject codes apply.
//
// The general path parses a record into a tree, edits it and writes it out. It alone decides
// rejects. The fast paths learn from it what becomes of records of each shape, then handle
// further ones in one pass, and decline anything unusual.
package canon

import (
	"time"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Fields is what places a record in its window.
type Fields struct {
	Station []byte // valid until the next record is read, and while its bytes are unchanged
	Time    record.Instant
}

// Canonicalizer applies one profile to records. One goroutine uses it.
type Canonicalizer struct {
	rules
	fields  Fields // of the last record; returning them through each call would cost a tenth of the time
	tree    tree
	shapes  shapes
	sorter  memberSorter
	sources sources // under which shapes were learned

	station, stamp, unescaped []byte // scratch
}

// rules is a profile, parsed.
type rules struct {
	stationPath, timePath profile.Path
	drop, aggregate       []profile.Path
	zone                  *time.Location
	unit                  string
}

// envelope holds what a Kafka message puts in place of a record's own station and time.
type envelope struct {
	sources
	key       []byte
	timestamp record.Millis
}

type sources struct{ useKey, useTimestamp bool }

// New returns a Canonicalizer for p.
func New(p profile.Profile) (*Canonicalizer, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	zone, err := profile.LoadZone(p.Timezone)
	if err != nil {
		return nil, err
	}
	own := parsePaths(p.StationField, p.TimeField)
	if profile.IsDWDTime(own[1][len(own[1])-1]) {
		p.EpochUnit = "" // so that every number is a bad time
	}
	return &Canonicalizer{rules: rules{
		stationPath: own[0], timePath: own[1],
		drop: parsePaths(p.Drop...), aggregate: parsePaths(p.Aggregate...),
		zone: zone, unit: p.EpochUnit,
	}}, nil
}

func parsePaths(fields ...string) []profile.Path {
	paths := make([]profile.Path, len(fields))
	for i, field := range fields {
		paths[i], _ = profile.ParsePath(field) // Validate has parsed it before.
	}
	return paths
}

// Append appends the canonical form of raw to dst, with no "\n". If raw is rejected, it
// returns dst as it was and the reason.
func (c *Canonicalizer) Append(dst, raw []byte) (out []byte, f Fields, reason record.Reason) {
	if out, reason = c.appendMessage(dst, raw, &envelope{}); reason != "" {
		return dst, Fields{}, reason
	}
	return out, c.fields, ""
}

func (c *Canonicalizer) appendMessage(dst, raw []byte, env *envelope) ([]byte, record.Reason) {
	if c.sources != env.sources {
		c.sources, c.shapes = env.sources, shapes{}
	}
	if c.shapes.crowded {
		raw = c.sorter.sorted(raw)
	}
	if out, ok := c.appendFast(dst, raw, env); ok {
		return out, ""
	}
	out, reason := c.appendGeneral(dst, raw, env)
	if reason == "" {
		c.learn(raw, env)
	}
	return out, reason
}

func (c *Canonicalizer) appendGeneral(dst, raw []byte, env *envelope) (out []byte, reason record.Reason) {
	if len(raw) > record.MaxBytes {
		return dst, record.TooLarge
	}
	if reason = c.tree.parse(raw); reason != "" {
		return dst, reason
	}
	for _, path := range c.drop {
		c.tree.remove(path)
	}
	if c.fields.Station, reason = c.resolveStation(env); reason != "" {
		return dst, reason
	}
	if c.fields.Time, reason = c.resolveTime(env); reason != "" {
		return dst, reason
	}
	out, ok := c.tree.root.appendTo(dst)
	switch {
	case !ok:
		return dst, record.NumberRange
	case len(out)-len(dst) > record.MaxBytes:
		return dst, record.TooLarge
	}
	return out, ""
}

// resolveStation returns the station of the parsed record, first writing the key into it if need be.
func (c *Canonicalizer) resolveStation(env *envelope) ([]byte, record.Reason) {
	if env.useKey {
		if reason := checkKey(env.key); reason != "" {
			return nil, reason
		}
		if !c.tree.setString(c.stationPath, env.key) {
			return nil, record.BadStation
		}
		return env.key, ""
	}
	switch field := c.tree.find(c.stationPath); {
	case field.blank():
		return nil, record.NoStation
	case field.kind == kindString:
		return field.text, checkStation(field.text)
	case field.kind == kindNumber:
		var ok bool
		if c.station, ok = appendNumber(c.station[:0], field.text); !ok {
			return nil, record.BadStation
		}
		station := unquoted(c.station)
		return station, checkStation(station)
	}
	return nil, record.BadStation
}

func checkKey(key []byte) record.Reason {
	if !utf8.Valid(key) {
		return record.BadStation
	}
	return checkStation(key)
}

func checkStation(station []byte) record.Reason {
	switch {
	case len(station) == 0:
		return record.NoStation
	case len(station) > record.MaxStationBytes:
		return record.BadStation
	}
	return ""
}

// resolveTime returns the time of the parsed record, and writes it back in canonical form.
func (c *Canonicalizer) resolveTime(env *envelope) (instant record.Instant, reason record.Reason) {
	switch field := c.tree.find(c.timePath); {
	case env.useTimestamp:
		instant, reason = kafkaTime(env.timestamp)
	case field.blank():
		reason = record.NoTime
	case field.kind == kindString:
		instant, reason = c.parseTimeString(field.text)
	case field.kind == kindNumber:
		instant, reason = ParseEpoch(field.text, c.unit)
	default:
		reason = record.BadTime
	}
	if reason != "" {
		return instant, reason
	}
	c.stamp = AppendTime(c.stamp[:0], instant)
	if !c.tree.setString(c.timePath, c.stamp) {
		return instant, record.BadTime
	}
	return instant, ""
}

func (r *rules) parseTimeString(text []byte) (record.Instant, record.Reason) {
	instant, reason := ParseTime(text, r.zone)
	if reason == record.BadTime {
		if n, ok := splitNumber(text); ok && !n.hasExponent {
			return n.epoch(r.unit)
		}
	}
	return instant, reason
}

// unquoted strips the quotes, if any, from a value that has no escapes.
func unquoted(value []byte) []byte {
	if value[0] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}
