package web

import (
	"context"
	"fmt"
	"slices"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/listing"
)

const (
	defaultLimit  = 50
	maxLimit      = 1000
	defaultPoints = 500
	maxPoints     = 5000
)

type statusAnswer struct {
	Pipeline string           `json:"pipeline"`
	Profile  *profile.Profile `json:"profile,omitzero"`
	// FurtherAggregates are the fields that some log aggregates beyond the profile's.
	FurtherAggregates []string `json:"furtherAggregates,omitempty"`
	Loaded            bool     `json:"loaded"`
	Problem           string   `json:"problem,omitempty"`
	Change            string   `json:"change"`
	Stations          int      `json:"stations"`
	listing.Totals
	// Open is nil if this process runs no pipeline.
	Open    *int64                  `json:"open,omitzero"`
	Rejects map[record.Reason]int64 `json:"rejects"`
	Logs    []logStatus             `json:"logs"`
	Ledger  ledgerStatus            `json:"ledger"`
	Keys    []string                `json:"keys"`
	correctionsNote
}

type logStatus struct {
	Log      string `json:"log"`
	Entries  int64  `json:"entries"`
	Anchored int64  `json:"anchored"`
	Settled  int64  `json:"settled"`
	Problem  string `json:"problem,omitempty"`
}

type ledgerStatus struct {
	Kind    string `json:"kind"`
	Name    string `json:"name,omitempty"`
	Read    bool   `json:"read"`
	Notice  string `json:"notice,omitempty"`
	Problem string `json:"problem,omitempty"`
}

func (p *Page) status(ctx context.Context, _ *params) (any, error) {
	summary, view := p.index.Summary(), p.ledger.Load()
	answer := statusAnswer{
		Pipeline: p.Workspace.Catalog.Pipeline, Profile: summary.Profile, Loaded: summary.Loaded, Problem: errorText(summary.Problem),
		Stations: summary.Stations, Totals: summary.Totals, Rejects: summary.Rejects, Keys: view.keys,
		Ledger: ledgerStatus{Kind: ledger.MultiChain, Read: view.heads != nil, Problem: errorText(view.problem)},
	}
	if summary.Profile != nil {
		answer.FurtherAggregates = summary.Profile.Beyond(summary.Fields)
	}
	for _, l := range summary.Logs {
		answer.Logs = append(answer.Logs, logStatus{l.ID.String(), l.Entries, l.Anchored, l.Settled, errorText(l.Problem)})
	}
	if p.Workspace.Options.LocalLedger() {
		if answer.Ledger.Kind = ledger.Local; p.Workspace.OnlyLocalLedger(ctx) {
			answer.Ledger.Notice = ledger.LocalNotice
		}
	} else if view.heads != nil {
		answer.Ledger.Name = view.heads.Ledger.Name
	}
	var open, read int64
	if p.Partitions != nil {
		for _, partition := range p.Partitions() {
			status := partition.Status()
			open, read = open+status.Open.Count(), read+status.ReadTo
		}
		answer.Open = &open
	}
	corrections := p.correcting("")
	answer.correctionsNote = corrections.note()
	answer.Change = fmt.Sprintf("%d.%d.%d.%t", summary.Changes+int64(corrections.view.Entries()), open, read, summary.Loaded)
	return answer, nil
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

type stationsAnswer struct {
	Stations []stationAnswer `json:"stations"`
	Next     string          `json:"next,omitempty"`
}

type stationAnswer struct {
	listing.Station
	Open int `json:"open"`
}

func (p *Page) stations(ctx context.Context, args *params) (any, error) {
	search := listing.Search{After: args.Get("after"), Text: args.Get("search")}
	limit := int(args.number("limit", defaultLimit, 1, maxLimit))
	if args.err != nil {
		return nil, args.err
	}
	names, open := p.index.Names(search, limit+1), map[string]int{}
	for _, w := range p.openWindows(ctx, "") {
		if search.Matches(w.station) {
			names = append(names, w.station)
			open[w.station]++
		}
	}
	slices.Sort(names)
	var answer stationsAnswer
	if names = slices.Compact(names); len(names) > limit {
		names, answer.Next = names[:limit], names[limit-1]
	}
	for _, name := range names {
		answer.Stations = append(answer.Stations, stationAnswer{p.index.Station(name), open[name]})
	}
	return answer, nil
}

type windowsAnswer struct {
	Station listing.Station `json:"station"`
	listing.Page
	Open []openWindow `json:"open"`
	correctionsNote
}

func (p *Page) windows(ctx context.Context, args *params) (any, error) {
	q := listing.Query{
		Filter: args.filter(), State: listing.State(args.Get("state")), Before: args.time("before"), After: args.time("after"),
		Limit: int(args.number("limit", defaultLimit, 1, maxLimit)),
	}
	if q.State != "" && !slices.Contains(listing.States, q.State) {
		args.failf("state: choose among %v", listing.States)
	}
	if args.err != nil {
		return nil, args.err
	}
	open := overlapping(p.openWindows(ctx, q.Station), q.Filter)
	page, corrections := p.index.Windows(q), p.correcting(q.Station)
	for i := range page.Windows {
		page.Windows[i].Corrected = corrections.window(ctx, page.Windows[i].Revision)
	}
	return windowsAnswer{p.index.Station(q.Station), page, open[:min(len(open), q.Limit)], corrections.note()}, nil
}

type seriesAnswer struct {
	listing.Series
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
	parts := corrections.series(ctx, filter, field)
	return seriesAnswer{p.index.Series(filter, field, points, parts...), corrections.note()}, nil
}
