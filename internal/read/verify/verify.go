// Package verify checks an archive against public keys and a ledger. It relies on nothing that a
// trusted key has not signed, needs no state, and works beside a running pipeline.
//
// Run checks a pipeline or some of its windows, Bundle a file of exported windows, and a
// Checker single entries as they are announced. docs/audit.md describes the findings.
package verify

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Options says what to check, and against what.
type Options struct {
	// For a receipt or bundle, both members of Catalog are optional.
	Catalog archive.Catalog
	// ArchiveIsHint says that the auditor did not ask for this archive. It is then used only to
	// compare signed heads with each other, and nothing that it lacks fails a receipt or bundle.
	ArchiveIsHint bool
	// Ledger is nil for an offline run, which cannot notice that a log was cut short.
	Ledger ledger.Reader
	// Keys are the public keys to trust. Pinned is set if the auditor chose them, and not if they are
	// only what the operator states.
	Keys   []string
	Pinned bool
	// Require is who else must vouch. Unless Offline is set, its witnesses are asked for their newest heads.
	Require attestation.Policy
	Offline bool
	// Filter narrows the run to some windows. Segments without any of them are skipped.
	Filter archive.Filter
	// RequireAnchored makes it a failure that the ledger, or an attester of Require, does not cover an entry.
	RequireAnchored bool
	// Progress, if set, is told from several goroutines how many entries are done.
	Progress func(done, total int64)

	// statement, if set, is the summary of stated, whose index is recomputed in place of the newest's.
	statement *register.Segment
	stated    *statement.Statement
	// thorough keeps the run from skimming.
	thorough bool
	// forProof is set if Filter selects the windows of a receipt or bundle, which outlasts their erasure.
	forProof bool
	// collected, if set, takes what the run checks.
	collected *Collected
}

// run is the state that the checks of all logs share.
type run struct {
	Options
	report          *finding.Report
	pipeline        *rules.Pipeline
	pinned          trust.Keys
	keys            trust.Keys // those that count for heads that the walk proves consistent with the register
	register        *Register
	chain           int                // the length of the register's chain that keys come from
	lastExpiry      int64              // the place in the register of the last expiry that took a selected window
	compared        int64              // the size of the register that the logs are compared with
	summary         *register.Segment  // the newest up to that size, or nil
	skippedSegments int64              // with entries, which the filter has skipped
	removals        *register.Removals // up to that size
	filtered        bool               // whether Filter leaves anything out
	secretLost      bool               // whether the loss of the secret for salts has been reported
	payloads        rules.Opener
	workers         *errgroup.Group

	ledger  ledger.Identity
	anchors *anchors
	logs    map[format.LogID]*logState
	sealed  fingerprint.Set // of the ledger item of each checkpoint that was checked

	skim *skim // nil unless the run may leave history unread
	own  ownItems

	done, total atomic.Int64
}

// Run checks a pipeline. An error means that it could not finish, or that there was nothing
// to check; the report then holds what it had found, and never reads as passed.
func Run(ctx context.Context, o Options) (*finding.Report, error) {
	r, err := runToEnd(ctx, o)
	return r.report, err
}

func runToEnd(ctx context.Context, o Options) (*run, error) {
	for attempt := 1; ; attempt++ {
		o.collected.reset()
		r := newRun(o)
		if o.maySkim() {
			r.skim = new(skim)
		}
		err := r.report.Finish(r.check(ctx))
		if !r.stands(err) {
			o.thorough = true
			return runToEnd(ctx, o)
		}
		r.noteSkim()
		if r.report.Verdict() != finding.Failed || attempt == maxAttempts || !r.registerChanged(ctx) {
			return r, err
		}
	}
}

// maxAttempts bounds how often a run starts over because a key was handed over, or something was removed, while it ran.
const maxAttempts = 3

func newRun(o Options) *run {
	r := &run{
		Options: o, filtered: o.Filter != archive.Filter{}, payloads: pack.NewReader(o.Catalog.Archive),
		report: &finding.Report{Pipeline: o.Catalog.Pipeline, KeyPinned: o.Pinned}, anchors: new(anchors), logs: map[format.LogID]*logState{},
	}
	r.pipeline = &rules.Pipeline{Report: r.report, RequireAnchored: o.RequireAnchored && (o.Ledger != nil || !o.Require.NeedsAttesters())}
	if r.filtered {
		r.payloads = pack.Exact{Store: o.Catalog.Archive}
	}
	return r
}

func (r *run) check(ctx context.Context) error {
	if err := r.trustKeys(); err != nil {
		return err
	}
	if err := r.readRegister(ctx); err != nil {
		return err
	}
	// The ledger comes before the logs: a head is published only once its segment is stored, so a
	// running pipeline cannot make the archive look rolled back.
	if err := r.readAnchors(ctx); err != nil {
		return err
	}
	if err := r.compareRegister(ctx); err != nil {
		return err
	}
	if err := r.listLogs(ctx); err != nil {
		return err
	}
	if err := r.checkLogs(ctx); err != nil {
		return err
	}
	r.reportRemovals()
	if err := r.compareItems(ctx); err != nil {
		return err
	}
	if err := r.vouch(ctx); err != nil {
		return err
	}
	if err := r.checkIndex(ctx); err != nil {
		return err
	}
	if err := r.checkHints(ctx); err != nil {
		return err
	}
	if err := r.checkScope(ctx); err != nil {
		return err
	}
	return r.showSplits(ctx)
}

