package seal

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/file"
)

const maxDoubts = 10

// profileFlags are those of the ways out that contradict a profile once it is fixed.
var profileFlags = []string{"station-field", "time-field", "aggregate", "missing"}

// try reads a file as it was detected, and notes the doubts. It reads the file to its end only if
// the flags and the profile leave something open, or if the user has asked for a look before sealing.
func (j *job) try(ctx context.Context, f *file.File, under profile.Profile) (*detect.Trial, error) {
	o, fixed := &j.Reading, j.fixed
	p := detect.Proposal{Profile: under, Given: o.Given, Fixed: fixed, KeepsRejects: j.Strict, MissingIn: o.MissingIn}
	if len(o.TimeColumns) > 0 {
		p.Given.TimeField = p.Profile.TimeField
	}
	decided := fixed || (o.Given.StationField != "" || o.Station != "" || o.StationByFile) && p.Given.TimeField != "" && o.Given.Aggregate != nil
	whole := !decided || j.DryRun || j.Strict
	progress, end := j.observer.Working("Checking " + f.Name)
	defer end()
	trial, err := f.Try(ctx, p, whole, progress)
	if err == nil && !whole && !fixed && trial.Unmatched(trial.Aggregated()) != nil { // The field may begin later.
		trial, err = f.Try(ctx, p, true, progress)
	}
	if err == nil {
		f.Doubts, j.spans[f] = append(f.Doubts, trial.Doubts()...), trial.Spans()
		f.CompareWith(j.lastReading, trial)
		for _, pair := range o.MissingIn {
			name := trial.Resolve([]string{pair[:max(strings.LastIndexByte(pair, '='), 0)]})[0]
			j.marksField[pair] = j.marksField[pair] || trial.Has(name) || fixed && slices.Contains(under.Aggregate, name)
		}
	}
	return trial, err
}

// tryUnderProfile tries a file for a pipeline that exists. Its log may aggregate further fields than
// its profile, but that is slow to find out, and matters only to a file that has none of the others.
func (j *job) tryUnderProfile(ctx context.Context, f *file.File) error {
	ofText := slices.Clip(f.Doubts)
	trial, err := j.try(ctx, f, j.plan.Profile.Aggregating(j.Conversion.Aggregate))
	if err != nil {
		return err
	}
	given := trial.Resolve(j.Conversion.Aggregate)
	if slices.Equal(given, j.Conversion.Aggregate) && !slices.ContainsFunc(f.Doubts, isEmpty) && len(j.plan.Profile.Beyond(given)) == 0 {
		return nil
	}
	logged, err := j.loggedAggregates(ctx)
	if err != nil {
		return err
	}
	j.Conversion.Aggregate, f.Doubts = given, ofText
	if trial, err = j.try(ctx, f, j.plan.Profile.Aggregating(slices.Concat(logged, given))); err == nil {
		f.Doubts = append(f.Doubts, trial.Unmatched(new(j.plan.Profile.Aggregating(logged)).Beyond(given))...)
	}
	return err
}

func isEmpty(d doubt.Doubt) bool { return d.Sign == doubt.NothingAggregated }

// loggedAggregates returns the further fields that the log of files has taken on.
func (j *job) loggedAggregates(ctx context.Context) (fields []string, err error) {
	err = j.eachEntry(ctx, func(e *format.Entry) error {
		if e.Mapping != nil {
			fields = e.Mapping.Aggregate
		}
		return nil
	})
	return fields, err
}

// readLastImport sets lastReading. It goes back through the headers of the log of files, and reads only
// a segment in which an import can begin. So of an import that replaced an abandoned one, it finds the latter.
func (j *job) readLastImport(ctx context.Context) error {
	c := j.workspace.Catalog
	log := c.Log(format.LogID{Pipeline: c.Pipeline, Topic: format.FilesTopic})
	count, err := log.Count(ctx, 0)
	for n := count - 1; n >= 0 && err == nil && j.lastReading == nil; n-- {
		if n > 0 {
			var before format.Header
			if before, err = log.Header(ctx, n-1); err != nil || before.Importing {
				continue
			}
		}
		var segment *format.Segment
		if segment, err = log.Segment(ctx, n); err == nil {
			for _, e := range segment.Entries {
				if e.Import != nil {
					j.lastReading = e.Import.Reading
				}
			}
		}
	}
	return log.ExplainLoss(err)
}

