package web

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/read/listing"
)

// storage says how a payload is stored, if not as it was committed.
type storage string

const (
	asCommitted storage = ""
	// moved is an intact payload that an edit earlier in its pack has shifted.
	moved   storage = "moved"
	altered storage = "altered"
)

// Bounds on the search for a payload that has moved.
const (
	maxShiftBytes = 64 << 20
	maxPlaces     = 16
)

// payloadReader reads payloads for one request. It tells the patrol of those that are altered.
type payloadReader struct {
	*pack.Reader
	page *Page
}

func (p *Page) newPayloadReader() payloadReader {
	return payloadReader{pack.NewReader(p.Workspace.Catalog.Archive), p}
}

// holds reports whether the bytes at a payload's place have its hash.
func (r payloadReader) holds(ctx context.Context, payload format.Payload) (bool, error) {
	content, err := r.Open(ctx, payload)
	if errors.Is(err, fs.ErrNotExist) {
		return false, errMissingPack(payload.Path)
	} else if err != nil {
		return false, err
	}
	defer content.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, content)
	return format.Hash(hash.Sum(nil)) == payload.SHA256, err
}

func errMissingPack(path string) error {
	return fault.Evidencef("the pack %s is missing, so its records cannot be read; `epochseal verify` names their windows", path)
}

// locate finds out how the payload of an entry of log is stored. If it has moved, locate changes e to have its present place.
func (r payloadReader) locate(ctx context.Context, log format.LogID, e *format.Entry) (storage, error) {
	if e.Payload.Removal != 0 {
		return asCommitted, errRemoved(e.Payload.Removal)
	}
	committed := *e
	stored, err := r.search(ctx, e)
	damage := damageOf(&committed, stored, err)
	if damage == nil {
		return stored, err
	}
	if removed := r.page.unlessRemoved(ctx, log, committed, nil); removed != nil {
		return asCommitted, removed
	}
	r.page.patrol.note(committed.Payload.Path, damage, func(ctx context.Context) error {
		stored, err := r.page.newPayloadReader().search(ctx, new(committed))
		return cmp.Or(damageOf(&committed, stored, err), err)
	})
	return stored, err
}

// damageOf returns the damage that a search for e's payload has found, or nil.
func damageOf(e *format.Entry, stored storage, err error) error {
	switch {
	case fault.ClassOf(err) == fault.Evidence:
		return err
	case stored != altered:
		return nil
	case e.Window == nil:
		return fault.Evidencef("the rejects in pack %s are not the ones that were sealed", e.Payload.Path)
	}
	return fault.Evidencef("the records of station %s in the window from %s are not the ones that were sealed", text.Safe(e.Window.Station), e.Window.Start)
}

func (r payloadReader) search(ctx context.Context, e *format.Entry) (storage, error) {
	if found, err := r.holds(ctx, e.Payload); found || err != nil {
		return asCommitted, err
	}
	places, err := r.placesOf(ctx, e)
	for i := 0; i < len(places) && err == nil; i++ {
		there, found := e.Payload, false
		there.Offset = places[i]
		if found, err = r.holds(ctx, there); found {
			e.Payload = there
			return moved, err
		}
	}
	if err != nil {
		return asCommitted, err
	}
	return altered, nil
}

// placesOf returns the offsets of the lines in e's pack with which its payload could begin.
func (r payloadReader) placesOf(ctx context.Context, e *format.Entry) (places []int64, _ error) {
	begins, err := beginningOf(e, r.page.index.Summary().Profile)
	if err != nil {
		return nil, err
	}
	offset := max(0, e.Payload.Offset-maxShiftBytes)
	content, err := r.Open(ctx, format.Payload{Path: e.Payload.Path, Offset: offset, Bytes: 2 * maxShiftBytes})
	if err != nil {
		return nil, err
	}
	defer content.Close()
	lines := bufio.NewReaderSize(content, format.MaxRejectLineBytes+1)
	for len(places) < maxPlaces && ctx.Err() == nil {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if begins(line[:len(line)-1]) {
			places = append(places, offset)
		}
		offset += int64(len(line))
	}
	return places, ctx.Err()
}

// beginningOf returns a function that takes the lines of a pack in order, and reports which could be the first of e's payload.
func beginningOf(e *format.Entry, p *profile.Profile) (func(line []byte) bool, error) {
	if e.Window == nil {
		return func(line []byte) bool {
			reject, err := format.ParseReject(line)
			return err == nil && reject.Offset == e.Rejects.OffsetStart
		}, nil
	}
	checker, err := canon.NewChecker(*p)
	var before *window.Line // if it is of e's window
	return func(line []byte) bool {
		fields, err := checker.Check(line)
		if err != nil || string(fields.Station) != e.Window.Station || p.WindowStart(fields.Time.Millis()) != e.Window.Start {
			before = nil
			return false
		}
		current := window.Line{Time: fields.Time, Text: bytes.Clone(line)}
		begins := before == nil || current.Compare(*before) <= 0
		before = &current
		return begins
	}, err
}

// intact returns the checkpoints of revisions, with the present places of their payloads. It fails if one is altered.
func (r payloadReader) intact(ctx context.Context, revisions []listing.Revision) (windows []archive.Window, _ error) {
	for _, revision := range revisions {
		w, err := r.page.entry(ctx, revision)
		if err == nil {
			err = r.requireIntact(ctx, w.Log, &w.Entry)
		}
		if err != nil {
			return nil, err
		}
		windows = append(windows, w)
	}
	return windows, nil
}

// requireIntact is locate, and fails if the payload is altered.
func (r payloadReader) requireIntact(ctx context.Context, log format.LogID, e *format.Entry) error {
	stored, err := r.locate(ctx, log, e)
	return cmp.Or(err, damageOf(e, stored, nil))
}

func (r payloadReader) rules() (*window.Rules, error) {
	return window.NewRules(*r.page.index.Summary().Profile)
}

// merge writes to out the union of a window's parts.
func (r payloadReader) merge(ctx context.Context, parts []archive.Window, out io.Writer) (format.Content, error) {
	rules, err := r.rules()
	if err != nil {
		return format.Content{}, err
	}
	var contents []io.Reader
	for _, part := range parts {
		content, err := r.OpenChecked(ctx, part.Payload)
		if err != nil {
			return format.Content{}, err
		}
		defer content.Close()
		contents = append(contents, content)
	}
	summary, err := window.Union(rules.With(archive.Fields(parts)), contents, out)
	return summary.Content, err
}

// openUnion opens the records of a window's parts, which must be intact.
func (r payloadReader) openUnion(ctx context.Context, revisions []listing.Revision) (io.ReadCloser, error) {
	parts, err := r.intact(ctx, revisions)
	if err != nil {
		return nil, err
	}
	merged, out := io.Pipe()
	go func() {
		_, err := r.merge(ctx, parts, out)
		out.CloseWithError(err)
	}()
	return merged, nil
}

// openAsStored is openUnion, except that it also opens a single part that is altered.
func (r payloadReader) openAsStored(ctx context.Context, revisions []listing.Revision) (content io.ReadCloser, stored storage, err error) {
	if len(revisions) > 1 {
		content, err = r.openUnion(ctx, revisions)
		return content, asCommitted, err
	}
	w, err := r.page.entry(ctx, revisions[0])
	if err == nil {
		stored, err = r.locate(ctx, w.Log, &w.Entry)
	}
	if err == nil {
		content, err = r.Open(ctx, w.Payload)
	}
	return content, stored, err
}
