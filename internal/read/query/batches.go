package query

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

const (
	// batchBytes is about how much is read ahead, and partBytes what a payload takes there beside its own bytes.
	batchBytes = 12 << 20
	partBytes  = 200
	// A payload over streamedBytes is not read ahead.
	streamedBytes = 1 << 20
)

// Payload is a window with a reader of each part. In place of the end of a part that is not as sealed, its reader gives an error.
type Payload struct {
	record.Key
	Parts []io.Reader
}

// Payloads opens the revisions in each of groups, which come from archive.Sorted, unless they have expired. Each result is valid until the next.
//
// The windows of one station lie far apart in the packs. So Payloads reads those of many groups at a time, in the order in
// which they are stored, and neighbors share a request.
func Payloads(ctx context.Context, store archive.Store, groups iter.Seq2[[]archive.Window, error]) iter.Seq2[Payload, error] {
	return func(yield func(Payload, error) bool) {
		b := &batch{ctx: ctx, packs: pack.NewReader(store), yield: yield}
		for group, err := range groups {
			if err != nil {
				yield(Payload{}, err)
				return
			}
			b.add(group)
			if b.bytes >= batchBytes && !b.flush() {
				return
			}
		}
		b.flush()
	}
}

type batch struct {
	ctx   context.Context
	packs *pack.Reader
	yield func(Payload, error) bool
	parts []*batchedPart
	bytes int64
}

type batchedPart struct {
	key     record.Key
	payload format.Payload
	data    []byte // nil if the payload is streamed
}

func (b *batch) add(group []archive.Window) {
	for _, w := range slices.DeleteFunc(group, archive.Window.Expired) {
		b.parts, b.bytes = append(b.parts, &batchedPart{key: w.Window.Key, payload: w.Payload}), b.bytes+partBytes
		if w.Payload.Bytes <= streamedBytes {
			b.bytes += w.Payload.Bytes
		}
	}
}

// flush yields the batch's windows, empties it, and reports whether to go on.
func (b *batch) flush() bool {
	if err := b.readAhead(); err != nil {
		b.yield(Payload{}, err)
		return false
	}
	for rest := b.parts; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].key == rest[0].key {
			n++
		}
		if !b.yieldWindow(rest[:n]) {
			return false
		}
		rest = rest[n:]
	}
	b.parts, b.bytes = nil, 0
	return true
}

func (b *batch) readAhead() error {
	asStored := func(p, q *batchedPart) int {
		return cmp.Or(strings.Compare(p.payload.Path, q.payload.Path), cmp.Compare(p.payload.Offset, q.payload.Offset))
	}
	var buffer bytes.Buffer
	for _, p := range slices.SortedFunc(slices.Values(b.parts), asStored) {
		if p.payload.Bytes > streamedBytes {
			continue
		}
		content, err := b.packs.OpenChecked(b.ctx, p.payload)
		if err != nil {
			return err
		}
		buffer.Reset()
		_, err = buffer.ReadFrom(content)
		content.Close()
		if err != nil {
			return err
		}
		p.data = bytes.Clone(buffer.Bytes())
	}
	return nil
}

func (b *batch) yieldWindow(parts []*batchedPart) bool {
	window := Payload{Key: parts[0].key}
	for _, p := range parts {
		if p.data != nil {
			window.Parts = append(window.Parts, bytes.NewReader(p.data))
			continue
		}
		content, err := b.packs.OpenChecked(b.ctx, p.payload)
		if err != nil {
			b.yield(Payload{}, err)
			return false
		}
		defer content.Close()
		window.Parts = append(window.Parts, content)
	}
	return b.yield(window, context.Cause(b.ctx)) && b.ctx.Err() == nil
}
