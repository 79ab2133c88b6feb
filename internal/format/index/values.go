package index

import (
	"io"
	"slices"

	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
)

// Value is what one record has in one field.
type Value struct {
	Number aggregate.Number
	// Of these, at most one is set. Neither is if the record has no value that would count.
	Counts, Excluded bool
}

// Reader reads the values of some fields from payloads, as they are after corrections. It is safe for concurrent use.
type Reader struct {
	// Fields are in the order of each record's values.
	Fields []string

	rules    *window.Rules
	values   *aggregate.Values
	excluded *Exclusions
}

// NewReader returns a Reader for fields of records under p. Excluded may be nil.
func NewReader(p profile.Profile, fields []string, excluded *Exclusions) (*Reader, error) {
	p.Aggregate = fields
	rules, err := window.NewRules(p)
	return &Reader{fields, rules, aggregate.NewValues(p.Missing), excluded}, err
}

// Record is one record of a window. Its slices are valid only until the next is read.
type Record struct {
	Time   record.Instant
	Text   []byte
	Values []Value
}

// Read calls visit with each distinct record of the parts of one window of a station, in order.
func (r *Reader) Read(station ID, parts []io.Reader, visit func(*Record)) error {
	current, excluded := Record{Values: make([]Value, len(r.Fields))}, r.excluded.of(station)
	return r.rules.Merge(parts, func(t record.Instant, text []byte, values [][]byte) error {
		current.Time, current.Text = t, text
		exclusions := excluded.matching(t, text)
		for i, value := range values {
			v := &current.Values[i]
			v.Number, v.Counts = r.values.Read(value)
			v.Excluded = v.Counts && exclusions != nil && slices.ContainsFunc(exclusions, func(e Exclusion) bool { return e.Covers(r.Fields[i]) })
			v.Counts = v.Counts && !v.Excluded
		}
		visit(&current)
		return nil
	})
}
