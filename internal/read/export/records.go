package export

import (
	"context"
	"regexp"
	"time"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/read/query"
)

// The names of the members and columns that an export adds to records.
const (
	excludedName    = "_excluded"
	correctionsName = "_corrections"
	otherName       = "_other"
	nanosecondName  = "_nanosecond"
)

// DuckDB, like most SQL engines, takes names that differ only in case for one.
var likeAddedName = regexp.MustCompile(`(?i)^_+(excluded|corrections|other|nanosecond)$`)

// exportedName returns the name under which a record's own field is written. It keeps a sensor from
// sending what would pass for a correction, or hide one.
func exportedName(field string) string {
	if likeAddedName.MatchString(field) {
		return "_" + field
	}
	return field
}

// sealedRecord is one record of an export. Its text is valid only until the next is read.
type sealedRecord struct {
	station     string
	time        record.Instant
	text        []byte
	corrections []correction
}

// correction is an entry of the register that is in force, and excludes a record or one of its fields.
type correction struct {
	Entry int64     `json:"entry"`
	Time  time.Time `json:"time"`
	// Field is nil if the whole record is excluded.
	Field  *string `json:"field"`
	Reason string  `json:"reason"`
	By     string  `json:"by"`
}

// eachRecord calls visit with each distinct record of the windows' latest revisions, in order of station and time.
func (c contents) eachRecord(ctx context.Context, visit func(*sealedRecord) error) (Written, error) {
	written := Written{Removed: c.removed}
	rules, err := window.NewRules(c.profile)
	if err != nil {
		return written, err
	}
	var current sealedRecord
	for w, err := range query.Payloads(ctx, c.Catalog.Archive, c.found.Groups(ctx, false)) {
		if err != nil {
			return written, err
		}
		written.Windows += len(w.Parts)
		touched := c.view.TouchesWindow(w.Key)
		err = rules.Merge(w.Parts, func(t record.Instant, text []byte, _ [][]byte) error {
			current = sealedRecord{station: w.Station, time: t, text: text}
			if touched {
				current.corrections = c.corrections(&current)
			}
			written.Records++
			if len(current.corrections) > 0 {
				written.Excluded++
			}
			return visit(&current)
		})
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c contents) corrections(r *sealedRecord) (all []correction) {
	for _, s := range c.view.Naming(r.station, r.time, r.text) {
		decided := s.Entry.Correction
		one := correction{Entry: s.Index(), Time: s.Entry.Time, Reason: decided.Reason, By: decided.By}
		if decided.Field != "" {
			one.Field = &decided.Field
		}
		all = append(all, one)
	}
	return all
}
