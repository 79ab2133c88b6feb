package excluding

import (
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/profile"
)

// shape says what a record has in each of its fields, apart from its station and time.
type shape map[string]content

type content byte

const (
	absent content = iota
	null
	// other is text, an array, or a marker of a missing value.
	other
	// number is a value that counts.
	number
)

// shapes lets the records of one shape share it.
type shapes struct {
	profile profile.Profile
	values  *aggregate.Values
	known   map[string]shape
	// bytes estimates the memory that known takes.
	bytes int64
}

func newShapes(p profile.Profile) *shapes {
	return &shapes{profile: p, values: aggregate.NewValues(p.Missing), known: map[string]shape{}}
}

// of returns the shape of a canonical record.
func (s *shapes) of(text []byte) (shape, error) {
	found := shape{}
	if err := s.collect(found, nil, text); err != nil {
		return nil, err
	}
	delete(found, s.profile.StationField)
	delete(found, s.profile.TimeField)
	var key []byte
	for _, field := range slices.Sorted(maps.Keys(found)) {
		key = append(strconv.AppendQuote(key, field), byte(found[field]))
	}
	if known, ok := s.known[string(key)]; ok {
		return known, nil
	}
	const bytesPerField = 64
	s.known[string(key)] = found
	s.bytes += int64(2*len(key) + bytesPerField*len(found))
	return found, nil
}

func (s *shapes) collect(into shape, path profile.Path, value jsontext.Value) error {
	if value.Kind() != '{' {
		into[path.String()] = s.contentOf(value)
		return nil
	}
	var members map[string]jsontext.Value
	if err := json.Unmarshal(value, &members); err != nil {
		return err
	}
	for key, member := range members {
		if err := s.collect(into, append(path, key), member); err != nil {
			return err
		}
	}
	return nil
}

func (s *shapes) contentOf(value jsontext.Value) content {
	if value.Kind() == 'n' {
		return null
	}
	if _, counts := s.values.Read(value); counts {
		return number
	}
	return other
}

// replaced returns the fields of an older record that a newer one of its station and instant takes the place of,
// or whole if that is all of it. A null withdraws a value, except between records of different metrics.
func (s *shapes) replaced(older, newer shape) (fields []string, whole bool) {
	least := null
	if s.onlyIn(older, newer) && s.onlyIn(newer, older) {
		least = other
	}
	whole = true
	for field, had := range older {
		if newer[field] < least {
			whole = false
		} else if had == number && canBeNamed(field) {
			fields = append(fields, field)
		}
	}
	return fields, whole
}

// onlyIn reports whether a has aggregated values, and b is empty in all of their fields. That is how the rows of a
// table differ that has a column for each metric, and a row for each reading.
func (s *shapes) onlyIn(a, b shape) (found bool) {
	for _, field := range s.profile.Aggregate {
		if a[field] == number && b[field] > null {
			return false
		}
		found = found || a[field] == number
	}
	return found
}

// canBeNamed is false for a field with an empty or overlong key, which nothing can aggregate or index either.
func canBeNamed(field string) bool {
	_, err := profile.ParsePath(field)
	return err == nil
}
