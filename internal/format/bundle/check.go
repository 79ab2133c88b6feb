package bundle

import (
	"context"
	"errors"
	"io"
	"runtime"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/messages"
)

// Options say what a bundle is checked against.
type Options struct {
	Keys            trust.Keys
	RequireAnchored bool
	// Outside is nil for a check of the bundle alone.
	Outside Outside
	// Progress, if set, is called from several goroutines with the size of each payload checked.
	Progress func(bytes int64)
}

// Outside compares a bundle with evidence outside it, and adds what it finds to the report. Its
// methods are called in this order, all but the first for each log.
type Outside interface {
	// Register is called first, and only if the bundle is attested.
	Register(*attestation.Shown)
	// SupplySecret gives the log's rules the secret of its salts, if it has any and that is at hand.
	SupplySecret(ctx context.Context, log *rules.Log) error
	// StartLog returns where a ledger holds the greater of the claim's heads that it has, or nil.
	StartLog(ctx context.Context, claim Claim) (*messages.Anchor, error)
	// Checkpoint is called for each checkpoint that is proven to be in the log.
	Checkpoint(ctx context.Context, e *format.Entry) error
	EndLog()
}

// Claim is what a proof says about one log. Trusted keys have signed both heads, and Head is
// proven to extend Anchored.
type Claim struct {
	Head     format.SignedHead
	Anchored format.Head
	// Anchor is where Anchored is said to be on a ledger, or nil.
	Anchor *messages.Anchor
}

// check reads a bundle in order, while workers check the payloads.
type check struct {
	Options
	reader   *Reader
	report   *finding.Report
	pipeline *rules.Pipeline
	workers  *errgroup.Group

	log   *rules.Log        // the current log
	head  format.SignedHead // of the current log
	index int64             // of the last entry read

	shown   *attestation.Shown // nil unless the bundle is attested
	covered int64              // how many entries of the current log the bundle may hold
}

// Check reads the rest of the bundle, checks its signatures, proofs, entries and payloads, and
// adds what it finds to report. It returns what the bundle shows of the register, or nil. An error means
// that it could not finish.
func (r *Reader) Check(ctx context.Context, o Options, report *finding.Report) (shown *attestation.Shown, err error) {
	if excerpt := r.Header.Register; excerpt != nil {
		if shown, err = excerpt.Check(r.Header.Pipeline, o.Keys); err != nil {
			return nil, report.AddError(format.LogID{}, err)
		}
		o.Keys = shown.Keys
		if o.Outside != nil {
			o.Outside.Register(shown)
		}
	}
	return shown, r.checkLogs(ctx, o, shown, report)
}

func (r *Reader) checkLogs(parent context.Context, o Options, shown *attestation.Shown, report *finding.Report) error {
	workers, ctx := errgroup.WithContext(parent)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	c := &check{Options: o, reader: r, report: report, workers: workers, shown: shown}
	c.pipeline = &rules.Pipeline{Report: report, RequireAnchored: o.RequireAnchored, SeveralLogs: true}
	err := c.read(ctx)
	c.endLog()
	if err := workers.Wait(); err != nil {
		return err
	}
	if err == nil && report.Summary().Revisions == 0 && report.Verdict() == finding.Passed {
		report.Add(finding.Newf(finding.Missing, format.LogID{}, "the bundle holds no window"))
	}
	c.pipeline.ReportUncompared()
	c.pipeline.ReportSplits()
	return report.AddError(format.LogID{}, err)
}

