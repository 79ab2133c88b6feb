package seal

import (
	"context"
	"errors"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/file"
)

const maxDoubts = 10

// profileFlags are those of the ways out that contradict a profile once it is fixed.
var profileFlags = []string{"station-field", "time-field", "aggregate", "missing"}

// try reads a file as it was detected, and notes the doubts. It reads the whole file only if that
// decides something that the flags and the profile leave open.
func (j *job) try(ctx context.Context, f *file.File, fixed bool) (*detect.Trial, error) {
	o := &j.Reading
	p := detect.Proposal{Profile: j.plan.Profile, Given: o.Given, Fixed: fixed, KeepsRejects: j.Strict}
	if len(o.TimeColumns) > 0 {
		p.Given.TimeField = p.Profile.TimeField
	}
	decided := fixed || (o.Given.StationField != "" || o.Station != "") && p.Given.TimeField != "" && o.Given.Aggregate != nil
	progress, end := j.observer.Working("Checking " + f.Name)
	defer end()
	trial, err := f.Try(ctx, p, !decided, progress)
	if err == nil && decided && !fixed && trial.Unmatched(trial.Aggregated()) != nil { // The field may begin later.
		trial, err = f.Try(ctx, p, true, progress)
	}
	if err == nil {
		f.Doubts = append(f.Doubts, trial.Doubts()...)
	}
	return trial, err
}

// gatherDoubts returns the error for the doubts about the plan, or turns them into notices if the
// user accepts the reading. A file that is sealed already raises none.
func (j *job) gatherDoubts(ctx context.Context) error {
	doubted := slices.DeleteFunc(slices.Clone(j.plan.Files), func(f *file.File) bool { return len(f.Doubts) == 0 })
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
			doubts[i].Ways = slices.DeleteFunc(d.Ways, needsProfile)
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
