package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
)

// skimmedFrom is the number of segments from which a log or a register is skimmed.
const skimmedFrom = 256

// skim is what a run on one station has left unread, so that its cost does not grow with history. All that it does
// read is checked as in any other run.
//
// Such a run counts only if it passes and finds nothing amiss. Otherwise Run repeats it without skimming, so no failure
// rests on a hint, and no pass without a notice that says so.
type skim struct {
	segments, registerEntries int64 // that were passed over
	// heads is the number of the ledger's heads that were read, or 0 if all were.
	heads int
	// spaced has further heads of each log, from ever further back on the ledger.
	spaced map[format.LogID][]format.Head
	// inDoubt is set if something was met that only a thorough run can judge.
	inDoubt bool
}

// maySkip reports whether a filtered run may skip segments by their bytes, which nobody has signed. It may not if
// its verifier requires anybody's word, or if an export or a proof rests on it.
func (o *Options) maySkip() bool {
	return o.Require.IsZero() && !o.RequireAnchored && !o.thorough && o.collected == nil
}

// maySkim reports whether the run may also go by hints, which takes a station.
func (o *Options) maySkim() bool { return o.Filter.Station != "" && o.maySkip() }

// skimmed reports whether the run has left anything unread.
func (r *run) skimmed() bool {
	return r.skim != nil && (r.skim.segments > 0 || r.skim.registerEntries > 0 || r.skim.heads > 0)
}

// stands reports whether the outcome of a run that has ended needs no thorough one.
func (r *run) stands(err error) bool {
	found := r.report.Summary().Findings
	return !r.skimmed() || err == nil && r.report.Verdict() == finding.Passed && !r.skim.inDoubt && found[finding.Stranger]+found[finding.RetiredKey] == 0
}

// noteSkim says what a run that has passed has left unread.
func (r *run) noteSkim() {
	var unread, unnoticed []string
	skim := cmp.Or(r.skim, new(skim))
	if n := skim.segments + r.skippedSegments; n > 0 {
		unread, unnoticed = append(unread, text.Count(n, "segment")), append(unnoticed, "a window or revision that their headers or the operator's hints leave out")
	}
	if n := skim.registerEntries; n > 0 {
		unread, unnoticed = append(unread, text.Count(n, "entry")+" of the register"), append(unnoticed, "a false summary")
	}
	if n := skim.heads; n > 0 {
		unread, unnoticed = append(unread, "all but "+text.Count(n, "head")+" on the ledger"), append(unnoticed, "an older head of a rival history")
	}
	if r.skipsItems() {
		unread = append(unread, "the local ledger's checkpoint items")
	}
	if unread == nil || r.report.Verdict() != finding.Passed {
		return
	}
	r.report.Add(finding.Newf(finding.NotRead, format.LogID{}, "this run passed over %s, so it would not notice %s; %s",
		strings.Join(unread, ", "), strings.Join(unnoticed, ", or "),
		fault.Wording{Command: "with --require-anchored it takes longer and passes over none", Library: "a run that requires anchoring passes over none"}))
}

// skipsItems reports whether the run does without checkpoint items. The local ledger has no index of keys, and is
// the word of the same operator as the hints.
func (r *run) skipsItems() bool {
	return r.skim != nil && r.skim.heads > 0 && r.ledger.Kind == ledger.Local
}

// headsToRead returns the ledger, or a sample of its heads.
func (r *run) headsToRead(ctx context.Context) (ledger.Reader, error) {
	if r.skim == nil {
		return r.Ledger, nil
	}
	sample, err := ledger.Sample(ctx, r.Ledger, r.Catalog, r.keys)
	r.skim.heads = len(sample)
	if len(sample) == 0 {
		return r.Ledger, err
	}
	return ledger.Listed{Heads: sample}, r.readSpaced(ctx)
}

// readSpaced takes one head of each log from places that no hint has chosen. To keep a rival history out of their
// reach, an operator must publish more heads after it than it has.
func (r *run) readSpaced(ctx context.Context) error {
	runs, err := r.Ledger.Spaced(ctx, ledger.HeadKey(r.Catalog.Pipeline))
	r.skim.spaced = map[format.LogID][]format.Head{}
	for i := 0; i < len(runs) && err == nil; i++ {
		taken := map[format.LogID]bool{}
		scan := ledger.Scan{Reader: ledger.Listed{Heads: runs[i]}, Pipeline: r.Catalog.Pipeline, Keys: r.keys}
		scan.Skip = func(seen ledger.Sighting) bool { return taken[seen.Log] }
		err = scan.Heads(ctx, func(seen ledger.Sighting) {
			taken[seen.Log], r.skim.spaced[seen.Log] = true, append(r.skim.spaced[seen.Log], seen.Head)
			r.skim.heads++
		})
	}
	return err
}

// compareSpaced doubts a log unless what was read of it is of one history with each of those heads that covers a
// selected window.
func (w *walker) compareSpaced(ctx context.Context) {
	if w.skim == nil {
		return
	}
	for _, head := range w.skim.spaced[w.id] {
		older, newer := head, headOf(w.tree)
		if older.Size > newer.Size {
			older, newer = newer, older
		}
		consistent := head.Size <= w.size
		if consistent && head.Size > w.looked.FirstWindow {
			consistent, _ = w.extends(ctx, older, newer, w.tree) // The thorough run meets any error again.
		}
		w.skim.inDoubt = w.skim.inDoubt || !consistent
	}
}