// compareSpans doubts files that seem to hold different series under one station. Both files get the
// doubt, since either may be sealed already.
func (j *job) compareSpans() {
	const maxEarlier = 64
	type fileSpan struct {
		detect.Span
		file *file.File
	}
	earlier, doubted := map[[2]string][]fileSpan{}, map[*file.File]bool{}
	add := func(own, other fileSpan) {
		if doubts := own.Against(other.Span, other.file.Name); doubts != nil && !doubted[own.file] {
			if own.file.Reading.Station != "" && !j.Reading.StationByFile {
				doubts[0].Ways = []doubt.Way{file.ByFileWay}
			}
			own.file.Doubts, doubted[own.file] = append(own.file.Doubts, doubts...), true
		}
	}
	for _, f := range j.plan.Files {
		for _, span := range j.spans[f] {
			own, key := fileSpan{span, f}, [2]string{span.Station, span.Field}
			others := earlier[key][max(len(earlier[key])-maxEarlier, 0):]
			for _, other := range others {
				add(own, other)
				add(other, own)
			}
			earlier[key] = append(others, own)
		}
	}
}

// gatherDoubts returns the error for the doubts about the plan, or turns them into notices if the
// user accepts the reading. A file that is sealed already raises none.
func (j *job) gatherDoubts(ctx context.Context) error {
	if j.Supersede == nil { // A new edition is meant to differ.
		j.compareSpans()
	}
	for _, pair := range j.Reading.MissingIn {
		if marks, tried := j.marksField[pair]; tried && !marks {
			f := j.plan.Files[len(j.plan.Files)-1]
			f.Doubts = append(f.Doubts, doubt.New(doubt.NoSuchField, nil, "--missing-in %q names no field, so that marker would be averaged in", pair))
		}
	}
	doubted := slices.DeleteFunc(slices.Clone(j.plan.Files), func(f *file.File) bool { return len(f.Doubts) == 0 && !f.Dense })
	sheets := j.set.SheetDoubts()
	if len(sheets) > 0 {
		doubted = j.plan.Files
	}
	sealed := map[*file.File]bool{}
	if !j.plan.New {
		err := j.eachImport(ctx, doubted, func(f *file.File, _ *format.Import) error {
			sealed[f] = true
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := j.refuseJunk(ctx, slices.DeleteFunc(slices.Clone(doubted), func(f *file.File) bool { return !f.Dense || sealed[f] })); err != nil {
		return err
	}
	var doubts []doubt.Doubt
	if len(sealed) < len(doubted) {
		doubts = sheets
	}
	for _, f := range doubted {
		for _, d := range f.Doubts {
			if d.File = f.Name; !sealed[f] {
				doubts = append(doubts, d)
			}
		}
	}
	doubts = append(doubts, j.doubts...)
	if len(doubts) > maxDoubts {
		j.noticef("There are %d doubts; only the first %d are shown.", len(doubts), maxDoubts)
		doubts = doubts[:maxDoubts]
	}
	if !j.Reading.Accept {
		return j.fitWays(doubt.Stop(doubts))
	}
	for _, d := range doubts {
		j.noticef("Accepted in spite of a doubt: %s.", d)
	}
	return nil
}

// fitWays makes those ways out of err that need another profile name another pipeline.
func (j *job) fitWays(err error) error {
	doubts, _ := errors.AsType[doubt.List](err)
	if len(doubts) == 0 || j.Reading.Profile == nil {
		return err
	}
	needsProfile := func(way doubt.Way) bool {
		return slices.ContainsFunc(profileFlags, func(name string) bool { _, sets := way.Flags[name]; return sets })
	}
	for i, d := range doubts {
		if !j.fixed && !doubts.Acceptable() { // The files of this command disagree, and no flag suits them all.
			doubts[i].Ways = slices.DeleteFunc(d.Ways, func(way doubt.Way) bool { return needsProfile(way) && way.Flags["sheet"] == nil })
		}
		for k, way := range d.Ways {
			if j.fixed && needsProfile(way) {
				name := j.workspace.Catalog.Pipeline
				d.Ways[k] = way.And("pipeline", name[:min(len(name), 56)]+"-"+j.set.Files[0].Import().SHA256[:4]).And("continues")
				d.Ways[k].Does += ", in a new pipeline"
			}
		}
	}
	return err
}
