package archive

import (
	"bytes"
	"context"
	"iter"

	"github.com/epochseal/epochseal/internal/format"
)

// Decodings yields the log's mapping and schema entries in order, from segment number from on. It parses only
// the segments that can hold one.
func (l Log) Decodings(ctx context.Context, from int64) iter.Seq2[format.Entry, error] {
	return func(yield func(format.Entry, error) bool) {
		end, err := l.end(ctx, from)
		for n := from; n < end && err == nil; n++ {
			var entries []format.Entry
			entries, err = l.decodingCandidates(ctx, n)
			err = l.explainHole(n, err)
			for _, e := range entries {
				if (e.Mapping != nil || e.Schema != nil) && !yield(e.Detach(), nil) {
					return
				}
			}
		}
		if err != nil {
			yield(format.Entry{}, err)
		}
	}
}

func (l Log) decodingCandidates(ctx context.Context, n int64) ([]format.Entry, error) {
	data, err := readObject(ctx, l.Archive, l.ID.SegmentName(n), format.MaxSegmentBytes)
	mentions := func(kind format.Kind) bool { return bytes.Contains(data, []byte(`"kind":"`+kind+`"`)) }
	if err != nil || !mentions(format.KindMapping) && !mentions(format.KindSchema) {
		return nil, err
	}
	segment, err := l.Parse(n, data)
	if err != nil {
		return nil, err
	}
	return segment.Entries, nil
}
