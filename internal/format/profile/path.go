package profile

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Path lists the keys that lead from a record to a field. It never passes through an array.
type Path []string

// ParsePath reads a dotted path, in which `\.` is a dot and `\\` a backslash inside a key.
func ParsePath(field string) (Path, error) {
	if err := checkText(field); err != nil {
		return nil, fault.Usagef("field name: %w", err)
	}
	var path Path
	var key []byte
	for i := 0; i < len(field); i++ {
		switch field[i] {
		case '.':
			path, key = append(path, string(key)), key[:0]
		case '\\':
			if i++; i == len(field) || field[i] != '.' && field[i] != '\\' {
				return nil, fault.Usagef(`field %q: write \. for a dot and \\ for a backslash inside a key`, field)
			}
			fallthrough
		default:
			key = append(key, field[i])
		}
	}
	path = append(path, string(key))
	if slices.Contains(path, "") {
		return nil, fault.Usagef(`field %q has an empty key: separate keys with one dot, and write \. for a dot inside a key`, field)
	}
	if len(path) > record.MaxDepth {
		return nil, fault.Usagef("field %q lies deeper than the %d levels that a record may have", field, record.MaxDepth)
	}
	return path, nil
}

var keyEscaper = strings.NewReplacer(`\`, `\\`, `.`, `\.`)

// String returns the dotted form of p.
func (p Path) String() string {
	keys := make([]string, len(p))
	for i, key := range p {
		keys[i] = keyEscaper.Replace(key)
	}
	return strings.Join(keys, ".")
}

// Contains reports whether q is p or lies inside it.
func (p Path) Contains(q Path) bool { return len(p) <= len(q) && slices.Equal(p, q[:len(p)]) }

// IsDWDTime reports whether key is the time field of the Deutscher Wetterdienst (DWD). It holds
// times such as 2018092400, which must never be read as Unix time.
func IsDWDTime(key string) bool { return strings.EqualFold(key, "MESS_DATUM") }

func checkText(s string) error {
	if len(s) > maxText || !utf8.ValidString(s) {
		return fmt.Errorf("%.40q is not UTF-8 of up to %d bytes", s, maxText)
	}
	return nil
}