// read stops early at damage after which the rest could not be relied on.
func (c *check) read(ctx context.Context) error {
	for ctx.Err() == nil {
		part, err := c.reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case part.Log != nil:
			err = c.startLog(ctx, part.Log)
		case c.log == nil:
			err = fault.Evidencef("a window or a mapping comes before any log")
		case part.Mapping != nil:
			err = c.checkMapping(*part.Mapping)
		default:
			err = c.checkWindow(ctx, part.Window, part.Checkpoint)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *check) openHead(signed string) (format.SignedHead, error) {
	head, err := format.ParseHead(signed)
	if err != nil {
		return head, fault.Evidencef("%w", err)
	}
	if err = rules.Signature(head, c.Keys); err != nil && c.shown == nil {
		if _, cause := c.Keys.Signers(head); errors.Is(cause, trust.ErrUnknownKey) {
			err = finding.Newf(finding.WrongKey, head.Log, "%v; %s", cause, receipt.RotationAdvice)
		}
	}
	return head, err
}

func (c *check) startLog(ctx context.Context, log *Log) error {
	c.endLog()
	head, err := c.openHead(log.Head)
	if err != nil {
		return err
	}
	first, err := format.ParseEntry([]byte(log.Profile.Text))
	switch {
	case head.Log.Pipeline != c.reader.Header.Pipeline || head.Log.Compare(c.head.Log) <= 0:
		return finding.Newf(finding.Altered, head.Log, "the log is repeated, out of order or of another pipeline")
	case log.Profile.Index != 0 || !log.Profile.In(head.Size, head.Root):
		return finding.Newf(finding.Altered, head.Log, "the profile is not entry 0 of the signed log")
	case err != nil:
		return finding.Newf(finding.Invalid, head.Log, "entry 0: %v", err)
	}
	c.covered = head.Size
	if (c.shown == nil) != (log.Links == nil) {
		return finding.Newf(finding.Altered, head.Log, "a log has links to the register if, and only if, the bundle is attested")
	} else if c.shown != nil {
		if c.covered, err = c.shown.Covered(head.Head, log.Links); err != nil {
			return err
		}
	}
	c.log, c.head, c.index = c.pipeline.StartLog(head.Log), head, 0
	c.pipeline.Check(c.log, &first)
	if c.Outside != nil {
		if err := c.Outside.SupplySecret(ctx, c.log); err != nil {
			return err
		}
	}
	return c.checkAnchor(ctx, log.Anchored)
}

func (c *check) checkAnchor(ctx context.Context, anchored *Anchored) error {
	claim := Claim{Head: c.head, Anchored: c.head.Head}
	if anchored != nil {
		older, err := c.openHead(anchored.Head)
		if err != nil {
			return err
		}
		if older.Log != c.head.Log || tlog.CheckTree(tlog.TreeProof(anchored.Path), c.head.Size, c.head.Root, older.Size, older.Root) != nil {
			return finding.Newf(finding.Altered, c.head.Log, "its head does not extend the one that is said to be anchored")
		}
		if err := receipt.CheckAnchor(&anchored.Anchor, older.Head); err != nil {
			return finding.Newf(finding.Altered, c.head.Log, "%v", err)
		}
		claim.Anchored, claim.Anchor = older.Head, &anchored.Anchor
	}
	if c.Outside == nil {
		return nil
	}
	found, err := c.Outside.StartLog(ctx, claim)
	if found != nil {
		c.log.Anchored = found.HeadSize
	}
	return err
}

// proves reports whether leaf is in the current log, after the last entry read and among those that the bundle may hold.
func (c *check) proves(leaf receipt.Leaf) bool {
	return c.index < leaf.Index && leaf.Index < c.covered && leaf.In(c.head.Size, c.head.Root)
}

func (c *check) checkMapping(leaf receipt.Leaf) error {
	e, err := format.ParseEntry([]byte(leaf.Text))
	if err != nil || e.Mapping == nil || !c.proves(leaf) {
		return finding.Newf(finding.Altered, c.log.ID, "a mapping is malformed, out of order, or not in the signed log")
	}
	e.Index, c.index = leaf.Index, leaf.Index
	if e.Mapping.Version != format.MappingVersion {
		// The windows that need it cannot be judged.
		return rules.Entry(c.log.ID, nil, &e)
	}
	c.pipeline.Check(c.log, &e)
	return nil
}

func (c *check) checkWindow(ctx context.Context, e *format.Entry, leaf receipt.Leaf) error {
	log := c.log
	if !c.proves(leaf) {
		c.report.Add(finding.Newf(finding.Altered, log.ID, "the checkpoint is out of order, or not in the signed log").At(e))
		log.EntriesLost = true
		return nil
	}
	c.index = e.Index
	task := c.pipeline.Check(log, e)
	c.workers.Go(func() error {
		flaw, err := rules.CheckPayload(ctx, payloads{c.reader.file}, log.Windows, task)
		c.pipeline.AddFlaw(log.ID, e, flaw)
		if err == nil && flaw.Kind == "" {
			err = c.pipeline.CountConflicts(ctx, payloads{c.reader.file}, log.Windows, log.ID, e)
		}
		if c.Progress != nil {
			c.Progress(e.Payload.Bytes)
		}
		return err
	})
	if c.Outside == nil {
		return nil
	}
	return c.Outside.Checkpoint(ctx, e)
}

func (c *check) endLog() {
	if c.log == nil {
		return
	}
	totals := c.log.Totals
	c.report.Logs = append(c.report.Logs, finding.LogReport{ID: c.head.Log, Head: c.head, Profile: c.log.Profile, Totals: totals})
	if waiting := totals.Revisions - totals.Anchored; waiting > 0 && c.report.Ledger != "" {
		c.report.Add(c.pipeline.NotAnchored(c.head.Log, "no head in the bundle anchors %s; a later export may", text.Count(waiting, "checkpoint")))
	}
	if c.Outside != nil {
		c.Outside.EndLog()
	}
	c.log = nil
}

// payloads opens the payloads in a bundle's file.
type payloads struct{ file io.ReaderAt }

func (p payloads) Open(_ context.Context, at format.Payload) (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(p.file, at.Offset, at.Bytes)), nil
}
