package seal

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/file"
)

func (j *job) makePlan(ctx context.Context) error {
	if err := j.Reading.Check(); err != nil {
		return err
	}
	// Each import records its own time zone, so the zone need not match the stored profile.
	given := j.Reading.Given
	if !j.Reading.AsMessages() { // Only the profile reads the times of messages.
		given.Timezone = ""
	}
	stored, exists, err := j.workspace.StoredProfile(ctx)
	if err != nil {
		return err
	}
	if exists {
		given = detect.AsIn(stored, given)
		if err := given.Confirm(stored); err != nil {
			return err
		}
	}
	continues := j.Node.Register.Continues
	if continues != nil && !exists {
		if _, stored, err = j.workspace.Predecessor(ctx, *continues, given); err != nil {
			return err
		}
	}
	if j.set, err = file.Gather(ctx, j.Arguments); err != nil {
		return err
	}
	j.plan.Profile, j.plan.New = stored, !exists
	if j.fixed = exists || continues != nil; j.fixed {
		err = j.planForExisting(ctx, detect.AsIn(stored, given))
	} else {
		err = j.planForNew(ctx, given)
	}
	j.plan.Files, j.plan.Notices = j.set.Files, append(j.set.Skipped, j.plan.Notices...)
	return j.fitWays(err)
}

func (j *job) noticef(format string, args ...any) {
	j.plan.Notices = append(j.plan.Notices, fmt.Sprintf(format, args...))
}

func (j *job) planForExisting(ctx context.Context, given profile.Settings) error {
	resumed, err := j.resumeImport(ctx)
	if err != nil {
		return err
	}
	if err := j.readLastImport(ctx); err != nil {
		return err
	}
	j.Reading.Profile = &j.plan.Profile
	j.Conversion.Aggregate = given.Aggregate
	return j.set.SniffEach(func(f *file.File) error {
		if f == resumed {
			return nil
		}
		if err := f.Sniff(ctx, j.Reading); err != nil {
			return err
		}
		return j.tryUnderProfile(ctx, f)
	})
}

// resumeImport looks for a file whose import is unfinished. It moves that file to the front, and
// gives it the Reading with which its import began.
func (j *job) resumeImport(ctx context.Context) (*file.File, error) {
	if j.DryRun {
		return nil, nil
	}
	if err := j.openNode(ctx); err != nil {
		return nil, err
	}
	unfinished, err := j.node.UnfinishedImport(ctx)
	if err != nil || unfinished == nil {
		return nil, err
	}
	i := slices.IndexFunc(j.set.Files, func(f *file.File) bool { return f.Import().SameFile(unfinished) })
	if i < 0 {
		if j.AcceptGap {
			j.noticef("The unfinished import of the file with SHA-256 %s is given up, and logged as a gap.", unfinished.SHA256)
		}
		return nil, nil
	}
	f := j.set.Files[i]
	j.set.Files = slices.Insert(slices.Delete(j.set.Files, i, i+1), 0, f)
	j.noticef("The import of %s is unfinished. It goes on as it began, whatever the flags now say about reading it.", text.Safe(f.Name))
	return f, f.Use(unfinished.Reading)
}

// planForNew detects the profile of a new pipeline. The first file decides the station field, the
// time field and the epoch unit, and the other files must agree. The fields to aggregate are those
// that any file has.
func (j *job) planForNew(ctx context.Context, given profile.Settings) error {
	var last *detect.Trial
	var measured []string
	found := map[string]bool{} // the fields of --aggregate and --drop that some file has
	err := j.set.SniffEach(func(f *file.File) (err error) {
		if err := f.Sniff(ctx, j.Reading); err != nil {
			return err
		}
		if last == nil {
			if err := j.proposeProfile(ctx, f, given); err != nil {
				return fmt.Errorf("%s: %w", text.Safe(f.Name), doubt.Cause(f.Doubts, err))
			}
		}
		if last, err = j.try(ctx, f, j.plan.Profile); err != nil {
			return err
		}
		given.Aggregate, given.Drop = last.Resolve(given.Aggregate), last.Resolve(given.Drop)
		for _, name := range slices.Concat(given.Aggregate, given.Drop) {
			found[name] = found[name] || last.Has(name)
		}
		for _, name := range last.Aggregated() {
			if len(measured) < profile.MaxFields && !slices.Contains(measured, name) {
				measured = append(measured, name)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	absent := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return found[name] })
	}
	if names := absent(given.Drop); len(names) > 0 {
		j.noticef("The records have no field %q to drop. Fields seen: %s.", names, last.Fields)
	}
	j.doubts = last.Unmatched(absent(given.Aggregate))
	j.Conversion.Aggregate = given.Aggregate
	lists := profile.Settings{Aggregate: given.Aggregate, Drop: given.Drop}
	if lists.Aggregate == nil {
		lists.Aggregate = append([]string{}, measured...)
	}
	if slices.ContainsFunc(j.set.Files, func(f *file.File) bool { return !slices.ContainsFunc(f.Doubts, isEmpty) }) {
		for _, f := range j.set.Files { // Some files may have nothing to aggregate, since others do.
			f.Doubts = slices.DeleteFunc(f.Doubts, isEmpty)
		}
	}
	j.plan.Profile, err = lists.Apply(j.plan.Profile)
	return err
}

// proposeProfile detects a profile from the first records of f.
func (j *job) proposeProfile(ctx context.Context, f *file.File, given profile.Settings) error {
	sample, err := f.Sample(ctx)
	if err != nil {
		return err
	}
	if len(sample.Values) == 0 {
		return detect.AllRejected(sample.Rejects, f.Reading.StationField, f.Reading.TimeField, detect.Survey(nil))
	}
	given.StationField, given.TimeField = cmp.Or(f.Reading.StationField, given.StationField), cmp.Or(f.Reading.TimeField, given.TimeField)
	j.plan.Profile, err = detect.Profile(sample.Values, given)
	j.Reading.Profile = &j.plan.Profile
	return err
}
