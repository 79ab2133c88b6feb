// Package seal imports files into a pipeline, for the seal command.
package seal

import (
	"context"
	"errors"
	"time"

	"github.com/epochseal/epochseal/internal/source/detect"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

const (
	retries       = 3
	stopTimeout   = 8 * time.Second
	progressEvery = 100 * time.Millisecond
)

// Options say which files to seal, and how.
type Options struct {
	Arguments file.Arguments
	// Reading.Given holds the profile flags. The function Files sets Reading.Profile.
	Reading file.Options
	Node    node.Options
	// DryRun reads everything and writes nothing. Strict refuses files that have any reject.
	DryRun, Strict bool
	// AcceptGap abandons an unfinished import of another file, and logs it as a gap.
	AcceptGap bool
	// Conversion's Aggregate is taken from Reading.Given.
	Conversion control.Conversion
	// Supersede is nil unless the files replace older records.
	Supersede *Superseding
}

// Observer is notified of each step of Files, on the goroutine that called Files.
type Observer interface {
	Planned(Plan)
	// Working announces a long step. Files calls progress during the step, and end after it.
	Working(label string) (progress func(done, total int64), end func())
	Finished(SealedFile)
	// Summed is called when everything is committed, before Files waits for the ledger.
	Summed(control.Totals, Conflicts)
	Anchored()
}

// SealedFile is the result of sealing one file, or of checking it in a dry run.
type SealedFile struct {
	*file.File
	// Totals has only Read and Rejected in a dry run.
	Totals        control.Totals
	Rejects       []RejectGroup
	AlreadySealed bool
	// Touched reports whether the file was modified during the import. Added data is not sealed.
	Touched bool
	// Preview holds the first canonical records, without salts, since a new pipeline has no secret yet.
	// It is set only by checkFile.
	Preview [][]byte
}

type job struct {
	Options
	workspace    *workspace.Workspace
	misreadsTime bool            // set while the files are sampled
	converter    canon.Converter // nil unless messages are decoded or mapped
	observer     Observer
	set          *file.Set
	node         *node.Node // opened as late as possible, because opening creates the data folder
	plan         Plan
	fixed        bool // whether the profile is that of a pipeline that exists
	spans        map[*file.File][]detect.Span
	doubts       []doubt.Doubt   // those that are about no one file
	lastReading  []byte          // that of the last file that the pipeline has imported
	marksField   map[string]bool // whether each pair of --missing-in names a field of some file
}

// Files imports files into the pipeline, and waits until they are anchored. It creates the pipeline
// if it does not exist. It inspects every file before it writes anything, and stops with a doubt.List
// if one may be misread.
func Files(ctx context.Context, w *workspace.Workspace, o Options, observer Observer) (err error) {
	j := &job{Options: o, workspace: w, observer: observer, spans: map[*file.File][]detect.Span{}, marksField: map[string]bool{}}
	defer func() { err = errors.Join(err, j.close(ctx)) }()
	if err := j.prepareConversion(); err != nil {
		return err
	}
	if err := j.makePlan(ctx); j.misreadsTime {
		return decode.ErrPrecision
	} else if err != nil {
		return err
	}
	doubts := j.gatherDoubts(ctx)
	observer.Planned(j.plan)
	if _, isDoubt := errors.AsType[doubt.List](doubts); doubts != nil && !isDoubt {
		return doubts
	}
	if o.DryRun || o.Strict && doubts == nil {
		if err := j.checkFiles(ctx); err != nil {
			return err
		}
	}
	if o.DryRun || doubts != nil {
		return doubts
	}
	if err := j.openNode(ctx); err != nil {
		return err
	}
	if err := j.node.Establish(ctx, j.plan.Profile); err != nil {
		return err
	}
	j.plan.Profile = j.node.Profile // Its salt is no longer pending.
	if err := j.node.RegisterProblem(); err != nil && o.Supersede != nil {
		return fault.Errorf("nothing was sealed, since --supersede must write to the register: %w", err)
	}
	j.node.StartAnchor()
	if err := j.sealAll(ctx); err != nil {
		return err
	}
	return j.waitForLedger(ctx)
}

func (j *job) openNode(ctx context.Context) (err error) {
	if j.node == nil {
		j.node, err = node.Open(ctx, j.workspace, j.Node)
	}
	return err
}

func (j *job) close(ctx context.Context) (err error) {
	if j.node != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		err = j.node.Close(ctx)
	}
	if j.set != nil {
		err = errors.Join(err, j.set.Close())
	}
	return err
}