// checkSampled doubts a head that only a retired key signed, unless its handover names it. Whether any other counts
// depends on the order of all items.
func (r *run) checkSampled(scan *orderedScan, seen ledger.Sighting) {
	if r.skim != nil && r.skim.heads > 0 && !scan.isLast(seen.Head) && !slices.ContainsFunc(seen.Signers, func(key trust.Key) bool { return !r.keys.Retired(key) }) {
		r.skim.inDoubt = true
	}
}

// segmentsToVisit returns the numbers of a log's segments. Of a long log, a run that skims takes the first, the last,
// those that hints name, and those of which no hint speaks.
func (r *run) segmentsToVisit(ctx context.Context, log archive.Log) (numbers []int64, hits map[int64]archive.Hit, err error) {
	var count int64
	if r.skim != nil {
		if count, err = log.Length(ctx); err != nil {
			return nil, nil, err
		}
	}
	if count >= skimmedFrom {
		// The walk checks this segment, and reports any damage.
		if first, err := log.Segment(ctx, 0); err == nil && len(first.Entries) > 0 && first.Entries[0].Profile != nil {
			numbers, hits = []int64{0}, map[int64]archive.Hit{}
			for stretch := range log.Hints().SignedBy(r.keys).Windows(ctx, r.Filter, first.Entries[0].Profile.Profile.Window(), count) {
				for n := stretch.First; n < stretch.End && !stretch.Hinted; n++ {
					numbers = append(numbers, n)
				}
				for _, hit := range stretch.Hits {
					numbers, hits[hit.Segment] = append(numbers, hit.Segment), hit
				}
			}
			numbers = slices.Compact(append(numbers, count-1))
			r.skim.segments += count - int64(len(numbers))
			return numbers, hits, ctx.Err()
		}
	}
	numbers, err = listSegments(ctx, log)
	return numbers, nil, err
}

// passOver takes the walk past the segments before f, if hints have left those out. The next segment that is read in
// full must still prove that it continues the last.
func (w *walker) passOver(f *fetched) {
	if w.hits == nil {
		return
	}
	if hit, named := w.hits[f.number]; named && !hit.In(&f.header) {
		w.skim.inDoubt = true
	}
	if f.number > w.next && f.header.First >= w.size {
		w.advance(f.header.First - w.size)
		w.next, w.size = f.number, f.header.First
	}
}

// skimTo takes the entries that name a key or a decision, the newest summary and the newest entry, with the proofs that
// each extends the one before. It returns how many it has passed over, which is none if that would save little.
// After an error the register is of no further use.
func (r *Register) skimTo(ctx context.Context, size int64) (passed int64, err error) {
	chosen, err := r.chooseEntries(ctx, size)
	if chosen == nil {
		return 0, err
	}
	for _, index := range slices.Sorted(maps.Keys(chosen)) {
		path, err := r.store.Extension(ctx, r.Size(), index+1)
		if err != nil {
			return 0, err
		}
		next := r.History
		if err := next.Skip(chosen[index], path); err != nil {
			return 0, err
		}
		if err := r.take(next, chosen[index]); err != nil {
			return 0, err
		}
	}
	r.passed, r.entries, r.listed = size-1, r.entries[len(r.entries)-1:], true
	return size - int64(len(chosen)), nil
}

// chooseEntries follows the links from the newest entry back to the start. It returns nil if they lead to too many.
func (r *Register) chooseEntries(ctx context.Context, size int64) (map[int64]*register.Segment, error) {
	const readsPerProof = 32
	chosen, summed := map[int64]*register.Segment{}, false
	for due := []int64{0, size - 1}; len(due) > 0; {
		index := slices.Max(due)
		s, err := r.store.Known(ctx, index)
		if err != nil || int64(len(chosen)*readsPerProof) > size {
			return nil, err
		}
		chosen[index], due = s, append(due, s.Entry.KeyEntry, s.Entry.Decision)
		if summed = summed || s.Entry.Summary != nil; !summed && index > 0 {
			due = append(due, index-1)
		}
		due = slices.DeleteFunc(due, func(other int64) bool { return other >= index })
	}
	return chosen, nil
}

// anyHead is Head, and also serves a size among the entries that were passed over.
func (r *Register) anyHead(ctx context.Context, size int64) (register.Head, error) {
	if size > r.passed {
		return r.Head(size), nil
	}
	s, err := r.store.Under(ctx, r.Newest.Head.Head, size-1)
	if err != nil {
		return register.Head{}, err
	}
	return s.Head.Head, nil
}

// skimRegister reads a long register in part. If that fails, it leaves the register to be read from the start.
func (r *run) skimRegister(ctx context.Context) {
	if r.skim == nil {
		return
	}
	size, err := r.register.store.Length(ctx)
	if err == nil && size >= skimmedFrom {
		if r.skim.registerEntries, err = r.register.skimTo(ctx, size); err != nil {
			r.register = NewRegister(r.Catalog, r.pinned)
		}
	}
}

// registerHeadsToCompare returns the register's heads on the ledger. Each that ends among the entries which were
// passed over takes a proof, so of those it returns only the greatest.
func (r *run) registerHeadsToCompare() []anchoredRegister {
	var greatest int64
	for _, seen := range r.anchors.register {
		if seen.head.Size <= r.register.passed {
			greatest = max(greatest, seen.head.Size)
		}
	}
	return slices.DeleteFunc(slices.Clone(r.anchors.register), func(seen anchoredRegister) bool { return seen.head.Size < greatest })
}
