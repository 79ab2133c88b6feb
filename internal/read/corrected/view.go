// Package corrected says what the corrections in force make of sealed windows. It is the one source of the member
// `corrected` in listings, exports and the API. Like them, it shows what the archive states, and is no audit.
package corrected

import (
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
)

// View is a pipeline's corrections at one time. It never changes, and is safe for concurrent use. The zero value
// has no correction.
type View struct {
	// size is the number of the register's entries that have been looked at.
	size      int64
	decisions register.Decisions
	// These are set only if a correction is in force. starts has the windows that hold an excluded record, in order.
	starts  map[index.ID][]record.Millis
	profile profile.Profile
	reader  *index.Reader
}

// Load reads the corrections of a pipeline, which need not have a register.
func Load(ctx context.Context, c archive.Catalog) (*View, error) { return new(View).Refreshed(ctx, c) }

// Refreshed returns the view as it is now, and reads only the entries that are new. With an error it returns v.
func (v *View) Refreshed(ctx context.Context, c archive.Catalog) (*View, error) {
	size, err := c.Register().Size(ctx, v.size)
	if err != nil || size == v.size {
		return v, err
	}
	newest, err := c.Register().Known(ctx, size-1)
	if err != nil {
		return v, err
	}
	if newest.LastDecision() == v.decisions.Last {
		same := *v
		same.size = size
		return &same, nil
	}
	next := &View{size: size}
	for _, s := range v.decisions.Corrections {
		if err := next.decisions.Add(s); err != nil {
			return v, err
		}
	}
	if err := c.Register().ReadDecisions(ctx, newest, &next.decisions); err != nil {
		return v, err
	}
	if err := next.findWindows(ctx, c); err != nil {
		return v, err
	}
	return next, nil
}

func (v *View) findWindows(ctx context.Context, c archive.Catalog) (err error) {
	if len(v.decisions.Corrections) == 0 {
		return nil
	}
	if v.profile, err = c.Profile(ctx); err != nil {
		return err
	}
	return v.findStarts()
}

// Of returns the view of decisions that the caller has read, which cannot be refreshed.
func Of(p profile.Profile, d *register.Decisions) (*View, error) {
	v := &View{decisions: *d, profile: p}
	return v, v.findStarts()
}

func (v *View) findStarts() (err error) {
	v.starts = map[index.ID][]record.Millis{}
	for _, s := range v.decisions.Corrections {
		station := s.Entry.Correction.Station
		if v.starts[station] != nil {
			continue
		}
		var starts []record.Millis
		for _, t := range v.decisions.Excluded.Times(station) {
			starts = append(starts, v.profile.WindowStart(t.Millis()))
		}
		if len(starts) > 0 {
			v.starts[station] = slices.Compact(starts)
		}
	}
	v.reader, err = index.NewReader(v.profile, v.profile.Aggregate, &v.decisions.Excluded)
	return err
}

// Entries counts the register's corrections, with those that undo others. Of two views of a pipeline, those with
// the same count give the same answers.
func (v *View) Entries() int { return len(v.decisions.Corrections) }

// Exclusions returns what is excluded. The caller must not change it.
func (v *View) Exclusions() *index.Exclusions { return &v.decisions.Excluded }

// Windows counts the windows that a correction in force touches.
func (v *View) Windows() (n int) {
	for _, starts := range v.starts {
		n += len(starts)
	}
	return n
}

// Covers reports whether the correction in the given entry, which must be one, is about field.
func (v *View) Covers(entry int64, field string) bool {
	return index.Exclusion{Field: v.decisions.Correction(entry).Entry.Correction.Field}.Covers(field)
}

// Touches reports whether a correction in force names a record in any window that f selects.
func (v *View) Touches(f archive.Filter) bool {
	if f.Station != "" {
		return len(v.Starts(f)) > 0
	}
	for _, starts := range v.starts {
		if len(v.within(starts, f)) > 0 {
			return true
		}
	}
	return false
}

// TouchesWindow reports whether a correction in force names a record in one window.
func (v *View) TouchesWindow(key record.Key) bool {
	if len(v.starts) == 0 {
		return false
	}
	_, touched := slices.BinarySearch(v.starts[index.IDOf(key.Station)], key.Start)
	return touched
}

// Starts returns, in order, the starts of the windows of f's station that f selects and a correction in force
// touches. The caller must not change them.
func (v *View) Starts(f archive.Filter) []record.Millis {
	if len(v.starts) == 0 {
		return nil
	}
	return v.within(v.starts[index.IDOf(f.Station)], f)
}

func (v *View) within(starts []record.Millis, f archive.Filter) []record.Millis {
	if f.From != nil {
		first, _ := slices.BinarySearch(starts, v.profile.WindowStart(record.MillisOf(*f.From)))
		starts = starts[first:]
	}
	if f.To != nil {
		end, _ := slices.BinarySearch(starts, record.MillisOf(f.To.Add(-1))+1)
		starts = starts[:end]
	}
	return starts
}

// Excluding returns the corrections in force that name a canonical record, by their entries.
func (v *View) Excluding(text []byte) ([]*register.Segment, error) {
	if len(v.starts) == 0 {
		return nil, nil
	}
	checker, err := canon.NewChecker(v.profile)
	if err != nil {
		return nil, err
	}
	fields, err := checker.Check(text)
	if err != nil {
		return nil, err
	}
	return v.Naming(string(fields.Station), fields.Time, text), nil
}

// Naming is Excluding for a record whose station and time are known.
func (v *View) Naming(station string, t record.Instant, text []byte) (corrections []*register.Segment) {
	for _, e := range v.decisions.Excluded.Of(index.IDOf(station), index.RecordIDOf(t, text)) {
		corrections = append(corrections, v.decisions.Correction(e.Entry))
	}
	return corrections
}
