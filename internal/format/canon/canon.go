// Package canon turns source records into canonical records, and recognizes canonical ones.
// docs/format.md defines the form, and the order in which reject codes apply.
//
// The general path is the reference implementation: it parses a record into a tree, edits the tree
// and writes it out. Only the general path rejects records. Each record that it accepts leaves a
// template for that record's shape (see shape.go). The fast paths use the templates to handle
// further records in one pass, and fall back to the general path for anything unusual.
package canon

import (
	"time"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Fields holds the station and time of a record, which determine its window.
type Fields struct {
	Station []byte // valid until the next record is read, or the input is modified
	Time    record.Instant
}

// Canonicalizer applies one profile to records. It is not safe for concurrent use.
type Canonicalizer struct {
	rules
	fields  Fields // of the last record; kept here because returning them from each call is 10% slower
	tree    tree
	shapes  shapes
	sorter  memberSorter
	sources sources // the envelope settings for which shapes is valid

	salter *salter // nil unless records are salted

	// written is the template with which the fast path wrote the last record, and nil if it did not, or a salt was added.
	written *template

	station, stamp, unescaped []byte // scratch
}

// rules is the parsed form of a profile.
type rules struct {
	stationPath, timePath profile.Path
	drop, aggregate       []profile.Path
	zone                  *time.Location
	unit                  string
}

// envelope holds a Kafka message's key and timestamp, which may replace a record's station and
// time.
type envelope struct {
	sources
	key       []byte
	timestamp record.Millis
}

type sources struct{ useKey, useTimestamp bool }

// New returns a Canonicalizer for p, and for the secret that p names, if it names one.
func New(p profile.Profile, secret *Secret) (*Canonicalizer, error) {
	c, err := newUnsalted(p)
	if err != nil {
		return nil, err
	}
	if c.salter, err = newSalter(&p, secret); err != nil {
		return nil, err
	}
	return c, nil
}

func newUnsalted(p profile.Profile) (*Canonicalizer, error) {
	if err := p.ValidateSettings(); err != nil {
		return nil, err
	}
	zone, err := profile.LoadZone(p.Timezone)
	if err != nil {
		return nil, err
	}
	own := parsePaths(p.StationField, p.TimeField)
	if profile.IsDWDTime(own[1][len(own[1])-1]) {
		p.EpochUnit = "" // Without a unit, every number is rejected as a bad time.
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
		paths[i], _ = profile.ParsePath(field) // Validate has already checked the field.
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
	if c.shapes.overflowed {
		raw = c.sorter.sorted(raw)
	}
	out, ok := c.appendFast(dst, raw, env)
	if !ok || c.salter != nil {
		c.written = nil
	}
	if !ok {
		var reason record.Reason
		if out, reason = c.appendGeneral(dst, raw, env); reason != "" {
			return dst, reason
		}
		c.learn(raw, env)
	}
	if c.salter != nil {
		if out = c.salter.add(out, len(dst)); len(out)-len(dst) > record.MaxBytes {
			return dst, record.TooLarge
		}
	}
	return out, ""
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

// resolveStation returns the station of the parsed record. With env.useKey, it first writes the key
// into the station field.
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
