package lifecycle

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
)

const maxMentions = 20

// chooseErased takes what an erasure removes of a segment.
func (p *Plan) chooseErased(ctx context.Context, l *logPlan, s *format.Segment) (err error) {
	for i := 0; i < len(s.Entries) && err == nil; i++ {
		switch e := &s.Entries[i]; {
		case e.Window != nil && p.Erase.Matches(e.Window):
			l.Windows, err = append(l.Windows, register.ErasedWindowOf(e)), p.take(ctx, e)
		case e.Rejects != nil && e.Payload.Removal == 0:
			err = p.chooseRejects(ctx, l, e)
		case e.Import != nil:
			if l.inErasedImport = p.isOfStation(e.Import); l.inErasedImport {
				l.Imports, err = append(l.Imports, register.ErasedImportOf(e)), p.take(ctx, e)
			} else {
				p.noteMention(l, e)
			}
		case e.Mapping != nil || e.Schema != nil:
			p.noteMention(l, e)
		}
	}
	l.inErasedImport = l.inErasedImport && s.Importing
	return err
}

// wholeStation reports whether the erasure has no period, and so is to leave no trace of the name.
func (p *Plan) wholeStation() bool { return p.Erase.From == nil && p.Erase.To == nil }

// isOfStation reports whether a file got its station from the import, which is then erased with it.
func (p *Plan) isOfStation(file *format.Import) bool {
	var reading struct {
		Station string `json:"station"`
	}
	return p.wholeStation() && json.Unmarshal(file.Reading, &reading) == nil && reading.Station == p.Erase.Station
}

func (p *Plan) noteMention(l *logPlan, e *format.Entry) {
	quoted := format.Canonical(p.Erase.Station)
	inProgram := format.Canonical(string(quoted))
	inProgram = inProgram[1 : len(inProgram)-1]
	if p.wholeStation() && len(p.Mentions) < maxMentions && (bytes.Contains(e.Raw, quoted) || bytes.Contains(e.Raw, inProgram)) {
		p.Mentions = append(p.Mentions, fmt.Sprintf("the %s in entry %d of log %s", e.Kind, e.Index, l.ID()))
	}
}

// chooseRejects takes an entry of rejects, as a whole, if any of them names the station or is from its file.
func (p *Plan) chooseRejects(ctx context.Context, l *logPlan, e *format.Entry) error {
	named := l.inErasedImport
	if !named {
		payload, err := p.payloads.Open(ctx, e.Payload)
		if err == nil {
			defer payload.Close()
			named, err = anyLine(payload, p.isOwnReject)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if named {
		if len(p.RejectPlaces) < maxMentions {
			p.RejectPlaces = append(p.RejectPlaces, fmt.Sprintf("offsets %d to %d of log %s", e.Rejects.OffsetStart, e.Rejects.OffsetEnd, l.ID()))
		}
		return p.takeRejects(ctx, l, e)
	}
	l.keptRejects = true
	return nil
}

// isOwnReject reports whether a reject's original bytes are the station's. If they are a JSON object with a station field, only that counts.
func (p *Plan) isOwnReject(data []byte) bool {
	value := jsontext.Value(bytes.Clone(data))
	for _, key := range p.stationField {
		var members map[string]jsontext.Value
		if json.Unmarshal(value, &members) != nil || members[key] == nil {
			return p.name.inAnySpelling(data)
		}
		value = members[key]
	}
	var station string
	if value.Kind() == '0' && value.Canonicalize() == nil {
		station = string(value)
	} else if json.Unmarshal(value, &station) != nil || station == "" {
		return p.name.inAnySpelling(data)
	}
	p.known = p.known || station == p.Erase.Station && p.wholeStation()
	return station == p.Erase.Station
}

// stationName looks for a station's name in bytes that are not known to be records.
type stationName string

// anyLine reports whether has holds for any line of a payload. Of a reject, it gets the original bytes.
func anyLine(payload io.Reader, has func([]byte) bool) (bool, error) {
	lines := bufio.NewScanner(payload)
	lines.Buffer(nil, format.MaxRejectLineBytes+1)
	for lines.Scan() {
		data := lines.Bytes()
		if reject, err := format.ParseReject(data); err == nil {
			data = reject.Data
		}
		if has(data) {
			return true, nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return true, nil // No writer made this, and it cannot be ruled out.
	}
	return false, lines.Err()
}

func (n stationName) inAnySpelling(data []byte) bool { return n.in(data) || n.in(unescaped(data)) }

var escapes = regexp.MustCompile(`(\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`)

// unescaped resolves the escapes of JSON in text that need not be JSON.
func unescaped(data []byte) []byte {
	return escapes.ReplaceAllFunc(data, func(escaped []byte) []byte {
		text, _ := jsontext.AppendUnquote(nil, `"`+string(escaped)+`"`) // A lone surrogate becomes U+FFFD.
		return text
	})
}

// in reports whether data has the name. In text, it must not be part of a longer word or number, as 7 is of 17.
func (n stationName) in(data []byte) bool {
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return bytes.Contains(data, []byte(n))
	}
	for from := 0; ; from++ {
		at := bytes.Index(data[from:], []byte(n))
		if at < 0 {
			return false
		}
		from += at
		before, _ := utf8.DecodeLastRune(data[:from])
		after, _ := utf8.DecodeRune(data[from+len(n):])
		if !inWord(before) && !inWord(after) {
			return true
		}
	}
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
