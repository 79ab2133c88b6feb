package file

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
)

// maxChunkRecords bounds a chunk of very short records.
const maxChunkRecords = 16 << 10

// block holds a chunk and all the memory that the chunk points into.
type block struct {
	record.Chunk
	text    []byte
	made    []byte // the converted records; the others point into text
	origins []record.Origin
	frames  []frame // used by a walk, in place of the chunk
}

var blocks sync.Pool

func newBlock() *block {
	b, ok := blocks.Get().(*block)
	if !ok {
		b = &block{text: make([]byte, bufferBytes)}
		b.Release = func() { blocks.Put(b) }
	}
	b.Messages, b.made, b.origins = b.Messages[:0], b.made[:0], b.origins[:0]
	return b
}

// converter makes JSON records from frames.
type converter interface {
	// convert appends the record to dst, or returns a reject reason. If it appends nothing and
	// returns no reason, the frame is not a data record.
	convert(dst, text []byte) ([]byte, record.Reason)
}

// recordConverter is a converter that finds a record's time.
type recordConverter interface {
	converter
	// timeOf returns the parts of a frame's time, or false if the frame is no record. Then field reads
	// its other fields.
	timeOf(text []byte) ([][]byte, bool)
	field(profile.Path) []byte
	rewriter() *timeRewriter
}

func newConverter(r *Reading) (converter, error) {
	if r.Form == Lines || r.Form == Values {
		return lineConverter{[]byte(r.Comment)}, nil
	}
	var c converter
	c, err := newRecordConverter(r)
	if r.Form == Avro {
		c = avroRejects{c}
	}
	if err != nil || !r.reshapes() {
		return c, err
	}
	return newReshaper(r, c)
}

func newRecordConverter(r *Reading) (recordConverter, error) {
	station, time, parts, err := r.paths()
	if err != nil {
		return nil, err
	}
	var times *timeRewriter
	if len(parts) > 0 {
		if times, err = newTimeRewriter(r); err != nil {
			return nil, err
		}
	}
	if r.Form == Table {
		return newRowConverter(r, station, time, parts, times)
	}
	c := &objectConverter{station: station, time: time, parts: parts, times: times}
	if r.Station != "" {
		c.stationValue = appendStation(nil, []byte(r.Station))
	}
	return c, nil
}

type reader struct {
	file      *File
	content   *unpacked
	scanner   *scanner
	converter converter
	// verbatim is set if a line that looks like an object can be used without conversion.
	verbatim bool
	offset   int64
	from     int64
}

func (f *File) newReader(reading *Reading) (*reader, error) {
	converter, err := newConverter(reading)
	if err != nil {
		return nil, err
	}
	text, content, err := f.openText(reading)
	if err != nil {
		return nil, err
	}
	scanner, err := newScanner(text, reading)
	if err != nil {
		return nil, errors.Join(err, content.Close())
	}
	verbatim := reading.Form != Table && reading.Station == "" && len(reading.TimeParts) == 0 && !reading.reshapes()
	return &reader{file: f, content: content, scanner: scanner, converter: converter, verbatim: verbatim}, nil
}

func (r *reader) Read(ctx context.Context) (*record.Chunk, error) {
	chunk, err := r.read(ctx)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.file.named(err)
	}
	return chunk, err
}

func (r *reader) read(ctx context.Context) (*record.Chunk, error) {
	for {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		b := newBlock()
		err := r.fill(b)
		if err == nil && len(b.Messages) > 0 {
			b.Next = r.offset
			return &b.Chunk, nil
		}
		b.Release()
		if err != nil {
			return nil, err
		}
	}
}

func (r *reader) fill(b *block) error {
	data, err := r.scanner.fill(b.text)
	if err != nil {
		return err
	}
	verbatim := r.verbatim && !bytes.Contains(data, notANumber)
	if cap(b.Messages) == 0 { // Most records are lines.
		b.Messages = make([]record.Message, 0, min(bytes.Count(data, []byte("\n"))*9/8, maxChunkRecords))
	}
	first := r.offset
	return r.scanner.scan(data, func(f frame) bool {
		m := record.Message{Offset: r.offset, Value: f.text, Line: f.line}
		if asIs := verbatim && f.text[0] == '{' && f.text[len(f.text)-1] == '}' && f.oversize == nil; !asIs && !r.convert(b, f, &m) {
			return true
		}
		if r.offset++; r.offset > r.from {
			b.Messages = append(b.Messages, m)
		}
		return r.offset-first < maxChunkRecords && len(b.made) < source.ChunkBytes
	})
}

// convert sets m's value and origin, and reports whether f is a data record.
func (r *reader) convert(b *block, f frame, m *record.Message) bool {
	origin := record.Origin{Bytes: f.text, Reject: record.TooLarge, Oversize: f.oversize}
	if f.oversize == nil {
		start := len(b.made)
		if b.made, origin.Reject = r.converter.convert(b.made, f.text); origin.Reject == "" {
			if m.Value = b.made[start:len(b.made):len(b.made)]; len(m.Value) == 0 {
				return false
			}
		}
	}
	b.origins = append(b.origins, origin)
	m.Origin = &b.origins[len(b.origins)-1]
	return true
}

func (r *reader) Close() error { return r.content.Close() }
