package verify

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/bundle"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/ledger"
)

// bundleCheck reads a bundle in order, while workers check the payloads.
type bundleCheck struct {
	*run
	rules *logRules // of the log in hand
	head  format.SignedHead
	// anchored is the number of entries under a head that the ledger confirms.
	anchored int64
	index    int64 // of the last entry
}

// Bundle checks the bundle in file as Run checks an archive. Of o it ignores Catalog and
// Filter, and unless keys are pinned it takes those in the bundle. Progress counts bytes.
func Bundle(ctx context.Context, file io.ReaderAt, size int64, o Options) (*Report, error) {
	reader, err := bundle.Open(file, size)
	if err != nil {
		return nil, err
	}
	if o.Catalog.Pipeline = reader.Header.Pipeline; !o.Pinned {
		o.Keys = reader.Header.Keys
	}
	b := &bundleCheck{run: &run{Options: o, payloads: within{file}, report: &Report{Pipeline: o.Catalog.Pipeline, KeyPinned: o.Pinned}}}
	b.total.Store(size)
	b.report.unfinished = b.check(ctx, reader)
	return b.report, b.report.unfinished
}

func (b *bundleCheck) check(parent context.Context, reader *bundle.Reader) error {
	if err := b.trustKeys(); err != nil {
		return err
	}
	if err := b.identifyLedger(parent); err != nil {
		return err
	}
	workers, ctx := errgroup.WithContext(parent)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	b.workers = workers
	err := b.read(ctx, reader)
	b.endLog()
	if err := workers.Wait(); err != nil {
		return err
	}
	if errors.Is(err, io.EOF) {
		if err = nil; b.report.Summary().Revisions == 0 && b.report.Verdict() == Passed {
			b.report.Add(Findingf(Missing, format.LogID{}, "the bundle holds no window"))
		}
	}
	b.noteUncompared()
	b.noteSplits()
	return b.record(format.LogID{}, err)
}

// read returns io.EOF at the end. It stops early where the rest could not be relied on.
func (b *bundleCheck) read(ctx context.Context, reader *bundle.Reader) error {
	for ctx.Err() == nil {
		part, err := reader.Next()
		switch {
		case err != nil:
		case part.Log != nil:
			err = b.startLog(ctx, part.Log)
		case b.rules == nil:
			err = fault.Evidencef("a window comes before any log")
		default:
			b.checkWindow(ctx, part.Window, part.Checkpoint)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (b *bundleCheck) openHead(signed string) (format.SignedHead, error) {
	head, err := format.ParseHead(signed)
	if err != nil {
		return head, fault.Evidencef("%w", err)
	}
	return head, signatureError(head, b.keys)
}

func (b *bundleCheck) startLog(ctx context.Context, log *bundle.Log) error {
	b.endLog()
	head, err := b.openHead(log.Head)
	if err != nil {
		return err
	}
	first, err := format.ParseEntry([]byte(log.Profile.Text))
	switch {
	case head.Log.Pipeline != b.report.Pipeline || head.Log.Compare(b.head.Log) <= 0:
		return Findingf(Altered, head.Log, "the log is repeated, out of order or of another pipeline")
	case log.Profile.Index != 0 || !log.Profile.In(head.Size, head.Root):
		return Findingf(Altered, head.Log, "the profile is not entry 0 of the signed log")
	case err != nil:
		return Findingf(Invalid, head.Log, "entry 0: %v", err)
	}
	b.rules, b.head, b.index, b.anchored = &logRules{id: head.Log, report: b.report}, head, 0, 0
	b.rules.check(&first)
	b.compareProfile(b.rules, &first)
	b.splits.startLog(true)
	return b.checkAnchor(ctx, log.Anchored)
}

func (b *bundleCheck) checkAnchor(ctx context.Context, claim *bundle.Anchored) error {
	older, anchor := b.head, (*ledger.Anchor)(nil)
	if claim != nil {
		var err error
		if older, err = b.openHead(claim.Head); err != nil {
			return err
		}
		if older.Log != b.head.Log || tlog.CheckTree(tlog.TreeProof(claim.Path), b.head.Size, b.head.Root, older.Size, older.Root) != nil {
			return Findingf(Altered, b.head.Log, "its head does not extend the one that is said to be anchored")
		}
		anchor = &claim.Anchor
	}
	if b.Ledger == nil {
		return nil
	}
	found, err := receipt.FindAnchor(ctx, b.Ledger, older, anchor, b.keys)
	// The newer head may have been anchored, or forked, since the export.
	if err == nil && older.Size < b.head.Size {
		var newer *ledger.Anchor
		newer, err = receipt.FindAnchor(ctx, b.Ledger, b.head, nil, b.keys)
		found = cmp.Or(newer, found)
	}
	switch {
	case errors.Is(err, receipt.ErrForked):
		b.report.Add(Findingf(Forked, b.head.Log, "%v", err))
	case errors.Is(err, receipt.ErrNoTransaction):
		b.report.Add(Findingf(Missing, b.head.Log, "%v", err))
	case err != nil:
		return err
	case found != nil:
		b.anchored = found.HeadSize
	}
	return nil
}

func (b *bundleCheck) checkWindow(ctx context.Context, e *format.Entry, leaf receipt.Leaf) {
	log, rules := b.head.Log, b.rules.windows
	if e.Index <= b.index || !leaf.In(b.head.Size, b.head.Root) {
		b.report.Add(Findingf(Altered, log, "the checkpoint is out of order, or not in the signed log").At(e))
		b.rules.chain.holed = true
		return
	}
	b.index = e.Index
	previous := b.rules.check(e)
	b.splits.see(e.Window)
	b.countAnchored(b.rules, e, b.anchored)
	b.workers.Go(func() error {
		f, err := checkPayload(ctx, b.payloads, rules, task{e, previous})
		if f.kind == NotChecked {
			b.uncompared.Add(1)
		} else if f.kind != "" {
			b.report.Add(f.finding(log, e))
		}
		b.advance(e.Payload.Bytes)
		return err
	})
}

func (b *bundleCheck) endLog() {
	if b.rules == nil {
		return
	}
	totals := b.rules.totals
	b.report.Logs = append(b.report.Logs, LogReport{ID: b.head.Log, Head: b.head, Profile: b.rules.profile, Totals: totals})
	if waiting := totals.Revisions - totals.Anchored; waiting > 0 && b.Ledger != nil {
		b.report.Add(b.notAnchored(b.head.Log, "no head in the bundle anchors %s; a later export may", text.Count(waiting, "checkpoint")))
	}
	b.rules = nil
}
