package export

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Removal is an entry of the register that has taken windows which an export would otherwise have had.
type Removal struct {
	Entry  int64     `json:"entry"`
	Kind   string    `json:"kind"` // "expiry" or "erasure"
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	// Windows counts the selected windows that it took, each part by itself. From is the start of the first, and To the end of the last.
	Windows int64     `json:"windows"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
}

func (r Removal) String() string {
	return fmt.Sprintf("%s from %s to %s, by the %s of %s in entry %d of the register. The reason: %s", text.Count(r.Windows, "window"),
		timeText(r.From), timeText(r.To), r.Kind, r.Time.Format(time.DateOnly), r.Entry, text.Safe(r.Reason))
}

func (r *Removal) add(start record.Millis, length time.Duration) {
	if r.Windows++; r.Windows == 1 || start.Time().Before(r.From) {
		r.From = start.Time()
	}
	if end := start.Add(length).Time(); r.Windows == 1 || end.After(r.To) {
		r.To = end
	}
}

// Removed returns what was removed of the selected windows, in the register's order. Found has the revisions that are left.
// Stations, if any are given, narrow the selection.
func (s Selection) Removed(ctx context.Context, found *archive.Sorted, stations ...string) (all []Removal, _ error) {
	entries, length, err := s.removals(ctx)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	places := map[int64]int{}
	for i, entry := range entries {
		r := Removal{Entry: entry.Index(), Kind: "expiry", Time: entry.Entry.Time, Reason: entry.Entry.Removal.Reason}
		if entry.Entry.Removal.Erases() {
			r.Kind = "erasure"
		}
		if len(stations) == 0 || slices.ContainsFunc(stations, func(station string) bool { return index.IDOf(station) == entry.Removed.Station }) {
			for _, start := range s.Filter.Erased(entry, length) {
				r.add(start, length)
			}
		}
		all, places[r.Entry] = append(all, r), i
	}
	for w, err := range found.All(ctx) {
		if err != nil {
			return nil, err
		}
		if !w.Expired() || w.Window.Revision > 0 || len(stations) > 0 && !slices.Contains(stations, w.Window.Station) {
			continue
		}
		place, known := places[w.Payload.Removal]
		if !known {
			return nil, fault.Evidencef("entry %d of the register was there, and is gone; run `epochseal verify`", w.Payload.Removal)
		}
		all[place].add(w.Window.Start, length)
	}
	return slices.DeleteFunc(all, func(r Removal) bool { return r.Windows == 0 }), nil
}

// removals returns the register's entries of that kind, and if there are any, the length of a window.
func (s Selection) removals(ctx context.Context) ([]*register.Segment, time.Duration, error) {
	if s.Checked != nil {
		return s.Checked.Decisions.Removals().All(), s.Checked.Profile.Window(), nil
	}
	removals, err := s.Catalog.Register().Removals(ctx)
	if err != nil || len(removals.All()) == 0 {
		return nil, 0, err
	}
	p, err := s.Catalog.Profile(ctx)
	return removals.All(), p.Window(), err
}
