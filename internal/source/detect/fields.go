package detect

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// SampleSize is the number of records that detection needs.
const SampleSize = 1000

const (
	maxFields     = 4096
	maxValueBytes = record.MaxStationBytes + 1
	maxListed     = 40
)

// Field holds the values that a sample has at one path.
type Field struct {
	Path profile.Path
	Name string // Path in dotted form
	// Values holds the text of each number and each nonempty string, truncated to maxValueBytes.
	Values  [][]byte
	Numbers int // how many of Values are JSON numbers
	others  int // the number of booleans and arrays
}

// Fields lists the fields of a sample, in order of first appearance.
type Fields struct {
	list   []*Field
	byName map[string]*Field
}

// Survey collects the fields of those records in sample that are JSON objects.
func Survey(sample [][]byte) *Fields {
	fields := &Fields{byName: map[string]*Field{}}
	var decoder jsontext.Decoder
	for _, raw := range sample {
		if len(raw) > record.MaxBytes || !jsontext.Value(raw).IsValid() {
			continue
		}
		decoder.Reset(bytes.NewBuffer(raw))
		if decoder.PeekKind() == '{' {
			fields.addObject(&decoder, nil)
		}
	}
	return fields
}

// addObject reads an object that is known to be valid, so the decoder cannot fail.
func (fs *Fields) addObject(decoder *jsontext.Decoder, parent profile.Path) {
	_, _ = decoder.ReadToken()
	for decoder.PeekKind() == '"' {
		key, _ := decoder.ReadToken()
		path := append(slices.Clip(parent), key.String())
		if decoder.PeekKind() == '{' && len(path) < record.MaxDepth {
			fs.addObject(decoder, path)
			continue
		}
		value, _ := decoder.ReadValue()
		if field := fs.ensure(path); field != nil {
			field.add(value)
		}
	}
	_, _ = decoder.ReadToken()
}

func (fs *Fields) ensure(path profile.Path) *Field {
	name := path.String()
	field := fs.byName[name]
	if field == nil && len(fs.list) < maxFields {
		if _, err := profile.ParsePath(name); err == nil { // Skip fields that a profile cannot name.
			field = &Field{Path: path, Name: name}
			fs.list, fs.byName[name] = append(fs.list, field), field
		}
	}
	return field
}

func (f *Field) add(value jsontext.Value) {
	switch value.Kind() {
	case 'n':
		return
	case '0':
		f.Numbers++
	case '"':
		value, _ = jsontext.AppendUnquote(nil, value)
	default:
		f.others++
		return
	}
	if len(value) > 0 {
		f.Values = append(f.Values, bytes.Clone(value[:min(len(value), maxValueBytes)]))
	}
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
		distinct := map[string]bool{}
		for _, value := range f.Values {
			distinct[string(value)] = true
		}
		return len(distinct) == 1 || len(distinct) < len(f.Values)
	})
}

func first(fields []*Field, suits func(*Field) bool) *Field {
	if i := slices.IndexFunc(fields, suits); i >= 0 {
		return fields[i]
	}
	return nil
}
