package file

import (
	"bytes"
	"context"
	"errors"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/detect"
)

// errEnough ends a walk before the end of the file, and is no failure.
var errEnough = errors.New("enough was read")

// walk calls visit for every frame of the file, and stops at the first error.
func (f *File) walk(ctx context.Context, reading *Reading, visit func(frame) error) error {
	r, err := f.newReader(reading)
	if err != nil {
		return err
	}
	defer r.Close()
	r.content.observe = f.done.Store
	blocks := [...]*block{newBlock(), newBlock()}
	defer blocks[0].Release()
	defer blocks[1].Release()
	err = readAhead(func(turn int) ([]frame, error) { return r.scanner.frames(blocks[turn]) }, func(frames []frame) error {
		for _, f := range frames {
			if err := visit(f); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// frames returns the next frames, which point into b, or io.EOF.
func (s *scanner) frames(b *block) ([]frame, error) {
	data, err := s.fill(b.text)
	if err != nil {
		return nil, err
	}
	b.frames = b.frames[:0]
	err = s.scan(data, func(f frame) bool {
		b.frames = append(b.frames, f)
		return len(b.frames) < maxChunkRecords
	})
	return b.frames, err
}

// recordVisitor takes a record, or the reason why it is a reject.
type recordVisitor func(line int64, value []byte, reject record.Reason)

// recordsOf returns a function that gives visit the records of a frame, after any Convert.
func (f *File) recordsOf(reading *Reading, visit recordVisitor) (func(frame), error) {
	converter, err := newConverter(reading)
	var value []byte
	return func(from frame) {
		reject := record.TooLarge
		if from.oversize == nil {
			value, reject = converter.convert(value[:0], from.text)
		}
		switch {
		case reject != "" || len(value) == 0:
		case f.convert == nil:
			visit(from.line, value, "")
		default:
			reject = f.convert(value, func(value []byte) { visit(from.line, value, "") })
		}
		if reject != "" {
			visit(from.line, nil, reject)
		}
	}, err
}

// eachRecord calls visit with the records that the reading gives, for as long as more returns true.
func (f *File) eachRecord(ctx context.Context, reading *Reading, more func() bool, visit recordVisitor) error {
	convert, err := f.recordsOf(reading, visit)
	if err != nil {
		return err
	}
	return f.walk(ctx, reading, func(from frame) error {
		convert(from)
		if !more() {
			return errEnough
		}
		return nil
	})
}

// Sample holds a file's first records.
type Sample struct {
	Values  [][]byte
	Rejects []record.Reject // the records that could not be converted to JSON, with only their lines and reasons
}

// Sample returns the first records of f, as many as detection needs.
func (f *File) Sample(ctx context.Context) (Sample, error) { return f.sample(ctx, &f.Reading) }

func (f *File) sample(ctx context.Context, reading *Reading) (s Sample, err error) {
	room := 4 * source.ChunkBytes
	more := func() bool {
		return len(s.Values) < detect.SampleSize && len(s.Rejects) < 4*detect.SampleSize && room > 0
	}
	err = f.eachRecord(ctx, reading, more, func(line int64, value []byte, reject record.Reason) {
		if reject != "" {
			s.Rejects = append(s.Rejects, record.Reject{Reason: reject, Line: line})
		} else if more() {
			s.Values, room = append(s.Values, bytes.Clone(value)), room-len(value)
		}
	})
	return s, err
}