// checkFiles reads the files without sealing them, for DryRun and Strict.
func (j *job) checkFiles(ctx context.Context) error {
	var totals control.Totals
	for _, f := range j.plan.Files {
		progress, end := j.observer.Working("Checking " + f.Name)
		report, err := j.checkFile(ctx, f, progress)
		end()
		if err != nil {
			return err
		}
		totals.Add(report.Totals)
		if j.DryRun || report.Totals.Rejected > 0 {
			j.observer.Finished(report)
		}
	}
	if j.DryRun {
		if err := j.supersede(ctx, j.plan.Files); err != nil {
			return err
		}
		j.observer.Summed(totals, Conflicts{})
	}
	if j.Strict && totals.Rejected > 0 {
		return fault.Usagef("--strict: %s would be rejected, so nothing was sealed; mend the files, or leave out --strict to keep them as rejects", text.Count(totals.Rejected, "record"))
	}
	return nil
}

func (j *job) sealAll(ctx context.Context) error {
	var totals control.Totals
	var conflicted conflictedWindows
	var sealedBefore []*file.File
	for _, f := range j.plan.Files {
		report, err := j.sealFile(ctx, f, conflicted.add)
		if err != nil {
			return err
		}
		totals.Add(report.Totals)
		j.observer.Finished(report)
		if report.AlreadySealed {
			sealedBefore = append(sealedBefore, f)
		}
	}
	conflicts, err := conflicted.explain(ctx, j.node.Catalog.Log(j.node.FilesLog()), j.plan.Profile)
	if err == nil {
		err = j.supersede(ctx, sealedBefore)
	}
	j.observer.Summed(totals, conflicts)
	return err
}

func (j *job) sealFile(ctx context.Context, f *file.File, onCommit func(control.Commit)) (SealedFile, error) {
	var rejects rejectTally
	partition := j.node.StartPartition(control.Job{
		Log: j.node.FilesLog(), Source: f, Import: f.Import(), Conversion: j.Conversion, AcceptGap: j.AcceptGap, Retries: retries,
		Hooks: control.Hooks{OnCommit: onCommit, OnBatch: func(_ format.LogID, batch *record.Batch) { rejects.add(batch) }},
	})
	progress, end := j.observer.Working("Sealing " + f.Name)
	defer end()
	ticker := j.node.Settings.Clock.NewTicker(progressEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.Chan():
			progress(f.Progress())
		case <-ctx.Done():
			stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
			defer cancel()
			return SealedFile{}, errors.Join(context.Cause(ctx), partition.Stop(stopping))
		case <-partition.Done():
			status := partition.Status()
			return SealedFile{File: f, Totals: status.Totals, Rejects: rejects.groups, AlreadySealed: status.AlreadySealed, Touched: f.Touched()}, partition.Err()
		}
	}
}

func (j *job) waitForLedger(ctx context.Context) error {
	progress, end := j.observer.Working("Anchoring")
	err := j.node.Finish(ctx, progress)
	end()
	if err != nil {
		return err
	}
	j.observer.Anchored()
	return nil
}

// Plan says how each file will be read, and under which profile.
type Plan struct {
	Files   []*file.File
	Profile profile.Profile
	// New reports whether the pipeline has yet to be created.
	New bool
	// Notices are about the plan as a whole, and are safe to print.
	Notices []string
}
