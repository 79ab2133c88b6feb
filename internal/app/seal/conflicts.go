package seal

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/write/control"
)

// These constants limit the work spent on the conflict report, and its length. They do not limit
// the totals in Conflicts.Count and Conflicts.Windows.
const (
	maxConflictedWindows = 20_000
	maxComparedConflicts = 50_000
	maxConflictGroups    = 6
	examplesPerGroup     = 3
)

// Conflicts reports on the windows that were just sealed. Its own members are about all records that
// share their instant with the one before, as a checkpoint's conflicts are.
type Conflicts struct {
	Pairs
	// Disagreeing are the conflicts that window.ConflictFinder finds, and that people are shown.
	Disagreeing Pairs `json:"disagreeing"`
	// Uncompared counts the windows that Disagreeing leaves out, because of the limits above.
	Uncompared int64 `json:"uncompared,omitzero"`
}

// Pairs sums up records that were each paired with an earlier one of their instant.
type Pairs struct {
	Count   int64 `json:"count"`
	Windows int64 `json:"windows"`
	// Groups starts with the groups in which an aggregated field differs. Because of the limits
	// above, their counts may add up to less than Count.
	Groups []ConflictGroup `json:"groups"`
}

// ConflictGroup collects the conflicts whose records differ in the same fields.
type ConflictGroup struct {
	Fields     []string   `json:"fields"`
	Aggregated bool       `json:"aggregated"` // whether the profile aggregates any of Fields
	Count      int64      `json:"count"`
	Examples   []Conflict `json:"examples"`
}

// Conflict is a pair of different records with the same station and time.
type Conflict struct {
	Station string `json:"station"`
	Time    string `json:"time"`
	// Revised reports whether the two records were sealed in different revisions. If so,
	// FieldDifference.Second holds the values of the later one.
	Revised     bool              `json:"revised"`
	Differences []FieldDifference `json:"differences"`

	instant record.Instant
	records [2][]byte
	only    []string // the fields that Differences is limited to, or nil
}

// FieldDifference holds a field's value in both records. It is nil for a record that lacks the
// field.
type FieldDifference struct {
	Field  string         `json:"field"`
	First  jsontext.Value `json:"first,omitzero"`
	Second jsontext.Value `json:"second,omitzero"`
}

// conflictedWindows tracks the latest revision of each window that has conflicts.
type conflictedWindows struct {
	latest         map[record.Key]conflictedWindow
	count, windows int64
}

type conflictedWindow struct {
	payload   format.Payload
	conflicts int64
}

func (c *conflictedWindows) add(commit control.Commit) {
	for i := range commit.Entries {
		entry := &commit.Entries[i]
		if entry.Window == nil || entry.Window.Conflicts == 0 {
			continue
		}
		before, known := c.latest[entry.Window.Key]
		c.count += entry.Window.Conflicts - before.conflicts
		if !known {
			c.windows++
		}
		if c.latest == nil {
			c.latest = map[record.Key]conflictedWindow{}
		}
		if known || len(c.latest) < maxConflictedWindows {
			c.latest[entry.Window.Key] = conflictedWindow{entry.Payload, entry.Window.Conflicts}
		}
	}
}

// conflictFinder reads payloads from the archive to find the conflicting records.
type conflictFinder struct {
	log                    archive.Log
	payloads               *pack.Reader
	rules                  *window.Rules
	profile                profile.Profile
	neighbors, disagreeing Pairs
}

func (c *conflictedWindows) explain(ctx context.Context, log archive.Log, p profile.Profile) (Conflicts, error) {
	rules, err := window.NewRules(p)
	if err != nil {
		return Conflicts{}, err
	}
	f := conflictFinder{log: log, payloads: pack.NewReader(log.Archive), rules: rules, profile: p}
	for _, key := range slices.SortedFunc(maps.Keys(c.latest), record.Key.Compare) {
		if err := f.addWindow(ctx, key.Station, c.latest[key].payload); err != nil {
			return Conflicts{}, err
		}
	}
	err = cmp.Or(f.rank(ctx, &f.neighbors), f.rank(ctx, &f.disagreeing))
	return Conflicts{Pairs{c.count, c.windows, f.neighbors.Groups}, f.disagreeing, c.windows - int64(len(c.latest))}, err
}

