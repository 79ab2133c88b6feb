package seal

import (
	"context"
	"errors"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/read/excluding"
	"github.com/epochseal/epochseal/internal/source/file"
)

// Superseding makes the files a new edition, which excludes the older records that it replaces.
type Superseding struct {
	excluding.Words
	// Planned is called before any correction is written, and Written after them, unless it is a dry run.
	// A dry run for a new pipeline calls neither.
	Planned func(context.Context, *excluding.Plan, excluding.Caveats) error
	Written func(entries []int64)
}

// supersede excludes what the files replace. It must come after they are sealed, or in a dry run.
func (j *job) supersede(ctx context.Context, sealedBefore []*file.File) error {
	if j.Supersede == nil || j.plan.New && j.DryRun {
		return nil
	}
	if err := j.readAsSealed(ctx, sealedBefore); err != nil {
		return err
	}
	plan, caveats, err := excluding.Supersede(ctx, j.workspace.Catalog, excluding.Edition{
		Sealed:  !j.DryRun,
		Records: func(visit func(string, record.Instant, []byte) error) error { return j.eachRecord(ctx, visit) },
	})
	if err != nil {
		return err
	}
	if err := j.Supersede.Planned(ctx, plan, caveats); err != nil || j.DryRun {
		return err
	}
	entries, err := plan.Apply(ctx, j.Supersede.Words, j.node.Correct)
	if err == nil {
		j.Supersede.Written(entries)
	}
	return err
}

// readAsSealed gives each of the files that has been imported the reading of that import. Under other flags, such as
// another time zone, it would seem to hold records that were never sealed.
func (j *job) readAsSealed(ctx context.Context, files []*file.File) error {
	return j.eachImport(ctx, files, func(f *file.File, imported *format.Import) error { return f.Use(imported.Reading.Clone()) })
}

// eachImport calls visit for each import of one of the files, in the order of the log.
func (j *job) eachImport(ctx context.Context, files []*file.File, visit func(*file.File, *format.Import) error) error {
	if len(files) == 0 {
		return nil
	}
	return j.eachEntry(ctx, func(e *format.Entry) (err error) {
		if e.Import == nil {
			return nil
		}
		for _, f := range files {
			if f.Import().SameFile(e.Import) {
				err = errors.Join(err, visit(f, e.Import))
			}
		}
		return err
	})
}

// eachEntry calls visit for each entry in the log of files, if there is one.
func (j *job) eachEntry(ctx context.Context, visit func(*format.Entry) error) error {
	c := j.workspace.Catalog
	id := format.LogID{Pipeline: c.Pipeline, Topic: format.FilesTopic}
	if logs, err := c.Logs(ctx); err != nil || !slices.Contains(logs, id) {
		return err
	}
	for segment, err := range c.Log(id).Segments(ctx, 0) {
		if err != nil {
			return err
		}
		for i := range segment.Entries {
			if err := visit(&segment.Entries[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *job) eachRecord(ctx context.Context, visit func(station string, t record.Instant, text []byte) error) error {
	for _, f := range j.plan.Files {
		progress, end := j.observer.Working("Comparing " + f.Name)
		err := j.decodeFile(ctx, f, progress, func(batch *record.Batch) error {
			for _, r := range batch.Records {
				if err := visit(batch.Windows[r.Window].Station, r.Time, batch.Data[r.Start:r.End-1]); err != nil {
					return err
				}
			}
			return nil
		})
		end()
		if err != nil {
			return err
		}
	}
	return nil
}
