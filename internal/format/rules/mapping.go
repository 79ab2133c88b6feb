package rules

import (
	"fmt"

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

func (l *Log) checkMapping(e *format.Entry) {
	m, further := e.Mapping, ""
	l.checkFirstOffset(e, m.FirstOffset)
	if len(m.Aggregate) > 0 {
		further = fmt.Sprintf("; %.80q are aggregated too", m.Aggregate)
	}
	l.add(finding.Mapped, e, "from offset %d on, messages are %s%s", m.FirstOffset, m.Decoding, further)
	l.mappings = append(l.mappings, m)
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
	l.add(finding.Mapped, e, "from offset %d on, schema %.40q is the one of type %.20q with hash %s", s.FirstOffset, s.ID, s.Schema.Type, s.Schema.ShortHash())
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
