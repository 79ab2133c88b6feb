package demo

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/epochseal/epochseal/internal/app/run"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/workspace"
)

// rewrite plays an operator who seals everything again with one reading changed. Only the auditor's
// cosignature shows that.
func (d *demo) rewrite(ctx context.Context) error {
	again := workspace.Options{Dir: d.workspace.Path("rewritten"), SigningKey: d.workspace.SigningKeyPath()}
	history := delivery{readings: slices.Clone(d.readings)}
	victim := &history.readings[len(history.readings)/2]
	victim.line = bytes.Clone(victim.line)
	before, after := forge(victim.line)
	if err := d.send(ctx, again, history); err != nil {
		return err
	}
	o := run.Options{Workspace: again, Settings: d.Settings, UntilEnd: true}
	o.Node.Logger = d.Logger
	if _, err := run.Run(ctx, o); err != nil {
		return err
	}
	folder := filepath.FromSlash(attestation.Folder(workspace.DefaultPipeline))
	if err := os.CopyFS(filepath.Join(again.ArchiveLocation(), folder), os.DirFS(filepath.Join(d.workspace.ArchiveLocation(), folder))); err != nil {
		return err
	}
	d.sayf("The operator seals everything again, with the same key and a new local ledger, and with %s in place of %s.", after, before)
	d.sayf("Someone who has only the operator's key cannot tell:")
	report, err := d.check(ctx, again, false)
	if err != nil {
		return err
	}
	if err := report.Err(); err != nil {
		return err
	}
	d.sayf("Someone who also requires the auditor's cosignature can:")
	if report, err = d.check(ctx, again, true); err != nil {
		return err
	}
	if !slices.ContainsFunc(report.Findings(), func(f finding.Finding) bool { return f.Kind == finding.Forked }) {
		return errors.New("verify did not expose the rewritten history")
	}
	return nil
}
