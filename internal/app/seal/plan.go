package seal

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/detect"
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
	if exists || continues != nil {
		err = j.planForExisting(ctx)
	} else {
		err = j.planForNew(ctx, given)
	}
	j.plan.Files, j.plan.Notices = j.set.Files, append(j.set.Skipped, j.plan.Notices...)
	return err
}

func (j *job) noticef(format string, args ...any) {
	j.plan.Notices = append(j.plan.Notices, fmt.Sprintf(format, args...))
}

func (j *job) planForExisting(ctx context.Context) error {
	resumed, err := j.resumeImport(ctx)
	if err != nil {
		return err
	}
	j.Reading.Profile = &j.plan.Profile
	return j.set.SniffEach(func(f *file.File) error {
		if f == resumed {
			return nil
		}
		if err := f.Sniff(ctx, j.Reading); err != nil {
			return err
		}
		sample, err := f.Sample(ctx)
		fields, aggregated := detect.Survey(sample.Values), j.plan.Profile.Aggregate
		if len(aggregated) > 0 && !slices.ContainsFunc(aggregated, fields.Has) {
			f.Notices = append(f.Notices, fmt.Sprintf("Its first records have none of the fields that the pipeline aggregates, %q.", aggregated))
		}
		return err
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
// time field and the epoch unit, and the other files must agree. The fields to aggregate are
// detected from all sampled files.
func (j *job) planForNew(ctx context.Context, given profile.Settings) error {
	const sampledFiles, recordsEach = 100, 50
	var values [][]byte
	var files int
	err := j.set.SniffEach(func(f *file.File) error {
		if err := f.Sniff(ctx, j.Reading); err != nil {
			return err
		}
		if files++; files > sampledFiles {
			return nil
		}
		sample, err := f.Sample(ctx)
		if err != nil {
			return err
		}
		if files > 1 {
			values = append(values, sample.Values[:min(len(sample.Values), recordsEach)]...)
			return nil
		}
		values = sample.Values
		given.StationField, given.TimeField = cmp.Or(f.Reading.StationField, given.StationField), cmp.Or(f.Reading.TimeField, given.TimeField)
		if len(values) == 0 {
			err = f.Explain(ctx, sample)
		} else {
			j.plan.Profile, err = detect.Profile(values, given)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", text.Safe(f.Name), err)
		}
		given.StationField, given.TimeField = j.plan.Profile.StationField, j.plan.Profile.TimeField
		j.Reading.Profile = &j.plan.Profile
		return nil
	})
	if err != nil {
		return err
	}
	if files > 1 {
		given.EpochUnit = j.plan.Profile.EpochUnit
		if j.plan.Profile, err = detect.Profile(values, given); err != nil {
			return err
		}
	}
	if named := slices.Concat(given.Aggregate, given.Drop); len(named) > 0 {
		fields := detect.Survey(values)
		if absent := slices.DeleteFunc(named, fields.Has); len(absent) > 0 {
			j.noticef("The first records have no field %q. Fields seen: %s.", absent, fields)
		}
	}
	return nil
}
