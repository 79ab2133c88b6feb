package web

import (
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/read/listing"
)

const (
	defaultLimit  = 50
	maxLimit      = 1000
	defaultPoints = 500
	maxPoints     = 5000
)

type windowsAnswer struct {
	Station listing.Station `json:"station"`
	listing.Page
	Open      []openWindow `json:"open"`
	OpenTotal int          `json:"openTotal"`
	correctionsNote
}

func (p *Page) windows(ctx context.Context, args *params) (any, error) {
	q := listing.Query{
		Filter: args.filter(), State: oneOf(args, "state", slices.Concat(listing.States, []listing.State{listing.Corrected})...),
		Before: args.time("before"), After: args.time("after"), Limit: int(args.number("limit", defaultLimit, 1, maxLimit)),
	}
	openOffset := args.number("openOffset", 0, 0, maxCount)
	if args.err != nil {
		return nil, args.err
	}
	open, corrections := overlapping(p.openWindows(ctx, q.Station), q.Filter), p.correcting(q.Station)
	q.CorrectedStarts = corrections.view.Starts(q.Filter)
	page := p.index.Windows(q)
	for i := range page.Windows {
		page.Windows[i].Corrected = corrections.window(ctx, page.Windows[i].Revision)
	}
	return windowsAnswer{p.index.Station(q.Station), page, pageOf(open, openOffset, int64(q.Limit)), len(open), corrections.note()}, nil
}

type seriesAnswer struct {
	listing.Series
	Corrections []correctionSpan `json:"corrections,omitempty"`
	Removals    []removalSpan    `json:"removals,omitempty"`
	correctionsNote
}

func (p *Page) series(ctx context.Context, args *params) (any, error) {
	filter, field, points := args.filter(), args.Get("field"), args.number("points", defaultPoints, 1, maxPoints)
	if known := p.index.Summary(); known.Profile != nil && field != "" && !slices.Contains(known.Fields, field) {
		args.failf("field: choose among %q", known.Fields)
	}
	if args.err != nil {
		return nil, args.err
	}
	corrections := p.correcting(filter.Station)
	parts, spans := corrections.series(ctx, filter, field)
	return seriesAnswer{p.index.Series(filter, field, points, parts...), spans, p.removalsIn(filter), corrections.note()}, nil
}
