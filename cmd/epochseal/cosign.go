package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/read/cosigner"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/workspace"
)

// cosignFlags make a command that checks an auditor that cosigns.
type cosignFlags struct {
	cosignKey      string
	maxLag         time.Duration
	acceptRemovals []int64
}

func (f *cosignFlags) addCosignFlags(command *cobra.Command) {
	command.Flags().StringVar(&f.cosignKey, "cosign", "", "cosign what passes with the auditor's key in this `file`, from keygen --auditor")
	command.Flags().DurationVar(&f.maxLag, "max-lag", cosigner.DefaultMaxLag, "cosign no summary that lacks a head that was seen this long ago")
	command.Flags().Int64SliceVar(&f.acceptRemovals, "accept-removal", nil, "cosign although this `entry` of the register has removed data that you had not cosigned")
}

// openCosigner returns nil without --cosign.
func (a *app) openCosigner(f cosignFlags, o verify.Options) (*cosigner.Cosigner, error) {
	switch {
	case f.cosignKey == "":
		a.noteUnused("without --cosign", "max-lag", "accept-removal")
		return nil, nil
	case !o.Pinned:
		return nil, fault.Usagef("--cosign needs the operator's public key as you have it from elsewhere than the archive; give it with --key")
	case f.maxLag <= 0:
		return nil, fault.Usagef("--max-lag %s: give a positive duration, such as 30m", f.maxLag)
	}
	pinned, err := trust.New(o.Keys...)
	if err != nil {
		return nil, err
	}
	return cosigner.Open(cosigner.Config{Catalog: o.Catalog, Pinned: pinned, KeyPath: f.cosignKey, Guessed: a.workspace.Pipeline == "", MaxLag: f.maxLag, AcceptRemovals: f.acceptRemovals})
}

// verifyAndVouch checks the archive, and then keeps or cosigns its head if the flags ask for that.
func (a *app) verifyAndVouch(ctx context.Context, f *verifyFlags, files []string) error {
	if err := cmp.Or(spareKey("--save-head", f.saveHead), spareKey("--output", f.output)); err != nil {
		return err
	}
	auditor, err := a.cosignerForVerify(ctx, f)
	if err != nil {
		return err
	}
	var report *finding.Report
	if f.source {
		report, err = a.verifySource(ctx, f, files)
	} else {
		report, err = a.verifyArchive(ctx, f)
	}
	var refusal error
	if auditor != nil {
		defer auditor.Close()
		refusal = a.cosign(ctx, auditor, report, f.output)
	}
	if err := errors.Join(a.showReport(report, err), refusal); err != nil || f.saveHead == "" {
		return err
	}
	if report.RegisterHead == "" {
		return fault.Haltf("no head was saved, since the archive has no register; the operator starts one with `epochseal anchor`")
	}
	return writeResult("--save-head", f.saveHead, []byte(report.RegisterHead))
}

func (a *app) cosignerForVerify(ctx context.Context, f *verifyFlags) (*cosigner.Cosigner, error) {
	switch {
	case f.cosignKey == "":
		a.noteUnused("without --cosign", "output")
		return a.openCosigner(f.cosignFlags, verify.Options{})
	case f.output == "" || f.output == "-":
		return nil, fault.Usagef("--cosign needs a file for the cosignature; name one with -o")
	case f.selection != (selection{}):
		return nil, fault.Usagef("--cosign vouches for the whole archive; leave out --station, --at, --from and --to")
	}
	w, err := workspace.OpenExisting(ctx, a.workspace)
	if err != nil {
		return nil, err
	}
	o, err := f.options(f.offline)
	if err != nil {
		return nil, err
	}
	o.Catalog = w.Catalog
	return a.openCosigner(f.cosignFlags, o)
}

// cosign writes the auditor's cosignature to path if the report has passed, and otherwise has the auditor
// remember its failures.
func (a *app) cosign(ctx context.Context, auditor *cosigner.Cosigner, report *finding.Report, path string) (err error) {
	if report == nil {
		return nil
	}
	if report.Verdict() != finding.Passed {
		for _, f := range report.Findings() {
			if f.Severity == finding.Failure {
				err = errors.Join(err, auditor.Fail(f.Kind, f.Error()))
			}
		}
		a.out.Noticef("Nothing was cosigned.")
		return err
	}
	var verified cosigner.Verified
	if head, err := register.ParseHead(report.RegisterHead); err == nil && head.Size == report.Index.Entry+1 {
		verified.Index = head.Head
	}
	for _, log := range report.Logs {
		verified.Heads = append(verified.Heads, log.Head.Head)
	}
	cosignature, err := auditor.Cosign(ctx, verified)
	if f, found := errors.AsType[finding.Finding](err); found {
		report.Add(f)
		a.out.Noticef("Nothing was cosigned.")
		return nil
	}
	if err == nil {
		err = writeResult("--output", path, cosignature.Encode())
	}
	if err == nil {
		head, _ := register.ParseHead(cosignature.Note) // The cosigner has made it.
		a.out.Noticef("Cosigned the register's head of size %d as %s; the operator files %s with `epochseal attest`.", head.Size, text.Safe(auditor.Name()), text.Safe(path))
	}
	return err
}

// spareKey refuses to let a result replace a key, as one slip in a command would.
func spareKey(flag, path string) error {
	if info, err := os.Stat(path); strings.HasSuffix(path, string(filepath.Separator)) || err == nil && info.IsDir() {
		return fault.Usagef("%s: %s is a folder; name a file in it", flag, path)
	}
	if keyfile.HoldsKey(path) {
		return fault.Usagef("%s: %s holds a key; name another file", flag, path)
	}
	return nil
}

// writeResult replaces the file that a flag names.
func writeResult(flag, path string, data []byte) error {
	if err := disk.Replace(path, data, 0o644); err != nil {
		return fault.Haltf("%s: %w", flag, err)
	}
	return nil
}
