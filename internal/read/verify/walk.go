package verify

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// logState is what a run keeps of a log, to compare the ledger's items with afterwards.
type logState struct {
	log     archive.Log
	numbers []int64
	hits    map[int64]archive.Hit // by segment; nil unless hints have chosen the numbers
	digests []digested            // of each segment, in a full run
	// size is the number of entries that the archive was seen to hold.
	size     int64
	grown    int64           // the log's size when it was last read after the walk
	skipped  []indexRange    // segments that the filter skipped
	lost     []indexRange    // entries that a signed head covers, but no sound segment holds
	salvaged fingerprint.Set // of the entries that damaged segments still hold
	forked   bool
	erased   map[int64]format.Hash // the leaves of the erased entries that were read, by index
	// tree is the log up to the last segment that was read, and looked the entries that were checked.
	tree   format.Tree
	looked Span
}

// indexRange is the entries from first up to but excluding end.
type indexRange struct {
	first, end int64
	kind       finding.Kind // why they are lost
	segment    int64        // the number of the segment that was skipped
	revisited  bool
}

// walker goes through one log in order.
type walker struct {
	*run
	*logState
	id    format.LogID
	rules *rules.Log
	heads []anchoredHead // from the ledger, and not yet compared

	next int64             // the number of the segment that should come
	head format.SignedHead // the last that was seen
	// claims are from the register, and not yet compared. counted is what they are compared with.
	claims  []Claim
	counted register.LogState
	// searched counts the skipped segments in which a mapping was looked for.
	searched int
	// importing is what the last header said of the newest import.
	importing bool
	// loss is set while the segments before the next one are missing or damaged.
	loss finding.Kind
	// matched is the log up to the last segment with a selected, anchored window, and
	// matchedIndex is that window's entry.
	matched      format.Tree
	matchedIndex int64

	hashes *archive.Hashes // nil until a proof is needed

	signers            map[signature]bool
	untrusted, retired int64 // segments
	// unerased counts the entries that an erasure takes, and that are still there, and unblanked such packs.
	unerased, unblanked int64
}

func (r *run) walk(ctx context.Context, state *logState) error {
	id := state.log.ID
	w := &walker{run: r, logState: state, id: id, rules: r.pipeline.StartLog(id), heads: r.anchors.heads[id], signers: map[signature]bool{}}
	w.claims, w.counted, w.looked.FirstWindow = r.register.claims[id], register.EmptyLog(id), math.MaxInt64
	for _, head := range w.heads {
		if head.confirmed {
			w.rules.Anchored = head.size
		}
	}
	if len(w.numbers)+len(w.heads) == 0 {
		w.add(finding.Missing, "the archive has no such log, but entry %d of the register has its head of size %d", w.claims[0].Index, w.claims[0].Size)
		return nil
	}
	if len(w.numbers) == 0 {
		newest := w.heads[len(w.heads)-1]
		w.add(finding.Missing, "the archive has no such log, but transaction %s holds its signed head of size %d", newest.txID, newest.size)
		w.lost = append(w.lost, indexRange{end: newest.size, kind: finding.Missing})
		return nil
	}
	// Only entry 0 tells how long a window is, which the filter must know to skip a segment.
	first := len(w.numbers)
	if r.filtered && r.maySkip() {
		first = 1
	}
	for _, numbers := range [][]int64{w.numbers[:first], w.numbers[first:]} {
		var length time.Duration
		if w.rules.Profile != nil {
			length = w.rules.Profile.Profile.Window()
		}
		for f := range r.fetchAll(ctx, w.log, numbers, length) {
			if err := w.visit(ctx, f); err != nil {
				return err
			}
		}
	}
	// The header that says whether an import is finished is not signed.
	if w.importing || id.Topic == format.FilesTopic && w.head.Settled < w.rules.Used() {
		w.add(finding.Unsealed, "a file is sealed only up to offset %d; sealing it again finishes the import", w.head.Settled)
	}
	w.countErased()
	r.report.Logs = append(r.report.Logs, finding.LogReport{ID: id, Head: w.head, Segments: w.next, Profile: w.rules.Profile, Totals: w.rules.Totals})
	return w.finish(ctx)
}

