package main

import (
	"context"
	"io"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/read/export"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/workspace"
)

// runVerified checks the chosen windows, and writes what passed. Nothing goes out before all of it is known to be sound.
func (j *exportJob) runVerified(ctx context.Context) error {
	w, err := workspace.OpenToRead(ctx, j.workspace)
	if err != nil {
		return err
	}
	if j.checks, err = j.flags.archiveOptions(ctx, w, j.flags.offline); err != nil {
		return err
	}
	j.noteAbsentLedger(w, j.checks)
	j.source.Catalog, j.checks.Filter = w.Catalog, j.source.Filter
	var report *finding.Report
	err = j.deliver(func(out io.Writer) (err error) {
		report, err = j.check(ctx)
		if j.source.Checked == nil {
			return j.showVerdict(report, err)
		}
		defer j.source.Checked.Windows.Close()
		write := func(out io.Writer) error { return j.write(ctx, out) }
		return export.Withhold(out, write, func(file *io.SectionReader) error { return j.checkAttested(ctx, file) })
	})
	if fault.ClassOf(err) == fault.Evidence {
		j.out.Noticef("Nothing was exported.")
	}
	if err != nil {
		return err
	}
	return j.showVerdict(report, nil)
}

// check sets j.source.Checked, if the windows pass.
func (j *exportJob) check(ctx context.Context) (report *finding.Report, err error) {
	order, options := archive.ByStation, j.checks
	if j.flags.format == "bundle" {
		order = archive.ByLog
	}
	defer j.showProgress(&options).Close()
	if report, j.source.Checked, err = verify.Collect(ctx, options, order); j.source.Checked != nil {
		j.source.Heads = j.source.Checked.Anchors
	}
	return report, err
}

// checkAttested checks an attested bundle as its recipient will. Its excerpt of the register is the one part of any
// export that does not come from what the run checked.
func (j *exportJob) checkAttested(ctx context.Context, file *io.SectionReader) error {
	if j.flags.format != "bundle" || !j.flags.attested {
		return nil
	}
	report, err := verify.Bundle(ctx, file, file.Size(), verify.Options{Keys: j.checks.Keys, Pinned: true, Require: j.checks.Require, Offline: true})
	if err != nil || report.Verdict() != finding.Passed {
		return j.showVerdict(report, err)
	}
	return nil
}

// showVerdict is showReport, on standard error if the export takes standard output.
func (j *exportJob) showVerdict(report *finding.Report, err error) error {
	beside := *j.app
	if j.flags.toStdout() {
		beside.out = &output{stdout: j.out.stderr, stderr: j.out.stderr}
	}
	return beside.showReport(report, err)
}
