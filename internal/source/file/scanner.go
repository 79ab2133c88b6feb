package file

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
)

const (
	// viewBytes is the most that a splitter sees: the longest record and its line end.
	viewBytes   = record.MaxBytes + 2
	bufferBytes = viewBytes + source.ChunkBytes
)

// extent says where the first record in some text ends. The zero value means that more text is
// needed.
type extent struct {
	length int  // of the record; 0 for text between records
	next   int  // where the following text begins
	breaks int  // the number of line ends before next
	last   bool // no record follows
}

type splitter func(data []byte, atEOF bool) extent

// frame is the text of one record.
type frame struct {
	text     []byte
	line     int64
	position int64            // in the file's text
	open     bool             // whether no line end follows, so that it may be cut short
	oversize *record.Oversize // if set, text is only the start
}

// scanner divides text into frames. The frames point into buffers that the caller owns.
type scanner struct {
	text     io.Reader
	split    splitter
	form     Form
	carry    []byte // text that was read but is not in a frame yet
	line     int64
	position int64
	eof      bool
}

func newScanner(text io.Reader, r *Reading) (*scanner, error) {
	s := &scanner{text: text, form: r.Form, line: 1, position: r.Start}
	switch r.Form {
	case NDJSON, Avro, Lines:
		s.split = splitLine
	case JSON, JSONArray, Values:
		s.split = jsonSplitter(r.Form)
	case Table:
		s.split = (&rowParser{separator: r.Separator[0]}).split
	}
	if r.Start > 0 {
		lines, err := countLines(io.LimitReader(text, r.Start))
		s.line += lines
		if err != nil {
			return nil, err
		}
	}
	if r.End > 0 {
		s.text = io.LimitReader(text, r.End-r.Start)
	}
	return s, nil
}

func countLines(text io.Reader) (lines int64, err error) {
	var previous byte
	for buffered := bufio.NewReader(text); ; {
		c, err := buffered.ReadByte()
		if errors.Is(err, io.EOF) {
			return lines, nil
		}
		if err != nil {
			return lines, err
		}
		if c == '\r' || c == '\n' && previous != '\r' {
			lines++
		}
		previous = c
	}
}

// fill reads the next text into buffer and returns it, or returns io.EOF. It continues after short
// reads, so the chunks do not depend on how the text arrives.
func (s *scanner) fill(buffer []byte) ([]byte, error) {
	data := buffer[:copy(buffer[:bufferBytes], s.carry)]
	for end := len(data) + source.ChunkBytes; !s.eof && end <= bufferBytes && len(data) < end; {
		n, err := s.text.Read(data[len(data):end])
		data = data[:len(data)+n]
		if s.eof = err == io.EOF; err != nil && !s.eof { // A wrapped EOF means that the input is truncated.
			return nil, err
		}
	}
	if len(data) == 0 {
		return nil, io.EOF
	}
	return data, nil
}

// scan yields the frames in data, which came from fill, until yield returns false. It saves the
// remaining text for the next fill.
func (s *scanner) scan(data []byte, yield func(frame) bool) error {
	rest, more := data, true
	for more && len(rest) > 0 {
		view := rest[:min(len(rest), viewBytes)]
		c := s.split(view, s.eof && len(view) == len(rest))
		switch {
		case c.last:
			s.carry, s.eof = s.carry[:0], true
			return nil
		case c.length > record.MaxBytes || c.next == 0 && len(view) == viewBytes:
			if len(rest) == len(data) { // No earlier frame points into the buffer, so it can be reused.
				return s.scanOversize(data, yield)
			}
			more = false
			continue
		case c.next == 0:
			more = false
		case c.length > 0:
			more = yield(frame{text: rest[:c.length:c.length], line: s.line, position: s.position, open: c.next == c.length})
		}
		rest, s.line, s.position = rest[c.next:], s.line+int64(c.breaks), s.position+int64(c.next)
	}
	s.carry = append(s.carry[:0], rest...)
	return nil
}

// scanOversize skips and hashes a line that is too long to keep. In the other forms it
// returns an error, because the end of such a record cannot be found reliably.
func (s *scanner) scanOversize(data []byte, yield func(frame) bool) error {
	if !s.form.byLine() {
		return fault.Usagef("the record that begins on line %d is over 1 MiB; look there for a quote or bracket that is not closed", s.line)
	}
	f := frame{text: bytes.Clone(data[:record.KeptPrefixBytes]), line: s.line, position: s.position, oversize: new(record.Oversize)}
	hash := sha256.New()
	for {
		end := lineEnd(data)
		hash.Write(data[:end])
		f.oversize.Length += int64(end)
		s.carry = append(s.carry[:0], data[end:]...)
		if end < len(data) || s.eof {
			break
		}
		var err error
		if data, err = s.fill(data); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	s.position += f.oversize.Length
	hash.Sum(f.oversize.SHA256[:0])
	yield(f)
	return nil
}

// lineEnd returns the index of the first CR or LF, or len(data). It searches in small steps,
// because a search for a character that the file never uses would scan all of data.
func lineEnd(data []byte) int {
	const step = 512
	for start := 0; start < len(data); start += step {
		part := data[start:min(start+step, len(data))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return start + cr
		}
		if lf >= 0 {
			return start + lf
		}
	}
	return len(data)
}

// extentAt returns the extent of a record that stops at end, which is a line end or len(data).
func extentAt(data []byte, end int, atEOF bool) extent {
	switch {
	case end < len(data) && data[end] == '\n':
		return extent{length: end, next: end + 1, breaks: 1}
	case end+1 < len(data) && data[end+1] == '\n':
		return extent{length: end, next: end + 2, breaks: 1}
	case end+1 < len(data) || atEOF:
		return extent{length: end, next: min(end+1, len(data)), breaks: 1}
	}
	return extent{}
}

func splitLine(data []byte, atEOF bool) extent { return extentAt(data, lineEnd(data), atEOF) }