func (w *walker) add(kind finding.Kind, detail string, args ...any) {
	w.forked = w.forked || kind == finding.Forked
	w.report.Add(finding.Newf(kind, w.id, detail, args...))
}

func (w *walker) visit(ctx context.Context, f *fetched) error {
	w.passOver(f)
	if f.number == w.next+1 {
		w.lose(finding.Missing, w.next, "the segment is gone, though later ones exist")
	} else if f.number > w.next {
		w.lose(finding.Missing, w.next, "segments %d to %d are gone, though later ones exist", w.next, f.number-1)
	}
	w.next = f.number + 1
	damage, damaged := errors.AsType[archive.Damage](f.err)
	switch {
	case errors.Is(f.err, format.ErrVersion):
		w.lose(finding.NotChecked, f.number, "%v", format.ErrVersion)
	case errors.Is(f.err, fs.ErrNotExist):
		w.lose(finding.Missing, f.number, "the segment is gone")
	case damaged:
		w.lose(finding.Altered, f.number, "the segment %v; nothing vouches for its entries", damage.Problem)
		return w.salvage(ctx, f.data)
	case f.err != nil:
		return f.err
	case f.segment == nil:
		w.skip(&f.header)
	default:
		return w.visitSegment(ctx, f)
	}
	return nil
}

// lose reports segments whose entries cannot be relied on.
func (w *walker) lose(kind finding.Kind, number int64, detail string, args ...any) {
	w.report.Add(finding.Newf(kind, w.id, detail, args...).In(w.id.SegmentName(number)))
	w.loss, w.rules.EntriesLost = kind, true
}

// enter checks that a segment starts where the last one ended, and reports whether it does.
func (w *walker) enter(h *format.Header) (continues bool) {
	w.importing = h.Importing
	switch {
	case w.loss != "":
	case h.First > w.size:
		w.lose(finding.Missing, h.Number, "entries %d to %d, before this segment, are gone", w.size, h.First-1)
	case h.First < w.size:
		w.lose(finding.Altered, h.Number, "it starts at entry %d, but the segment before it ends at %d", h.First, w.size)
	}
	continues = w.loss == ""
	if !continues {
		w.lost = append(w.lost, indexRange{first: w.size, end: h.First, kind: w.loss})
	}
	w.loss, w.size, w.head = "", h.Head.Size, h.Head
	w.noteSigners(w.signers, h.Head)
	return continues
}

func (w *walker) skip(h *format.Header) {
	if !w.enter(h) {
		w.tree = format.Tree{}
	}
	if _, named := w.hits[h.Number]; named {
		w.skim.inDoubt = true
	}
	if h.Head.Size > h.First {
		w.skippedSegments++
	}
	w.skipped = append(w.skipped, indexRange{first: h.First, end: h.Head.Size, segment: h.Number})
	for ; len(w.heads) > 0 && w.heads[0].size <= h.Head.Size; w.heads = w.heads[1:] {
		if w.heads[0].size == h.Head.Size {
			w.compareHead(w.heads[0], h.Head.Root)
		}
	}
	w.compareClaims(h)
	w.rules.Settle(h)
	w.advance(h.Head.Size - h.First)
}

func (w *walker) visitSegment(ctx context.Context, f *fetched) error {
	s := f.segment
	switch {
	case errors.Is(f.signature, trust.ErrUnknownKey) && s.Head.Head == w.head.Head:
		w.report.Add(fenced(s.Header))
	case errors.Is(f.signature, trust.ErrUnknownKey):
		w.untrusted++
	case errors.Is(f.signature, trust.ErrRetiredKey):
		w.retired++
	case f.signature != nil:
		w.report.Add(finding.Newf(finding.Altered, w.id, "%v", f.signature).In(w.id.SegmentName(s.Number)))
	}
	if w.enter(&s.Header) && w.tree.Size > 0 {
		if err := w.checkContinuity(ctx, s); err != nil {
			return err
		}
	}
	w.tree, w.counted = s.Tree, w.counted.After(s)
	w.compareHeads(s)
	w.compareClaims(&s.Header)
	w.sealed, w.digests = append(w.sealed, f.fingerprints...), append(w.digests, f.digest)
	pack := &packCheck{run: w.run, log: w.id, name: s.Pack, bytes: s.PackBytes()}
	for i := range s.Entries {
		e := &s.Entries[i]
		w.markRemoved(e)
		if e.Window != nil && w.selects(e) {
			if err := w.findMapping(ctx, s, e.Window); err != nil {
				return err
			}
			w.lastExpiry = max(w.lastExpiry, e.Payload.Removal)
			if err := w.collected.addWindow(ctx, s, e); err != nil {
				return err
			}
		}
		w.visitEntry(s, e, pack)
	}
	w.rules.Settle(&s.Header)
	w.advance(int64(len(s.Entries) - len(pack.tasks)))
	if err := cmp.Or(w.supplySecret(ctx, w.rules), w.lookAtRemoved(ctx, s)); err != nil {
		return err
	}
	pack.rules, pack.profile = w.rules.Windows, w.rules.Profile
	pack.start(ctx)
	return ctx.Err()
}