func (r *run) trustKeys() (err error) {
	if !r.Pinned {
		r.Keys = slices.DeleteFunc(slices.Clone(r.Keys), func(key string) bool {
			_, malformed := trust.New(key)
			if malformed != nil {
				r.report.Add(finding.Newf(finding.Altered, format.LogID{}, "%v", malformed).In(r.Catalog.Pipeline + "/keys"))
			}
			return malformed != nil
		})
	}
	r.pinned, err = trust.New(r.Keys...)
	r.keys, r.register = r.pinned, NewRegister(r.Catalog, r.pinned)
	return err
}

// listLogs finds the logs that the archive or the ledger knows, and their segments.
func (r *run) listLogs(ctx context.Context) error {
	stored, err := r.Catalog.Logs(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Concat(stored, slices.Collect(maps.Keys(r.anchors.heads)), slices.Collect(maps.Keys(r.register.claims))) {
		if r.logs[id] != nil {
			continue
		}
		log := r.Catalog.Log(id)
		numbers, hits, err := r.segmentsToVisit(ctx, log)
		if err != nil {
			return err
		}
		if len(numbers) == 0 && len(r.anchors.heads[id])+len(r.register.claims[id]) == 0 {
			continue
		}
		if len(r.Keys) == 0 && r.report.Verdict() != finding.Failed {
			return fault.Usagef("there is no public key to check the archive with; give one%s", fault.CommandOnly(" with --key"))
		}
		r.logs[id] = &logState{log: log, numbers: numbers, hits: hits}
		if r.Progress != nil && len(numbers) > 0 {
			newest, _ := log.Header(ctx, numbers[len(numbers)-1]) // The walk reports any damage.
			r.total.Add(newest.Head.Size)
		}
	}
	return nil
}

// checkLogs walks one log after another, while workers check the payloads.
func (r *run) checkLogs(parent context.Context) error {
	workers, ctx := errgroup.WithContext(parent)
	// More workers than processors, since some wait for the archive.
	workers.SetLimit(min(2*runtime.GOMAXPROCS(0), 64))
	r.workers, r.pipeline.SeveralLogs = workers, len(r.logs) > 1
	var walkErr error
	for _, id := range slices.SortedFunc(maps.Keys(r.logs), format.LogID.Compare) {
		if walkErr = r.walk(ctx, r.logs[id]); walkErr != nil {
			workers.Go(func() error { return walkErr })
			break
		}
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	r.sealed.Sort()
	r.pipeline.ReportUncompared()
	return nil
}

func (r *run) advance(entries int64) {
	if r.Progress != nil {
		r.Progress(r.done.Add(entries), r.total.Load())
	}
}

// checkScope reports the pipelines that were not checked, and keeps a run that checked nothing from
// passing.
func (r *run) checkScope(ctx context.Context) error {
	stored, err := archive.Pipelines(ctx, r.Catalog.Archive)
	if err != nil {
		return err
	}
	if len(r.logs) == 0 {
		for id := range r.anchors.claimed {
			if id.Pipeline == r.Catalog.Pipeline || len(stored) == 0 {
				r.report.Add(finding.Newf(finding.Missing, id, "the ledger has heads of %s, and the archive has no log of that pipeline", id.Origin()))
			}
		}
	}
	others := slices.Sorted(slices.Values(slices.AppendSeq(stored, maps.Keys(r.anchors.pipelines))))
	for _, name := range slices.Compact(others) {
		if name != r.Catalog.Pipeline {
			r.report.Add(finding.Newf(finding.OtherPipeline, format.LogID{}, "%s was not checked%s", name, fault.CommandOnly("; check it with --pipeline "+name)))
		}
	}
	switch {
	case r.report.Verdict() != finding.Passed:
		return nil
	case len(r.logs) == 0:
		return fault.Usagef("nothing to verify: the archive has no log of pipeline %s; check %s", r.Catalog.Pipeline,
			fault.Wording{Command: "--dir, --archive and --pipeline", Library: "its location and the pipeline's name"})
	case r.forProof && r.report.Summary().Erased > 0:
		return nil
	case r.filtered && r.report.Summary().Revisions+r.report.Summary().Expired == 0 && r.lastDecision() == 0:
		return fault.Usagef("nothing to verify: no sealed window matches; `epochseal windows` lists them")
	}
	return nil
}

// LedgerUnreadable adds advice to an error from reaching the ledger. Other errors are unchanged.
func LedgerUnreadable(err error) error {
	if fault.ClassOf(err) != fault.Unfinished {
		return err
	}
	return fault.Errorf("cannot read the ledger: %w%s", err, fault.CommandOnly("; --offline checks the archive alone"))
}
