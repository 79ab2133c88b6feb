package web

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/read/listing"
)

type stationsAnswer struct {
	Stations []stationAnswer `json:"stations"`
	Next     string          `json:"next,omitempty"`
	// Total counts the matching stations on all pages, and Skipped those on earlier ones.
	Total   int   `json:"total"`
	Skipped int64 `json:"skipped"`
}

type stationAnswer struct {
	listing.Station
	Open      int64 `json:"open"`
	Corrected int64 `json:"corrected"`
}

// windowsIn counts a station's windows in each state.
var windowsIn = map[string]func(*stationAnswer) int64{
	"open":      func(s *stationAnswer) int64 { return s.Open },
	"sealed":    func(s *stationAnswer) int64 { return s.Unanchored },
	"anchored":  func(s *stationAnswer) int64 { return s.Windows - s.Unanchored },
	"amended":   func(s *stationAnswer) int64 { return s.Amended },
	"conflict":  func(s *stationAnswer) int64 { return s.InConflict },
	"corrected": func(s *stationAnswer) int64 { return s.Corrected },
}

// rankings has the figures by which stations can be sorted, the greatest first.
var rankings = func() map[string]func(*stationAnswer) int64 {
	by := maps.Clone(windowsIn)
	by["windows"] = func(s *stationAnswer) int64 { return s.Windows }
	by["records"] = func(s *stationAnswer) int64 { return s.Records }
	by["silence"] = func(s *stationAnswer) int64 {
		if s.Open > 0 {
			return math.MinInt64
		}
		return -s.To.UnixMilli()
	}
	return by
}()

func (p *Page) stations(ctx context.Context, args *params) (any, error) {
	inState, rank := windowsIn[oneOf(args, "state", slices.Sorted(maps.Keys(windowsIn))...)], rankings[oneOf(args, "sort", slices.Sorted(maps.Keys(rankings))...)]
	offset, limit := args.paging()
	after := args.Get("after")
	if after != "" && rank != nil {
		args.failf("after follows the order of names; with sort, give offset")
	}
	if args.err != nil {
		return nil, args.err
	}
	all := p.matchingStations(ctx, listing.NewSearch(args.Get("search")))
	if inState != nil {
		all = slices.DeleteFunc(all, func(s stationAnswer) bool { return inState(&s) == 0 })
	}
	if rank != nil {
		slices.SortStableFunc(all, func(a, b stationAnswer) int { return cmp.Compare(rank(&b), rank(&a)) })
	} else {
		offset += int64(sort.Search(len(all), func(i int) bool { return all[i].Name > after }))
	}
	answer := stationsAnswer{Stations: pageOf(all, offset, limit), Total: len(all), Skipped: min(offset, int64(len(all)))}
	if rank == nil && offset+limit < int64(len(all)) {
		answer.Next = all[offset+limit-1].Name
	}
	return answer, nil
}

// matchingStations returns, in order of their names, the stations with a sealed or an open window that search selects.
func (p *Page) matchingStations(ctx context.Context, search listing.Search) (all []stationAnswer) {
	open, corrections := map[string]int64{}, p.corrections.Load().view
	for _, w := range p.openWindows(ctx, "") {
		open[w.station]++
	}
	for _, s := range p.index.Stations(search) {
		all = append(all, stationAnswer{s, open[s.Name], int64(len(corrections.Starts(archive.Filter{Station: s.Name})))})
		delete(open, s.Name)
	}
	for name, windows := range open {
		if search.Matches(name) {
			all = append(all, stationAnswer{Station: listing.Station{Name: name}, Open: windows})
		}
	}
	slices.SortFunc(all, func(a, b stationAnswer) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