// checkContinuity checks that s continues the last segment that was read, even if some were skipped
// between them.
func (w *walker) checkContinuity(ctx context.Context, s *format.Segment) error {
	before, consistent := format.Tree{Size: s.First, Frontier: s.Frontier}, s.Follows(w.tree)
	if w.tree.Size < s.First {
		var err error
		if consistent, err = w.extends(ctx, headOf(w.tree), headOf(before), w.tree, before); err != nil {
			return w.report.AddError(w.id, err)
		}
	}
	if !consistent {
		w.report.Add(discontinuity(w.id, s.Number))
		w.forked, w.rules.EntriesLost = true, true
	}
	return nil
}

func (w *walker) visitEntry(s *format.Segment, e *format.Entry, pack *packCheck) {
	if !w.selects(e) && e.Index > 0 && e.Gap == nil && e.Mapping == nil {
		return
	}
	task := w.pipeline.Check(w.rules, e)
	if e.Window != nil {
		w.looked.FirstWindow = min(w.looked.FirstWindow, e.Index)
		w.own.noteStation(e.Window.Station)
	}
	if w.selects(e) {
		w.looked.End = e.Index + 1
	}
	if e.Payload.Bytes > 0 && e.Payload.Removal == 0 && !e.Erased() {
		pack.tasks = append(pack.tasks, task)
	}
	if e.Window != nil && e.Index < w.rules.Anchored {
		w.matched, w.matchedIndex = s.Tree, e.Index
	}
}

// finish makes the checks that need the whole log.
func (w *walker) finish(ctx context.Context) error {
	if w.untrusted > 0 {
		w.add(finding.WrongKey, "no trusted key signed %s", text.Count(w.untrusted, "segment"))
	}
	if w.retired > 0 {
		w.add(finding.WrongKey, "a key that was handed over signed %s beyond its handover", text.Count(w.retired, "segment"))
	}
	for _, f := range w.register.checkStart(w.id, w.rules.Profile) {
		w.report.Add(f)
	}
	w.compareEnds()
	if w.Ledger == nil {
		return nil
	}
	for s := range w.anchors.signers {
		if s.log == w.id && !w.signers[s] && len(w.signers) > 0 {
			w.add(finding.WrongKey, "key %s signed its heads on the ledger, but none of its segments: the archive was sealed again with another key", s.key.Public("epochseal"))
		}
	}
	if waiting := w.rules.Totals.Revisions - w.rules.Totals.Anchored; waiting > 0 || !w.filtered && w.rules.Anchored < w.size {
		w.report.Add(w.pipeline.NotAnchored(w.id, "confirmed heads cover %d of its %s, which leaves out %s; `epochseal anchor` finishes anchoring",
			w.rules.Anchored, text.Count(w.size, "entry"), text.Count(waiting, "checkpoint")))
	}
	w.compareSpaced(ctx)
	return w.linkToAnchor(ctx)
}

// fenced is the notice about an empty segment that repeats the head before it under an unknown key. It
// adds nothing to the log, and rotate-key writes one before the register names the new key.
func fenced(h format.Header) finding.Finding {
	return finding.Newf(finding.Fenced, h.Head.Log, "an unknown key signed the head before it again, as `epochseal rotate-key` does before it hands over").In(h.Head.Log.SegmentName(h.Number))
}
