package window

import (
	"bytes"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// A ConflictFinder forgets the earlier records of an instant once they take this many bytes, or
// once it has met this many fields. It may then miss a conflict, but never invents one.
const (
	maxInstantBytes = 8 << 20
	maxFieldsMet    = 1 << 16
)

// ConflictFinder holds the rule for what people are shown as a conflict. A record conflicts if an
// earlier one of its instant has another value in a field that both have, apart from the station,
// the time and the salt. A field that is null is not had, and objects are compared field by field.
//
// That is narrower than Content.Conflicts, which counts every record that shares its instant with the
// one before, such as a humidity beside a temperature. No checkpoint commits to this rule.
type ConflictFinder struct {
	profile *profile.Profile
	root    *field
	fields  int

	// Records are numbered from 1. Those from first on are of the current instant, and are kept in text.
	instant record.Instant
	first   int
	text    []byte
	ends    []int

	with     int      // the latest record with which the current one conflicts, or 0
	disputed []*field // the fields in which they do
}

// field is a place in the records, with what the records of the current instant had there.
type field struct {
	parent   *field
	key      string // as JSON text
	children map[string]*field
	ignored  bool

	value  []byte // in the latest record that had the field; only the brace of an object
	latest int    // that record
	other  int    // the latest that had another value
}

// NewConflictFinder returns a finder for one payload.
func (r *Rules) NewConflictFinder() *ConflictFinder {
	f := &ConflictFinder{profile: &r.profile, first: 1}
	f.forgetFields()
	return f
}

func (f *ConflictFinder) forgetFields() {
	f.root, f.fields = new(field), 0
	for _, name := range []string{f.profile.StationField, f.profile.TimeField} {
		path, _ := profile.ParsePath(name) // The profile is valid.
		f.ignore(path)
	}
	if f.profile.Salted() {
		f.ignore(profile.Path{profile.SaltMember})
	}
}

func (f *ConflictFinder) ignore(path profile.Path) {
	at := f.root
	for _, key := range path {
		quoted, _ := jsontext.AppendQuote(nil, key)
		at = f.child(at, quoted)
	}
	at.ignored = true
}

func (f *ConflictFinder) child(parent *field, key []byte) *field {
	child := parent.children[string(key)]
	if child == nil {
		if parent.children == nil {
			parent.children = map[string]*field{}
		}
		child = &field{parent: parent, key: string(key)}
		parent.children[child.key] = child
		f.fields++
	}
	return child
}

// Add takes the next of Rules.Lines. If that conflicts, Add returns the latest earlier record with
// which it does, which is valid until the next call.
func (f *ConflictFinder) Add(line Line) (with []byte) {
	if f.fields > maxFieldsMet || len(f.text) > maxInstantBytes {
		f.forgetFields()
		f.forgetRecords()
	} else if line.Time != f.instant {
		f.forgetRecords()
	}
	f.instant, f.with, f.disputed = line.Time, 0, f.disputed[:0]
	f.text = append(f.text, line.Text...)
	f.ends = append(f.ends, len(f.text))
	switch len(f.ends) {
	case 1:
		return nil // A record that stays alone is never scanned.
	case 2:
		f.scanObject(f.root, f.record(f.first), f.first)
	}
	number := f.first + len(f.ends) - 1
	f.scanObject(f.root, f.record(number), number)
	if f.with == 0 {
		return nil
	}
	return f.record(f.with)
}

func (f *ConflictFinder) forgetRecords() {
	f.first, f.text, f.ends = f.first+len(f.ends), f.text[:0], f.ends[:0]
}

func (f *ConflictFinder) record(number int) []byte {
	i, start := number-f.first, 0
	if i > 0 {
		start = f.ends[i-1]
	}
	return f.text[start:f.ends[i]]
}

// Disputed returns the fields in which the two records of the last call of Add disagree.
func (f *ConflictFinder) Disputed() (names []string) {
	for _, at := range f.disputed {
		var path profile.Path
		for ; at.parent != nil; at = at.parent {
			key, _ := jsontext.AppendUnquote(nil, at.key)
			path = append(profile.Path{string(key)}, path...)
		}
		names = append(names, path.String())
	}
	return names
}

// scanObject compares the members of the object with which text begins, and returns what follows
// it. The text is canonical, so it has no spaces, and equal values have equal bytes.
func (f *ConflictFinder) scanObject(parent *field, text []byte, number int) []byte {
	if text[1] == '}' {
		return text[2:]
	}
	for text[0] != '}' {
		key := text[1 : 1+valueBytes(text[1:])]
		at := f.child(parent, key)
		text = text[len(key)+2:]
		if text[0] == '{' && !at.ignored {
			f.compare(at, text[:1], number)
			text = f.scanObject(at, text, number)
			continue
		}
		value := text[:valueBytes(text)]
		if text = text[len(value):]; !at.ignored && string(value) != "null" {
			f.compare(at, value, number)
		}
	}
	return text[1:]
}

func (f *ConflictFinder) compare(at *field, value []byte, number int) {
	if at.latest >= f.first && !bytes.Equal(at.value, value) {
		at.other = at.latest
	}
	at.value, at.latest = value, number
	if at.other < f.first || at.other < f.with {
		return
	}
	if at.other > f.with {
		f.with, f.disputed = at.other, f.disputed[:0]
	}
	f.disputed = append(f.disputed, at)
}

// valueBytes returns the length of the key or value with which text, a part of a canonical object, begins.
func valueBytes(text []byte) int {
	for i, depth := 0, 0; ; i++ {
		switch text[i] {
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return i
			}
		case ',', ':':
			if depth == 0 {
				return i
			}
		}
	}
}

// CountConflicts returns how many records of a payload conflict, as ConflictFinder defines it.
func (r *Rules) CountConflicts(payload io.Reader) (count int64, _ error) {
	finder := r.NewConflictFinder()
	for line, err := range r.Lines(payload) {
		if err != nil {
			return 0, err
		}
		if finder.Add(line) != nil {
			count++
		}
	}
	return count, nil
}
