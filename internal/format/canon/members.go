package canon

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"slices"
)

// memberSorter rewrites flat objects with their members in a fixed order and without spaces. A
// stream whose producer writes keys in random order then has only a few shapes.
type memberSorter struct {
	members []member
	out     []byte
}

// member holds the positions of a quoted key and its value.
type member struct {
	rank            uint64 // a hash of the key; any fixed order will do
	key, keyEnd     int32
	value, valueEnd int32
}

// sorted returns raw with its members sorted, which does not change its canonical form or reject
// code. The result is valid until the next call. A large or nested record is returned unchanged.
func (s *memberSorter) sorted(raw []byte) []byte {
	if len(raw) > maxShapeBytes || !s.scan(raw) {
		return raw
	}
	slices.SortFunc(s.members, func(a, b member) int { return cmp.Compare(a.rank, b.rank) })
	s.out = append(s.out[:0], '{')
	for _, m := range s.members {
		s.out = append(append(s.out, raw[m.key:m.keyEnd]...), ':')
		s.out = append(append(s.out, raw[m.value:m.valueEnd]...), ',')
	}
	s.out[len(s.out)-1] = '}'
	return s.out
}

func (s *memberSorter) scan(raw []byte) bool {
	s.members = s.members[:0]
	for at, before := 0, byte('{'); ; before = ',' {
		key := skipPast(raw, at, before)
		if key == 0 || raw[key] != '"' {
			return len(s.members) > 0 && string(bytes.Trim(raw[at:], " \t\r\n")) == "}"
		}
		keyEnd, _ := scanString(raw, key)
		if keyEnd == 0 {
			return false
		}
		value := skipPast(raw, keyEnd, ':')
		if value == 0 {
			return false
		}
		if at, _ = scanScalar(raw, value); at == 0 {
			return false
		}
		s.members = append(s.members, member{maphash.Bytes(rankSeed, raw[key:keyEnd]), int32(key), int32(keyEnd), int32(value), int32(at)})
	}
}

var rankSeed = maphash.MakeSeed()

// skipPast returns the position after mark and the spaces around it. It returns 0 if mark is not
// the next character, or if nothing follows it.
func skipPast(text []byte, at int, mark byte) int {
	for found := false; at < len(text); at++ {
		switch b := text[at]; {
		case b == mark && !found:
			found = true
		case b == ' ':
		case found:
			return at
		default:
			return 0
		}
	}
	return 0
}
