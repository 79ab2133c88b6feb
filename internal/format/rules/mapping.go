package rules

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/window"
)

// checkFirstOffset refuses an entry that would give another meaning to messages which the log has accounted for.
func (l *Log) checkFirstOffset(e *format.Entry, offset int64) {
	if first := max(l.used, l.settled, l.mappings.Latest().FirstOffset); offset < first {
		l.add(finding.Invalid, e, "it is to hold from offset %d, though the log has come to %d", offset, first)
	}
}

// Allows reports whether the mappings so far leave room for the records of w in its offsets. If not, a checker that
// has skipped entries must give Check the mappings among them before w. They may come after later entries.
func (l *Log) Allows(w *format.Window) bool { return l.mappings.Allow(w) }

// noteMapped reports what an entry says from an offset on. The words give a schema only by its hash.
func (l *Log) noteMapped(e *format.Entry, offset int64, says string) {
	f := finding.Newf(finding.Mapped, l.ID, "from offset %d on, %s; `epochseal cat --mappings` prints the entry", offset, says).At(e)
	f.Alike = l.ID.Topic + " " + fmt.Sprintf("%x", sha256.Sum256([]byte(says)))
	l.Report(f)
}

// checkMapping cannot hold a mapping that comes late, after entries that follow it, against the offsets that are used.
func (l *Log) checkMapping(e *format.Entry, late bool) {
	m, further := e.Mapping, ""
	if !late {
		l.checkFirstOffset(e, m.FirstOffset)
	}
	if len(m.Aggregate) > 0 {
		further = fmt.Sprintf("; %.80q are aggregated too", m.Aggregate)
	}
	l.noteMapped(e, m.FirstOffset, "messages are "+m.String()+further)
	at := len(l.mappings)
	for late && at > 0 && l.mappings[at-1].FirstOffset > m.FirstOffset {
		at--
	}
	l.mappings = slices.Insert(l.mappings, at, m)
}

func (l *Log) checkSchema(e *format.Entry) {
	s := e.Schema
	l.checkFirstOffset(e, s.FirstOffset)
	if l.schemas[s.ID] {
		l.add(finding.Invalid, e, "an earlier entry has given schema %.40q", s.ID)
	}
	if l.schemas == nil {
		l.schemas = map[string]bool{}
	}
	l.schemas[s.ID] = true
	l.noteMapped(e, s.FirstOffset, fmt.Sprintf("schema %.40q is the one of type %.20q with hash %s", s.ID, s.Schema.Type, s.Schema.ShortHash()))
}

// Rules returns the rules for the task's payload, given those of the log's profile, which may be nil. If the checker has
// not seen every entry, a mapping may have added fields. The checkpoint is then held to those that it has.
func (t Task) Rules(of *window.Rules) *window.Rules {
	switch {
	case of == nil || t.Window == nil:
		return of
	case t.mapping != nil:
		return of.With(t.mapping.Aggregate)
	}
	return of.With(t.Window.Fields())
}
