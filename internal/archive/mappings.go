package archive

import (
	"bytes"
	"context"
	"iter"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/hint"
)

// Decodings yields the log's mapping and schema entries in order, from segment number from on. It parses only
// the segments that can hold one.
func (l Log) Decodings(ctx context.Context, from int64) iter.Seq2[format.Entry, error] {
	return func(yield func(format.Entry, error) bool) {
		search := entrySearch{
			log: l, read: l.decodingCandidates,
			wanted: func(e *format.Entry) bool { return e.Mapping != nil || e.Schema != nil },
			yield:  func(_ int64, e *format.Entry) bool { return yield(e.Detach(), nil) },
		}
		end, err := l.Length(ctx)
		if err == nil {
			err = search.run(ctx, from, l.Hints().stretches(ctx, from, end, func(r hint.Range, t *Table) ([]Hit, bool) {
				rows := t.Between(ctx, hint.Key{Subject: hint.Decodings}, hint.Key{Subject: hint.Decodings, Place: format.MaxNumber})
				return hitsOf(r, rows, func(hint.Row) bool { return true })
			}))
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
