package detect

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// SampleSize is the number of records that detection needs.
const SampleSize = 1000

const (
	maxFields     = 4096
	maxValueBytes = record.MaxStationBytes + 1
	maxListed     = 40
)

// Field holds what some records have at one path.
type Field struct {
	Path profile.Path
	Name string // Path in dotted form
	// Values holds the text of the first numbers and nonempty strings, truncated to maxValueBytes.
	Values  [][]byte
	Numbers int // how many of Values are JSON numbers

	index  int
	others int64 // the number of booleans and arrays
	// These say whether it is named like what is not measured, and like what names a series.
	metadata, identifies bool
	tally
	role
}

// Fields lists the fields of some records, in order of first appearance.
type Fields struct {
	list        []*Field
	byName      map[string]*Field
	keep        int // the most Values of a field
	firstColumn string
	watched     []float64 // the markers that are in force or declared

	// scattered is set while the records are not consecutive, so that they say nothing of counters.
	scattered bool

	root   node
	nodes  int
	leaves []leaf // of the last record
}

func newFields(keep int) *Fields { return &Fields{byName: map[string]*Field{}, keep: keep} }

// Survey collects the fields of those records in sample that are JSON objects.
func Survey(sample [][]byte) *Fields {
	fields := newFields(len(sample))
	for _, raw := range sample {
		if jsontext.Value(raw).IsValid() {
			fields.add(raw, 0)
		}
	}
	return fields
}

// add adds the values of a record, and reports whether it is an object.
func (fs *Fields) add(text []byte, line int64) bool {
	if len(text) > record.MaxBytes || !fs.walk(text) {
		return false
	}
	for i := range fs.leaves {
		l := &fs.leaves[i]
		f := l.field
		switch {
		case l.isNumber && slices.Contains(fs.watched, l.number):
			f.addWatched(l.number, line)
		case l.isNumber:
			f.addNumber(l.number, line, !fs.scattered)
		case len(l.text) > 0 && (f.isTime || f.isStation || f.rival != nil):
			f.texts++
		case len(l.text) > 0:
			f.addText(l.text)
		case l.kind != 'n' && l.kind != '"':
			f.others++
		}
		if len(f.Values) < fs.keep && len(l.text) > 0 {
			if f.Values = append(f.Values, bytes.Clone(l.text[:min(len(l.text), maxValueBytes)])); l.kind == '0' {
				f.Numbers++
			}
		}
	}
	return true
}

func (fs *Fields) ensure(path profile.Path) *Field {
	if len(fs.list) == maxFields {
		return nil
	}
	name := path.String()
	field := fs.byName[name]
	if field == nil {
		if _, err := profile.ParsePath(name); err == nil { // Skip fields that a profile cannot name.
			field = &Field{Path: path, Name: name, index: len(fs.list)}
			field.metadata, field.identifies = field.isMetadata(), field.isIdentifier()
			fs.list, fs.byName[name] = append(fs.list, field), field
		}
	}
	return field
}

// Names returns the dotted paths of fields.
func Names(fields []*Field) (names []string) {
	for _, f := range fields {
		names = append(names, f.Name)
	}
	return names
}

func (f *Field) key() string { return f.Path[len(f.Path)-1] }

// present returns how many records have a number or a text in f.
func (f *Field) present() int64 { return f.quantities + f.texts }

var roughNumber = regexp.MustCompile(`^[-+−]?\d+(?:[.,'’ \x{a0}\x{202f}]\d+)*$`)

// roughNumbers counts the Values that may yet become numbers, once decimal marks and units are settled.
func (f *Field) roughNumbers() (n int) {
	for _, value := range f.Values {
		_, isNumber := ParseNumber(value)
		if _, unit := SplitUnit(value); isNumber || unit != nil || roughNumber.Match(value) {
			n++
		}
	}
	return n
}

// distinct returns how many different Values there are.
func (f *Field) distinct() int {
	seen := map[string]bool{}
	for _, value := range f.Values {
		seen[string(value)] = true
	}
	return len(seen)
}

// All returns the fields. The caller must not change the list.
func (fs *Fields) All() []*Field { return fs.list }

func (fs *Fields) where(suits func(*Field) bool) []*Field {
	return slices.DeleteFunc(slices.Clone(fs.list), func(f *Field) bool { return !suits(f) })
}

func escaped(key string) string { return profile.Path{key}.String() }

// Resolve returns the paths of the fields that the values of a flag name. See the function Resolve.
func (fs *Fields) Resolve(names []string) []string { return Resolve(names, fs.Has) }

