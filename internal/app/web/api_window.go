package web

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/corrected"
	"github.com/epochseal/epochseal/internal/read/listing"
)

// maxCount is the greatest count or offset that the format allows.
const maxCount = 1<<53 - 1

// target parses the parameters station and at, which identify a window.
func (p *params) target() (station string, at time.Time) {
	station = p.required("station")
	if p.required("at") != "" {
		at = *p.time("at")
	}
	return station, at
}

type windowAnswer struct {
	Parts []partAnswer `json:"parts"`
	Open  []openWindow `json:"open"`
	// Corrected is of the union of the latest revisions.
	Corrected *corrected.Window `json:"corrected,omitzero"`
	Removals  []removalSpan     `json:"removals,omitempty"`
	correctionsNote
}

type partAnswer struct {
	Log       string             `json:"log"`
	Revisions []listing.Revision `json:"revisions"`
}

func (p *Page) window(ctx context.Context, args *params) (any, error) {
	station, at := args.target()
	if args.err != nil {
		return nil, args.err
	}
	answer := windowAnswer{Open: overlapping(p.openWindows(ctx, station), archive.At(station, at)), Removals: p.removalsIn(archive.At(station, at))}
	parts, corrections := p.index.Parts(station, at), p.correcting(station)
	for _, revisions := range parts {
		latest := &revisions[len(revisions)-1]
		latest.Corrected = corrections.window(ctx, *latest)
		answer.Parts = append(answer.Parts, partAnswer{latest.Log, revisions})
	}
	answer.Corrected = corrections.window(ctx, latestOf(parts)...)
	answer.correctionsNote = corrections.note()
	if answer.Parts == nil && len(answer.Open) == 0 && answer.Removals == nil {
		return nil, p.notFound(noWindow)
	}
	return answer, nil
}

const noWindow = "that station has no sealed window at that time"

// notFound says that a window does not exist only if every log has been read to its end.
func (p *Page) notFound(what string) error {
	if err := p.ready(); err != nil {
		return statusErrorf(http.StatusServiceUnavailable, "%v", err)
	}
	for _, l := range p.index.Summary().Logs {
		if l.Problem != nil {
			return fmt.Errorf("it is not known whether this window exists, since log %s cannot be read to its end: %w", l.ID, l.Problem)
		}
	}
	return statusErrorf(http.StatusNotFound, "%s", what)
}

// choose returns one revision of each window part that matches the parameters station, at, log and
// revision. It leaves out expired parts, unless all are.
func (p *Page) choose(args *params) (chosen []listing.Revision, err error) {
	station, at := args.target()
	log, revision := args.Get("log"), args.number("revision", -1, 0, maxCount)
	if args.err != nil {
		return nil, args.err
	}
	parts := p.index.Parts(station, at)
	if len(parts) == 0 {
		if removals := p.removalsIn(archive.At(station, at)); removals != nil && p.ready() == nil {
			return nil, errRemoved(removals[0].Entry)
		}
		return nil, p.notFound(noWindow)
	}
	for _, revisions := range parts {
		for _, r := range slices.Backward(revisions) {
			if (log == "" || r.Log == log) && (revision < 0 || r.Revision == revision) {
				chosen = append(chosen, r)
				break
			}
		}
	}
	if len(chosen) == 0 {
		return nil, p.notFound("the window has no such log or revision")
	}
	if kept := withRecords(chosen); len(kept) > 0 {
		return kept, nil
	}
	return chosen, nil
}

// chooseOne is like choose, but requires that exactly one checkpoint matches. The anchor is nil if
// that checkpoint is not anchored yet.
func (p *Page) chooseOne(ctx context.Context, args *params) (w archive.Window, anchor *ledger.Anchor, err error) {
	chosen, err := p.choose(args)
	if err != nil {
		return w, nil, err
	}
	if len(chosen) > 1 {
		return w, nil, fault.Usagef("the window has parts in %d logs; name one, as in log=%s", len(chosen), chosen[0].Log)
	}
	if r := chosen[0]; slices.Contains(r.States, listing.Anchored) {
		anchor = p.ledger.Load().heads.Covering(r.LogID, r.Index)
	}
	w, err = p.entry(ctx, chosen[0])
	return w, anchor, err
}

type checkpointAnswer struct {
	Checkpoint    jsontext.Value `json:"checkpoint"`
	Origin        string         `json:"origin"`
	Index         int64          `json:"index"`
	PayloadPath   string         `json:"payloadPath"`
	PayloadOffset int64          `json:"payloadOffset"`
	Anchor        *ledger.Anchor `json:"anchor,omitzero"`
}

func (p *Page) checkpoint(ctx context.Context, args *params) (any, error) {
	w, anchor, err := p.chooseOne(ctx, args)
	if err != nil {
		return nil, err
	}
	return checkpointAnswer{w.Raw, w.Log.Origin(), w.Index, w.Payload.Path, w.Payload.Offset, anchor}, nil
}

type unionAnswer struct {
	Records    int64          `json:"recordCount"`
	Conflicts  int64          `json:"conflicts"`
	Root       string         `json:"merkleRoot"`
	Aggregates jsontext.Value `json:"aggregates"`
}

func (p *Page) union(ctx context.Context, args *params) (any, error) {
	chosen, err := p.choose(args)
	if err != nil {
		return nil, err
	}
	payloads := p.newPayloadReader()
	parts, err := payloads.intact(ctx, chosen)
	if err != nil {
		return nil, err
	}
	content, err := payloads.merge(ctx, parts, io.Discard)
	return unionAnswer{content.Records, content.Conflicts, hex.EncodeToString(content.Root[:]), content.Aggregates}, err
}