// rank keeps the groups that matter most, and puts the records of their examples in order.
func (f *conflictFinder) rank(ctx context.Context, pairs *Pairs) error {
	rank := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(pairs.Groups, func(a, b ConflictGroup) int {
		return cmp.Or(rank[a.Aggregated]-rank[b.Aggregated], cmp.Compare(b.Count, a.Count))
	})
	pairs.Groups = pairs.Groups[:min(len(pairs.Groups), maxConflictGroups)]
	for _, group := range pairs.Groups {
		for i := range group.Examples {
			if err := f.orderBySealing(ctx, &group.Examples[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *conflictFinder) lines(ctx context.Context, payload format.Payload) iter.Seq2[window.Line, error] {
	return func(yield func(window.Line, error) bool) {
		content, err := f.payloads.Open(ctx, payload)
		if err != nil {
			yield(window.Line{}, err)
			return
		}
		defer content.Close()
		f.rules.Lines(content)(yield)
	}
}

func (f *conflictFinder) addWindow(ctx context.Context, station string, payload format.Payload) error {
	var previous window.Line
	finder, before := f.rules.NewConflictFinder(), f.disagreeing.Count
	for line, err := range f.lines(ctx, payload) {
		if err != nil {
			return err
		}
		if previous.Text != nil && line.Time == previous.Time {
			f.addPair(&f.neighbors, station, previous, line, nil)
		}
		if earlier := finder.Add(line); earlier != nil {
			f.addPair(&f.disagreeing, station, window.Line{Time: line.Time, Text: earlier}, line, finder.Disputed())
		}
		previous = window.Line{Time: line.Time, Text: append(previous.Text[:0], line.Text...)}
	}
	f.disagreeing.Windows += min(1, f.disagreeing.Count-before)
	return nil
}

// addPair counts a pair, and groups it by its differences in the fields that only names, or in all if that is nil.
func (f *conflictFinder) addPair(pairs *Pairs, station string, a, b window.Line, only []string) {
	const maxKinds = 64
	if pairs.Count++; pairs.Count > maxComparedConflicts {
		return
	}
	differences := f.differences(a.Text, b.Text, only)
	var group ConflictGroup
	for _, d := range differences {
		group.Fields = append(group.Fields, d.Field)
		group.Aggregated = group.Aggregated || slices.Contains(f.profile.Aggregate, d.Field)
	}
	i := slices.IndexFunc(pairs.Groups, func(g ConflictGroup) bool { return slices.Equal(g.Fields, group.Fields) })
	if i < 0 {
		if len(pairs.Groups) == maxKinds {
			return
		}
		i, pairs.Groups = len(pairs.Groups), append(pairs.Groups, group)
	}
	pairs.Groups[i].Count++
	if len(pairs.Groups[i].Examples) < examplesPerGroup {
		pairs.Groups[i].Examples = append(pairs.Groups[i].Examples, Conflict{
			Station: station, Time: a.Time.Time().Format(time.RFC3339Nano), Differences: differences,
			instant: a.Time, records: [2][]byte{bytes.Clone(a.Text), bytes.Clone(b.Text)}, only: only,
		})
	}
}

// differences leaves out the salt, in which any two records differ.
func (f *conflictFinder) differences(a, b []byte, only []string) []FieldDifference {
	all := differingFields(nil, canon.WithoutSalt(&f.profile, a), canon.WithoutSalt(&f.profile, b))
	return slices.DeleteFunc(all, func(d FieldDifference) bool { return only != nil && !slices.Contains(only, d.Field) })
}

// differingFields lists the fields in which a and b differ. Both are canonical, so equal values
// have equal text.
func differingFields(path profile.Path, a, b jsontext.Value) (differences []FieldDifference) {
	if bytes.Equal(a, b) {
		return nil
	}
	var left, right map[string]jsontext.Value
	if a.Kind() != '{' || b.Kind() != '{' || json.Unmarshal(a, &left) != nil || json.Unmarshal(b, &right) != nil {
		return []FieldDifference{{path.String(), a, b}}
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(left)), maps.Keys(right))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		differences = append(differences, differingFields(append(slices.Clip(path), key), left[key], right[key])...)
	}
	return differences
}

// orderBySealing finds out which of a conflict's records was sealed first. It sets c.Revised, and
// puts the earlier record first in c.Differences.
func (f *conflictFinder) orderBySealing(ctx context.Context, c *Conflict) error {
	for revision, err := range f.log.Windows(ctx, archive.At(c.Station, c.instant.Time())) {
		if err != nil {
			return err
		}
		if revision.Expired() {
			continue
		}
		var has [2]bool
		for line, err := range f.lines(ctx, revision.Payload) {
			if err != nil {
				return err
			}
			if line.Time.Compare(c.instant) > 0 {
				break
			}
			has = [2]bool{has[0] || bytes.Equal(line.Text, c.records[0]), has[1] || bytes.Equal(line.Text, c.records[1])}
		}
		c.Revised = has[0] != has[1]
		if c.Revised && has[1] {
			c.Differences = f.differences(c.records[1], c.records[0], c.only)
		}
		if has[0] || has[1] {
			break
		}
	}
	return nil
}
