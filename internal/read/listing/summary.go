package listing

import (
	"maps"
	"slices"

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
