package format

import (
	"bytes"
	"math"
	"time"

	"github.com/epochseal/epochseal/internal/format/record"
)

// scanWindow reads the usual checkpoint in one pass, some twenty times faster than
// parseEntry. It declines whatever is unusual, such as escapes or text beyond ASCII.
func scanWindow(raw []byte) (Entry, bool) {
	s := scanner{rest: raw}
	if !s.skip(`{"aggregates":`) {
		return Entry{}, false
	}
	w, payload := new(Window), Payload{}
	w.Aggregates = s.aggregates()
	w.Conflicts = s.number(`,"conflicts":`)
	s.hash(`,"kind":"window","merkleRoot":`, &w.Root)
	w.OffsetEnd = s.number(`,"offsetEnd":`)
	w.OffsetStart = s.number(`,"offsetStart":`)
	partition := s.number(`,"partition":`)
	payload.Bytes = s.number(`,"payloadBytes":`)
	s.hash(`,"payloadSha256":`, &payload.SHA256)
	w.Records = s.number(`,"recordCount":`)
	w.Revision = s.number(`,"revision":`)
	w.Station = string(s.text(`,"station":`))
	w.Topic = string(s.text(`,"topic":`))
	w.End = s.time(`,"windowEnd":`)
	w.Start = s.time(`,"windowStart":`)
	w.Partition = int32(partition)
	if s.declined || string(s.rest) != "}" || partition > math.MaxInt32 {
		return Entry{}, false
	}
	return Entry{Raw: raw, Kind: KindWindow, Payload: payload, Window: w}, true
}

// scanner reads values that each follow an expected prefix. Once it has declined, what it
// returns is meaningless.
type scanner struct {
	rest     []byte
	declined bool
}

func (s *scanner) skip(prefix string) bool {
	if len(s.rest) < len(prefix) || string(s.rest[:len(prefix)]) != prefix {
		return false
	}
	s.rest = s.rest[len(prefix):]
	return true
}

func (s *scanner) require(ok bool) { s.declined = s.declined || !ok }

func (s *scanner) number(prefix string) (n int64) {
	s.require(s.skip(prefix))
	digits := 0
	for ; digits < len(s.rest) && s.rest[digits]-'0' <= 9; digits++ {
		n = n*10 + int64(s.rest[digits]-'0')
	}
	s.require(digits == 1 || digits > 1 && digits <= 15 && s.rest[0] != '0')
	s.rest = s.rest[digits:]
	return n
}

func (s *scanner) quoted(prefix string) []byte {
	s.require(s.skip(prefix) && s.skip(`"`))
	end := bytes.IndexByte(s.rest, '"')
	if end < 0 {
		s.declined = true
		return nil
	}
	text := s.rest[:end]
	s.rest = s.rest[end+1:]
	return text
}

// text is quoted for a short string of printable ASCII without escapes.
func (s *scanner) text(prefix string) []byte {
	s.require(s.skip(prefix) && s.skip(`"`))
	for i, c := range s.rest {
		if c == '"' {
			text := s.rest[:i]
			s.rest = s.rest[i+1:]
			return text
		}
		if c < ' ' || c > '~' || c == '\\' {
			break
		}
	}
	s.declined = true
	return nil
}

func (s *scanner) hash(prefix string, into *Hash) { s.require(decodeHash(into, s.quoted(prefix))) }

func (s *scanner) time(prefix string) record.Millis {
	text := s.quoted(prefix)
	var t time.Time
	s.require(len(text) == len("2006-01-02T15:04:05Z") && text[13] == ':' && t.UnmarshalText(text) == nil)
	return record.MillisOf(t)
}

func (s *scanner) aggregates() []byte {
	start := s.rest
	s.require(s.skip("{"))
	var previous []byte
	for separator := ""; !s.declined && !s.skip("}"); separator = "," {
		field := s.text(separator)
		s.require(bytes.Compare(previous, field) < 0)
		previous = field
		if s.number(`:{"count":`) > 0 {
			for _, name := range [...]string{`,"max":`, `,"mean":`, `,"min":`, `,"sum":`} {
				s.require(len(s.text(name)) > 0)
			}
		}
		s.require(s.skip("}"))
	}
	return start[:len(start)-len(s.rest)]
}
