package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// jsonLines classifies the first lines of a file.
type jsonLines struct {
	all, objects int
	joined       bool // some line holds an object and then a comma or another object
}

func countJSONLines(head []byte) (n jsonLines) {
	const enough = 200
	for len(head) > 0 && n.all < enough {
		c := splitLine(head, true)
		line := bytes.TrimRight(head[:c.length], " \t")
		head = head[c.next:]
		if len(line) == 0 {
			continue
		}
		n.all++
		if line[0] == '{' {
			rest := bytes.TrimSpace(line[valueEnd(line):])
			switch {
			case len(rest) == 0 && line[len(line)-1] == '}' && jsontext.Value(appendWithoutNaN(nil, line)).IsValid(lenient...):
				n.objects++
			case len(rest) > 0 && (rest[0] == ',' || rest[0] == '{'):
				n.joined = true
			}
		}
	}
	return n
}

// sniffJSON reports whether the file is JSON of any kind, and if so sets the reading's Form.
func (s *sniffer) sniffJSON(ctx context.Context, head []byte) (isJSON bool, err error) {
	lines := countJSONLines(head)
	start := bytes.TrimLeft(head, " \t\r\n")
	for bytes.HasPrefix(start, []byte("//")) || bytes.HasPrefix(start, []byte("#")) || bytes.HasPrefix(start, []byte("```")) {
		start = bytes.TrimLeft(start[lineEnd(start):], " \t\r\n")
	}
	inside := bytes.TrimLeft(start, "[ \t\r\n")
	isObject := bytes.HasPrefix(start, []byte("{"))
	firstLine := start[:lineEnd(start)]
	switch {
	case isObject && !lines.joined && lines.objects == 0 && valueEnd(start) < len(start) && valueEnd(start) > len(firstLine),
		isObject && lines.objects == 0 && lines.all > 1 && len(bytes.TrimSpace(firstLine)) == 1,
		isObject && lines.joined && lines.objects <= 1:
		s.reading.Form = JSON
	case !isObject && len(inside) < len(start) && len(inside) > 0 && (inside[0] == '{' || inside[0] == ']'):
		s.reading.Form = JSON
	case isObject || lines.objects*3 >= lines.all && lines.objects > 0:
		s.reading.Form = NDJSON
	default:
		return false, nil
	}
	if isObject && s.options.seeksArray() {
		return true, s.sniffDocument(ctx, lines.objects == 0)
	}
	return true, nil
}

// array is an array of objects inside a document.
type array struct {
	path  string
	start int64 // the position after its opening bracket
	first *detect.Fields
}

// document summarizes a file that is one JSON value. It looks only at the first element of arrays.
type document struct {
	decoder   *jsontext.Decoder
	input     *boundedReader
	arrays    []array
	outside   []byte // a JSON object of the short scalars outside arrays; station.id becomes station_id
	malformed error  // why the walk ended early
	columnar  bool   // whether the document has an array of times
}

// readDocument summarizes the text's first JSON value, and reports whether nothing follows it.
func (s *sniffer) readDocument(ctx context.Context) (d *document, alone bool, err error) {
	text, content, err := s.file.openText(&s.reading)
	if err != nil {
		return nil, false, err
	}
	defer content.Close()
	if _, err := io.CopyN(io.Discard, text, s.reading.Start); err != nil {
		return nil, false, err
	}
	d = &document{input: &boundedReader{ctx: ctx, text: text}, outside: []byte("{")}
	d.decoder = jsontext.NewDecoder(d.input, lenient...)
	if d.malformed = d.walk(nil); d.malformed == nil {
		_, err := d.decoder.ReadToken()
		alone = errors.Is(err, io.EOF)
	}
	return d, alone, d.input.failure
}

// sniffDocument checks whether the file is a single object that holds its records in an array.
func (s *sniffer) sniffDocument(ctx context.Context, mayBeCutShort bool) error {
	d, alone, err := s.readDocument(ctx)
	if err != nil || d.malformed == nil && !alone {
		return err // If more follows, the first value is just a record.
	}
	outside := detect.Survey([][]byte{append(bytes.TrimSuffix(d.outside, []byte(",")), '}')})
	chosen, err := s.chooseArray(d, outside)
	switch {
	case d.malformed != nil && (chosen == nil || !mayBeCutShort):
		return nil
	case d.malformed != nil:
		return fault.Usagef("the JSON document is damaged or incomplete: %w", d.malformed)
	case chosen == nil:
		return err
	}
	s.reading.Form, s.reading.Start = JSONArray, s.reading.Start+chosen.start
	s.detected("the records are in %q", chosen.path)
	if f := outside.Station(); f != nil {
		s.metadata.station = string(f.Values[0])
	}
	for _, f := range outside.All() {
		if aboutMarkers.MatchString(f.Name) && f.Numbers > 0 {
			s.metadata.addNote(f.Name + " " + string(f.Values[0]))
		}
	}
	for _, name := range []string{"timezone", "utc_offset_seconds"} {
		if f := outside.Named(name); f != nil && len(f.Values) > 0 {
			s.metadata.add(name, string(f.Values[0]))
		}
	}
	return nil
}

