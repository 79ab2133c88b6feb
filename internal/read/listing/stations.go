package listing

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Station summarizes one station's sealed windows.
type Station struct {
	Name string `json:"station"`
	Totals
	// Unanchored counts the windows that no confirmed head covers.
	Unanchored int64 `json:"unanchored"`
	// From is the start of the first window, and To is the end of the last.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	Logs []string  `json:"logs"`
}

// Station returns the summary of a station. It has only Name if the station has no sealed window.
func (x *Index) Station(name string) Station {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.summarize(name)
}

func (x *Index) summarize(name string) Station {
	s := x.stations[name]
	if s == nil {
		return Station{Name: name}
	}
	view := Station{Name: name, Totals: s.totals, From: s.rows[0].start().Time(), To: x.profile.WindowEnd(s.rows[len(s.rows)-1].start()).Time()}
	waiting := false
	for _, number := range s.logs {
		l := x.logs[number]
		view.Logs, waiting = append(view.Logs, l.id.String()), waiting || l.anchored < l.tree.Size
	}
	if waiting {
		view.Unanchored = int64(x.count(s.rows, &Query{State: Sealed}))
	}
	slices.Sort(view.Logs)
	return view
}

// Stations returns the stations that search selects, in order of their names.
func (x *Index) Stations(search Search) (stations []Station) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, name := range x.names {
		if search.Matches(name) {
			stations = append(stations, x.summarize(name))
		}
	}
	return stations
}

// Search selects the stations whose names contain a text. The zero Search selects all.
type Search struct{ folded string }

// NewSearch returns a search that ignores case, accents, and spaces around text.
func NewSearch(text string) Search { return Search{fold(strings.TrimSpace(text))} }

// Matches reports whether s selects the station.
func (s Search) Matches(name string) bool {
	return s.folded == "" || strings.Contains(fold(name), s.folded)
}

func fold(text string) string {
	withoutAccent := func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}
	return strings.Map(withoutAccent, norm.NFKD.String(cases.Fold().String(text)))
}
