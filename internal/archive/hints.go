package archive

import (
	"context"
	"errors"
	"iter"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/hint"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// usualTableBytes is enough for the note of most tables, and for all of a small one.
const usualTableBytes = 32 << 10

// maxMarks bounds the headers that a Hints remembers.
const maxMarks = 4096

// Hints reads the tables that say which segments of a log hold what. It serves one search or proof, since it keeps
// the headers that it has read. One goroutine at a time uses it.
type Hints struct {
	log     Log
	keys    *trust.Keys // nil until the archive's list is needed
	headers map[int64]hint.Mark
	// searched has the tables that segmentOf has opened, and nil for those that it does without.
	searched map[hint.Range]*Table
}

// Hints returns a reader that takes the tables which a key in the archive's list has signed.
func (l Log) Hints() *Hints {
	return &Hints{log: l, headers: map[int64]hint.Mark{}, searched: map[hint.Range]*Table{}}
}

// SignedBy makes h take the tables that one of keys has signed, and no others.
func (h *Hints) SignedBy(keys trust.Keys) *Hints {
	h.keys = &keys
	return h
}

// MarkAt returns the log's tree after so many segments.
func (h *Hints) MarkAt(ctx context.Context, segments int64) (hint.Mark, error) {
	mark, known := h.headers[segments]
	if known || segments == 0 {
		return mark, nil
	}
	header, err := h.log.Header(ctx, segments-1)
	if err == nil {
		if len(h.headers) == maxMarks {
			clear(h.headers)
		}
		mark = hint.MarkOf(header.Head.Head)
		h.headers[segments] = mark
	}
	return mark, err
}

// Table is a hint that is signed, and is about the log as the archive has it.
type Table struct {
	hint.Table
	archive Store
	name    string
	start   []byte // the object's first bytes
}

// Table opens the table of a range. After any error, do without it.
func (h *Hints) Table(ctx context.Context, r hint.Range) (_ *Table, err error) {
	t := &Table{archive: h.log.Archive, name: r.Name(h.log.ID)}
	if t.start, err = readNote(ctx, t.archive, t.name); err != nil {
		return nil, err
	}
	if h.keys == nil {
		listed, err := Catalog{Archive: h.log.Archive, Pipeline: h.log.ID.Pipeline}.WithListedKeys(ctx, trust.Keys{})
		if err != nil {
			return nil, err
		}
		h.keys = &listed
	}
	if t.Table, err = hint.OpenTable(t.start, *h.keys); err != nil {
		return nil, err
	}
	before, beforeErr := h.MarkAt(ctx, r.First)
	after, afterErr := h.MarkAt(ctx, r.End)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	if t.Before != before || t.After != after {
		return nil, errors.New("the hint is about another history")
	}
	return t, nil
}

// readNote returns at least the note with which a hint starts, if it has one.
func readNote(ctx context.Context, archive Store, name string) ([]byte, error) {
	for size := usualTableBytes; ; size = min(8*size, hint.MaxNoteBytes) {
		start, err := ReadRange(ctx, archive, name, 0, make([]byte, size))
		if err != nil || hint.NoteLength(start) > 0 || len(start) < size || size == hint.MaxNoteBytes {
			return start, err
		}
	}
}

// Between yields the rows whose keys are from low to high, both included.
func (t *Table) Between(ctx context.Context, low, high hint.Key) iter.Seq2[hint.Row, error] {
	return t.Table.Between(low, high, func(offset, length int64) ([]byte, error) {
		if offset+length <= int64(len(t.start)) {
			return t.start[offset : offset+length], nil
		}
		return ReadRange(ctx, t.archive, t.name, offset, make([]byte, length))
	})
}

// segmentOf is Log.SegmentOf, and reads fewer headers where a table has the answer.
func (h *Hints) segmentOf(ctx context.Context, index, count int64) (int64, error) {
	endsBefore := func(segments int64) (bool, error) {
		mark, err := h.MarkAt(ctx, segments)
		return mark.Size <= index, err
	}
	ranges := append(hint.Cover(count), hint.Tail(count))
	i, err := search(0, int64(len(ranges))-1, func(i int64) (bool, error) { return endsBefore(ranges[i].End) })
	if err != nil {
		return 0, err
	}
	r := ranges[i]
	if n, found := h.guessSegment(ctx, r, index); found {
		return n, nil
	}
	n, err := search(r.First, r.End, func(n int64) (bool, error) { return endsBefore(n + 1) })
	if err == nil && n == count {
		err = h.log.errNoEntry(index)
	}
	return n, err
}

// guessSegment returns the segment that a table names for an entry, if that segment's header agrees. A block is
// searched as quickly without its table.
func (h *Hints) guessSegment(ctx context.Context, r hint.Range, index int64) (n int64, found bool) {
	if r.End-r.First <= hint.BlockSegments {
		return 0, false
	}
	t, tried := h.searched[r]
	if !tried {
		t, _ = h.Table(ctx, r) // It is nil after an error.
		h.searched[r] = t
	}
	if t == nil {
		return 0, false
	}
	low, high := hint.Key{Subject: hint.SegmentEnds, Place: index}, hint.Key{Subject: hint.SegmentEnds, Place: index + format.MaxSegmentEntries}
	for row, err := range t.Between(ctx, low, high) {
		if err == nil && r.First <= row.Segment && row.Segment < r.End {
			header, err := h.log.Header(ctx, row.Segment)
			return row.Segment, err == nil && Hit{row.Segment, index, index}.In(&header)
		}
	}
	return 0, false
}

// AnchorHints returns the number of hints for a ledger.
func (c Catalog) AnchorHints(ctx context.Context, ledger string) (int64, error) {
	return countSegments(ctx, c.Archive, func(n int64) string { return hint.AnchorsName(c.Pipeline, ledger, n) }, 0)
}

// AnchorHint opens the nth hint for a ledger, which one of keys must have signed. If it is there and cannot be
// used, the error has class fault.Evidence.
func (c Catalog) AnchorHint(ctx context.Context, ledger string, n int64, keys trust.Keys) (*hint.Anchors, error) {
	name := hint.AnchorsName(c.Pipeline, ledger, n)
	data, err := readObject(ctx, c.Archive, name, hint.MaxNoteBytes)
	if err != nil {
		return nil, err
	}
	a, err := hint.OpenAnchors(data, keys)
	if err != nil {
		return nil, Damaged(name, "cannot be used: %w", err)
	}
	if a.Pipeline != c.Pipeline || a.Number != n || a.Series < 0 || a.Series > n {
		return nil, Damaged(name, "is misplaced")
	}
	return a, nil
}
