package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// Log reads one checkpoint log.
type Log struct {
	Archive Store
	ID      format.LogID
}

// Numbers lists the segments that exist, from number from on. A sound log has no holes.
func (l Log) Numbers(ctx context.Context, from int64) ([]int64, error) {
	return listSegments(ctx, l.Archive, l.ID.Folder(), from)
}

func listSegments(ctx context.Context, archive Store, folder string, from int64) ([]int64, error) {
	after := ""
	if from > 0 {
		after = format.SegmentBase(from - 1)
	}
	names, err := archive.List(ctx, folder, after)
	var numbers []int64
	for _, name := range names {
		if n, ok := format.ParseSegmentBase(name); ok {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

// Count returns the number of segments. The caller knows that the first known segments exist. Count
// probes for names instead of listing them, so its cost is logarithmic, and it does not notice holes.
func (l Log) Count(ctx context.Context, known int64) (int64, error) {
	return countSegments(ctx, l.Archive, l.ID.SegmentName, known)
}

func countSegments(ctx context.Context, archive Store, name func(int64) string, known int64) (int64, error) {
	exists := func(n int64) (bool, error) { return Exists(ctx, archive, name(n)) }
	for step := int64(1); ; step *= 2 {
		found, err := exists(known + step - 1)
		if err != nil {
			return 0, err
		}
		if !found {
			return search(known, known+step-1, exists)
		}
		known += step
	}
}

// Exists reports whether the archive has an object.
func Exists(ctx context.Context, archive Store, name string) (bool, error) {
	_, err := archive.Size(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// search returns the first n in [low, high) for which before is false, or else high.
func search(low, high int64, before func(int64) (bool, error)) (int64, error) {
	for low < high {
		middle := low + (high-low)/2
		ok, err := before(middle)
		if err != nil {
			return 0, err
		}
		if ok {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, nil
}

// Latest returns the header of the newest segment, or an error that wraps fs.ErrNotExist.
func (l Log) Latest(ctx context.Context) (format.Header, error) {
	count, err := l.Count(ctx, 0)
	if err != nil {
		return format.Header{}, err
	}
	return l.Header(ctx, max(count, 1)-1)
}

// Header reads only the header of segment n. The error wraps fs.ErrNotExist if there is none.
func (l Log) Header(ctx context.Context, n int64) (format.Header, error) {
	var start []byte
	for _, size := range [...]int{format.UsualHeaderBytes / 4, format.UsualHeaderBytes, format.MaxHeaderBytes} {
		var err error
		if start, err = ReadRange(ctx, l.Archive, l.ID.SegmentName(n), 0, make([]byte, size)); err != nil {
			return format.Header{}, err
		}
		if bytes.IndexByte(start, '\n') >= 0 {
			break
		}
	}
	header, err := format.ParseHeader(start)
	return header, l.check(n, &header, err)
}

// Segment reads segment n. The error wraps fs.ErrNotExist if there is none.
func (l Log) Segment(ctx context.Context, n int64) (*format.Segment, error) {
	data, err := readObject(ctx, l.Archive, l.ID.SegmentName(n), format.MaxSegmentBytes)
	if err != nil {
		return nil, err
	}
	return l.Parse(n, data)
}

// Parse reads data as segment n.
func (l Log) Parse(n int64, data []byte) (*format.Segment, error) {
	segment, err := format.ParseSegment(data)
	if err != nil {
		return nil, l.check(n, nil, err)
	}
	if err := l.check(n, &segment.Header, nil); err != nil {
		return nil, err
	}
	return segment, nil
}

// check returns the error, with its class, for a segment n that failed to parse or belongs elsewhere.
func (l Log) check(n int64, header *format.Header, err error) error {
	switch {
	case errors.Is(err, format.ErrVersion):
		return fault.Haltf("%s: %w", l.ID.SegmentName(n), err)
	case err != nil:
		return Damaged(l.ID.SegmentName(n), "is damaged: %w", err)
	case header.Number != n || header.Head.Log != l.ID:
		return Damaged(l.ID.SegmentName(n), "is misplaced: it is segment %d of %s", header.Number, header.Head.Log.Origin())
	}
	return nil
}

// Segments yields the segments from number from to the newest. A hole is an error, as is
// a segment that does not continue the one before.
func (l Log) Segments(ctx context.Context, from int64) iter.Seq2[*format.Segment, error] {
	return func(yield func(*format.Segment, error) bool) {
		end, err := l.end(ctx, from)
		var before *format.Tree
		if from == 0 {
			before = new(format.Tree)
		}
		for n := from; n < end && err == nil; n++ {
			var segment *format.Segment
			if segment, err = l.Segment(ctx, n); err != nil {
				err = l.explainHole(n, err)
				break
			}
			if before != nil && !segment.Follows(*before) {
				err = l.errDiscontinuous(n)
				break
			}
			before = new(segment.Tree)
			if !yield(segment, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// end returns the number after the newest segment. Readers then ask for each number below
// it, since a listing may skip a segment that is created while it runs.
func (l Log) end(ctx context.Context, from int64) (int64, error) {
	numbers, err := l.Numbers(ctx, from)
	if len(numbers) == 0 {
		return from, err
	}
	return numbers[len(numbers)-1] + 1, err
}

// listedSegments is the length up to which a log is listed. S3 gives so many names in one request.
const listedSegments = 1000

// Length returns the number after the newest segment, at a cost that grows with its logarithm. Unlike Count, it looks
// past a hole: in a short log always, and in a long one unless fewer segments follow than are lost.
func (l Log) Length(ctx context.Context) (int64, error) {
	return length(ctx, l.Archive, l.ID.Folder())
}

func length(ctx context.Context, archive Store, folder string) (count int64, _ error) {
	name := func(n int64) string { return folder + "/" + format.SegmentBase(n) }
	long, err := Exists(ctx, archive, name(listedSegments))
	if long {
		count, err = countSegments(ctx, archive, name, listedSegments+1)
	}
	unsure := !long
	for ahead := int64(1); ahead <= count && !unsure && err == nil; ahead *= 2 {
		unsure, err = Exists(ctx, archive, name(count+ahead))
	}
	if err != nil || !unsure {
		return count, err
	}
	numbers, err := listSegments(ctx, archive, folder, count)
	if len(numbers) > 0 {
		count = numbers[len(numbers)-1] + 1
	}
	return count, err
}

func (l Log) errDiscontinuous(n int64) error {
	return fault.Evidencef("%s does not continue the segment before it", l.ID.SegmentName(n))
}

func (l Log) explainHole(n int64, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Evidencef("%s is missing, though later segments exist; restore it from a backup", l.ID.SegmentName(n))
	}
	return err
}

// ExplainLoss gives class fault.Evidence to an error that wraps fs.ErrNotExist, and returns any other
// as it is. It is for reads of segments that the log is known to have had.
func (l Log) ExplainLoss(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Evidencef("a segment of log %s is missing: %w; see that the archive is mounted, or restore it from a backup", l.ID, err)
	}
	return err
}

// SegmentOf returns the number of the segment that holds the entry at index, among the first
// count segments. The error wraps fs.ErrNotExist if they end before it.
func (l Log) SegmentOf(ctx context.Context, index, count int64) (int64, error) {
	n, err := search(0, count, func(n int64) (bool, error) {
		header, err := l.Header(ctx, n)
		return header.Head.Size <= index, err
	})
	if err == nil && n == count {
		err = l.errNoEntry(index)
	}
	return n, err
}

func (l Log) errNoEntry(index int64) error {
	return fmt.Errorf("log %s has no entry %d: %w", l.ID, index, fs.ErrNotExist)
}

// maxFences bounds the handovers that were begun and given up, one after another, in a log.
const maxFences = 16

// BeforeFences returns newest, unless none of keys signed it and it only repeats a head that one of them did
// sign. Then it returns the header with that signature. A handover that is under way leaves such segments.
func (l Log) BeforeFences(ctx context.Context, newest format.Header, keys trust.Keys) (format.Header, error) {
	for header := newest; header.Head.Head == newest.Head.Head; {
		_, unsigned := keys.Signers(header.Head)
		if unsigned == nil {
			return header, nil
		}
		if !errors.Is(unsigned, trust.ErrUnknownKey) || header.Number == 0 || header.First != header.Head.Size || newest.Number-header.Number == maxFences {
			break
		}
		var err error
		if header, err = l.Header(ctx, header.Number-1); err != nil {
			return newest, l.explainHole(newest.Number-1, err)
		}
	}
	return newest, nil
}