// Resolve lets a name stand as it does in a file: it escapes a name's dots, and joins what a flag has
// split at a name's commas, if that gives a path for which exists is true. Other names stay.
func Resolve(names []string, exists func(path string) bool) []string {
	const maxCommas = 8
	paths := names[:0:0]
	for i := 0; i < len(names); i++ {
		path := names[i]
		for end := min(len(names), i+1+maxCommas); end > i; end-- {
			name := strings.Join(names[i:end], ",")
			if !exists(name) {
				name = escaped(name)
			}
			if exists(name) {
				path, i = name, end-1
				break
			}
		}
		paths = append(paths, path)
	}
	return paths
}

// Named returns the field with this dotted path, or nil.
func (fs *Fields) Named(name string) *Field { return fs.byName[name] }

// Has reports whether any field has this dotted path, or lies inside it.
func (fs *Fields) Has(name string) bool {
	return slices.ContainsFunc(fs.list, func(f *Field) bool { return f.Name == name || strings.HasPrefix(f.Name, name+".") })
}

// Len returns the number of fields.
func (fs *Fields) Len() int { return len(fs.list) }

// String lists the fields for a message.
func (fs *Fields) String() string {
	var names []string
	for _, f := range fs.list[:min(len(fs.list), maxListed)] {
		names = append(names, fmt.Sprintf("%.80q", f.Name))
	}
	if more := len(fs.list) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// withNames returns the fields that have one of names. It sorts them by depth, and then in the
// order of names. A nested field matches by its own key, or together with its parent's (device.id).
func (fs *Fields) withNames(names []string) []*Field {
	ranks := map[*Field]int{}
	var found []*Field
	for _, f := range fs.list {
		rank := slices.Index(names, fold(strings.Join(f.Path[max(len(f.Path)-2, 0):], " ")))
		if rank < 0 {
			rank = slices.Index(names, fold(f.Path[len(f.Path)-1]))
		}
		if rank >= 0 {
			found, ranks[f] = append(found, f), len(f.Path)*len(names)+rank
		}
	}
	slices.SortStableFunc(found, func(a, b *Field) int { return ranks[a] - ranks[b] })
	return found
}

// Station returns the field with a usual name for a station, or nil.
func (fs *Fields) Station() *Field {
	return first(fs.withNames(stationNames), func(f *Field) bool { return len(f.Values) > 0 })
}

// VagueStation returns a field such as "id" or "location" whose values repeat, or nil.
func (fs *Fields) VagueStation() *Field {
	return first(fs.withNames(vagueStationNames), func(f *Field) bool {
		return f.distinct() == 1 || f.distinct() < len(f.Values)
	})
}

// ValuesBeside returns the fields that may hold the value if quantity names each record's quantity.
func (fs *Fields) ValuesBeside(quantity *Field) []*Field {
	if named := first(fs.withNames(valueNames), func(f *Field) bool { return f != quantity && f.roughNumbers() > 0 }); named != nil {
		return []*Field{named}
	}
	return fs.where(func(f *Field) bool {
		return f != quantity && !f.metadata && !f.isStation && (f.quantities > 0 || f.roughNumbers()*2 > len(f.Values)) && !f.HoldsTimes() && !f.isCounter(fs.firstColumn)
	})
}

// Describes reports whether so many records seem to describe a station, rather than to be its readings.
// timed says that a field is known to hold their time.
func (fs *Fields) Describes(records int, timed bool) bool {
	const most, mostWithDates = 200, 3
	var measures, texts, dates int
	for _, f := range fs.list {
		switch shape := f.shape(); {
		case (shape == timeformat.DateTime || shape == timeformat.Number && f.hasWord(timeWords)) && f.distinct() > 1:
			return false
		case shape == timeformat.Date:
			dates++
		case !f.metadata && f.roughNumbers()*5 >= len(f.Values)*4 && len(f.Values) > 0:
			measures++
		case f.texts > 0:
			texts++
		}
	}
	switch {
	case records > most:
		return false
	case timed || fs.Time() != nil:
		return measures == 0 && records <= mostWithDates
	}
	// A history of instruments has a period, some text and perhaps a height in each row.
	return measures == 0 || records == 1 || dates == 2 && texts >= measures
}

func first(fields []*Field, suits func(*Field) bool) *Field {
	if i := slices.IndexFunc(fields, suits); i >= 0 {
		return fields[i]
	}
	return nil
}
