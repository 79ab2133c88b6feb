// Package excluding works out which sealed records a correction would exclude or let count again, for `correct` and
// `seal --supersede`. It writes nothing.
package excluding

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Words say why a correction is made, and who decided on it.
type Words struct{ Reason, By string }

// Check returns an error unless the register takes the words.
func (w Words) Check() error { return register.CheckWords(w.Reason, w.By) }

// Plan is the corrections that have yet to be written.
type Plan struct {
	catalog   archive.Catalog
	profile   profile.Profile
	decisions *register.Decisions
	changes   map[change]register.Records
	// standing has the entries that already exclude some of what was asked for.
	standing map[int64]bool
}

// change is what the records of one correction have in common.
type change struct {
	station    index.ID
	field      string
	undoes     int64
	superseded bool
}

func newPlan(ctx context.Context, c archive.Catalog) (p *Plan, err error) {
	p = &Plan{catalog: c, changes: map[change]register.Records{}, standing: map[int64]bool{}}
	if p.profile, err = c.Profile(ctx); errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usagef("nothing of pipeline %s is sealed yet, so there is nothing to correct", c.Pipeline)
	} else if err != nil {
		return nil, err
	}
	p.decisions, err = c.Register().Decisions(ctx)
	return p, err
}

func (c change) correction(w Words) register.Correction {
	return register.Correction{Station: c.station, Field: c.field, Undoes: c.undoes, Superseded: c.superseded, Reason: w.Reason, By: w.By}
}

// add plans a change for one record, unless it would have no effect.
func (p *Plan) add(c change, r index.RecordID) {
	if len(p.decisions.Affected(c.correction(Words{}), register.Records{r})) > 0 {
		p.changes[c] = append(p.changes[c], r)
		return
	}
	for _, e := range p.decisions.Excluded.Of(c.station, r) {
		if e.Covers(c.field) {
			p.standing[e.Entry] = true
		}
	}
}

// Standing returns the entries that already exclude some of what the plan was to exclude, in order.
func (p *Plan) Standing() []int64 { return slices.Sorted(maps.Keys(p.standing)) }

// ordered puts exclusions before what is undone, so that an interruption never leaves two editions counting.
func (p *Plan) ordered() []change {
	return slices.SortedFunc(maps.Keys(p.changes), func(a, b change) int {
		return cmp.Or(cmp.Compare(a.undoes, b.undoes), slices.Compare(a.station[:], b.station[:]), cmp.Compare(a.field, b.field))
	})
}

// Apply has write append each correction. It returns the new entries, also those written before an error.
func (p *Plan) Apply(ctx context.Context, w Words, write func(context.Context, register.Correction, register.Records) ([]int64, error)) (entries []int64, _ error) {
	for _, c := range p.ordered() {
		written, err := write(ctx, c.correction(w), p.changes[c])
		if entries = append(entries, written...); err != nil {
			return entries, err
		}
	}
	return entries, nil
}

// Counts returns how many records the plan excludes, and for how many it takes an exclusion back.
func (p *Plan) Counts() (excluded, restored int) {
	seen := map[bool]map[format.HexHash]bool{false: {}, true: {}}
	for c, records := range p.changes {
		for _, r := range records {
			seen[c.undoes > 0][r.Hash] = true
		}
	}
	return len(seen[false]), len(seen[true])
}

// Effect is what a plan does to one record.
type Effect struct {
	Station string         `json:"station"`
	Time    time.Time      `json:"time"`
	Hash    format.HexHash `json:"hash"`
	// Fields is empty if all are meant.
	Fields []string `json:"fields,omitempty"`
	// Undoes has the entries whose exclusion is taken back, and Remaining those that go on excluding the record.
	Undoes    []int64 `json:"undoes,omitempty"`
	Remaining []int64 `json:"remaining,omitempty"`
	Record    string  `json:"record"`
}

// Preview reads the records that the plan changes, and calls visit with each in order of station and time, until
// that returns false.
func (p *Plan) Preview(ctx context.Context, visit func(Effect) bool) error {
	if len(p.changes) == 0 {
		return nil
	}
	type place struct {
		station index.ID
		start   record.Millis
	}
	var times span
	places, changes := map[place]bool{}, map[format.HexHash][]change{}
	for _, c := range p.ordered() {
		for _, r := range p.changes[c] {
			places[place{c.station, p.profile.WindowStart(record.MillisOf(r.Time))}] = true
			changes[r.Hash] = append(changes[r.Hash], c)
			times.include(r.Time)
		}
	}
	found, err := findWindows(ctx, p.catalog, times.filter(), func(w *format.Window) bool { return places[place{index.IDOf(w.Station), w.Start}] })
	if err != nil {
		return err
	}
	return p.read(ctx, found, nil, func(station string, r *index.Record) bool {
		id := index.RecordIDOf(r.Time, r.Text)
		return changes[id.Hash] == nil || visit(p.effect(Effect{Station: station, Time: id.Time, Hash: id.Hash, Record: string(r.Text)}, changes[id.Hash]))
	})
}

func (p *Plan) effect(e Effect, changes []change) Effect {
	for _, c := range changes {
		if e.Fields = append(e.Fields, c.field); c.undoes > 0 {
			e.Undoes = append(e.Undoes, c.undoes)
		}
	}
	if slices.Contains(e.Fields, "") {
		e.Fields = nil
	}
	for _, exclusion := range p.decisions.Excluded.Of(changes[0].station, index.RecordID{Time: e.Time, Hash: e.Hash}) {
		if e.Undoes != nil && !slices.Contains(e.Undoes, exclusion.Entry) {
			e.Remaining = append(e.Remaining, exclusion.Entry)
		}
	}
	return e
}