func (s *sniffer) chooseArray(d *document, outside *detect.Fields) (*array, error) {
	var paths []string
	for _, a := range d.arrays {
		paths = append(paths, a.path)
	}
	if wanted := s.options.Records; wanted != "" {
		if i := slices.Index(paths, wanted); i >= 0 {
			return &d.arrays[i], nil
		}
		return nil, fault.Usagef("--records %q names no array of objects in it; it has %q", wanted, paths)
	}
	timed := slices.DeleteFunc(slices.Clone(d.arrays), func(a array) bool {
		return a.first.Named(s.timeField()) == nil && a.first.Time() == nil
	})
	isRecord := outside.Station() != nil && outside.Time() != nil
	switch {
	case len(timed) == 1 && !isRecord:
		return &timed[0], nil
	case len(timed) > 0:
		var ways []doubt.Way
		for _, a := range timed {
			ways = append(ways, doubt.Set(fmt.Sprintf("take the records from %q", a.path), "records", a.path))
		}
		if isRecord {
			ways = append(ways, doubt.Set("seal the document as one record", "records", "."))
		}
		return nil, doubt.Refuse(ways, "its records may be in any of %q, or it may be one itself; give --records with the path, or --records . for the whole", paths)
	case len(d.arrays) == 1 && outside.Time() == nil && outside.Named(s.timeField()) == nil:
		return &d.arrays[0], nil
	case d.columnar && !isRecord:
		return nil, fault.Usagef("it holds an array for each field rather than an object for each record; download it as CSV")
	}
	return nil, nil
}

func (d *document) walk(path profile.Path) error {
	const maxArrays, maxOutside = 64, 64 << 10
	kind := d.decoder.PeekKind()
	if kind != '{' && kind != '[' {
		value, err := d.value()
		if len(value) <= 2*record.MaxStationBytes && len(d.outside) < maxOutside && len(path) > 0 {
			d.outside = append(append(append(appendString(d.outside, []byte(strings.Join(path, "_"))), ':'), value...), ',')
		}
		return err
	}
	if len(path) >= record.MaxDepth {
		return fmt.Errorf("values are nested over %d deep", record.MaxDepth)
	}
	if _, err := d.decoder.ReadToken(); err != nil {
		return err
	}
	start := d.decoder.InputOffset()
	for i := 0; d.decoder.PeekKind() != kind+2; i++ { // In ASCII each closing bracket is 2 past its opening one.
		value, err := d.value()
		switch {
		case err != nil:
			return err
		case kind == '{':
			key, _ := jsontext.AppendUnquote(nil, value) // An invalid name matches no key.
			if err := d.walk(append(slices.Clip(path), string(key))); err != nil {
				return err
			}
		case i == 0 && value.Kind() == '{' && len(d.arrays) < maxArrays:
			d.arrays = append(d.arrays, array{path.String(), start, detect.Survey([][]byte{value})})
		case i == 0 && len(path) > 0:
			d.columnar = d.columnar || detect.IsTimeName(path[len(path)-1])
		}
	}
	_, err := d.decoder.ReadToken()
	return err
}

func (d *document) value() (jsontext.Value, error) {
	d.input.sinceValue = 0
	return d.decoder.ReadValue()
}

// boundedReader fails when one JSON value grows too long, so that the decoder's buffer is bounded.
type boundedReader struct {
	ctx        context.Context
	text       io.Reader
	sinceValue int
	failure    error // a read error or cancellation, as opposed to a syntax error
}

func (f *boundedReader) Read(p []byte) (int, error) {
	if f.sinceValue > 2*record.MaxBytes {
		return 0, errors.New("a value in it is over 1 MiB")
	}
	if f.failure = context.Cause(f.ctx); f.failure != nil {
		return 0, f.failure
	}
	n, err := f.text.Read(p[:min(len(p), pageBytes)])
	f.sinceValue += n
	if !errors.Is(err, io.EOF) {
		f.failure = err
	}
	return n, err
}
