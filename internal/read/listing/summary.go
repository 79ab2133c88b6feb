package listing

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Summary is a view of the whole index.
type Summary struct {
	// Loaded is false until the archive has been read to its end once.
	Loaded bool
	// Problem is why the archive could not be listed.
	Problem error
	// Changes increases whenever the result of a query may have changed.
	Changes int64
	// Profile is nil until a log has been read.
	Profile *profile.Profile
	// Fields are those that the profile or any mapping aggregates, in order.
	Fields   []string
	Stations int
	Totals
	Rejects map[record.Reason]int64
	Logs    []Log
}

// Log is how far one log has been read and anchored, in entries.
type Log struct {
	ID                         format.LogID
	Entries, Anchored, Settled int64
	Problem                    error
}

// Summary returns a snapshot that later refreshes do not modify.
func (x *Index) Summary() Summary {
	x.mu.RLock()
	defer x.mu.RUnlock()
	s := Summary{x.loaded, x.problem, x.changes, x.profile, x.fields, len(x.names), x.totals, maps.Clone(x.rejects), nil}
	for _, l := range x.logs {
		s.Logs = append(s.Logs, Log{l.id, l.tree.Size, l.anchored, l.settled, l.problem})
	}
	slices.SortFunc(s.Logs, func(a, b Log) int { return a.ID.Compare(b.ID) })
	return s
}

// Station summarizes one station's sealed windows.
type Station struct {
	Name string `json:"station"`
	Totals
	// From is the start of the first window, and To is the end of the last.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	Logs []string  `json:"logs"`
}

// Station returns the summary of a station. It has only Name if the station has no sealed window.
func (x *Index) Station(name string) Station {
	x.mu.RLock()
	defer x.mu.RUnlock()
	s := x.stations[name]
	if s == nil {
		return Station{Name: name}
	}
	view := Station{name, s.totals, s.rows[0].start().Time(), x.profile.WindowEnd(s.rows[len(s.rows)-1].start()).Time(), nil}
	for _, number := range s.logs {
		view.Logs = append(view.Logs, x.logs[number].id.String())
	}
	slices.Sort(view.Logs)
	return view
}

// Search selects the stations whose names sort after After and contain Text, ignoring case.
type Search struct{ After, Text string }

// Matches reports whether s selects the station.
func (s Search) Matches(name string) bool {
	return name > s.After && (s.Text == "" || strings.Contains(strings.ToLower(name), strings.ToLower(s.Text)))
}

// Names returns, in order, the first limit stations that search selects.
func (x *Index) Names(search Search, limit int) (names []string) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	first, _ := slices.BinarySearch(x.names, search.After)
	for _, name := range x.names[first:] {
		if len(names) == limit {
			break
		}
		if search.Matches(name) {
			names = append(names, name)
		}
	}
	return names
}
