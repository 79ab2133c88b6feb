package verify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
)

// markRemoved makes e what the register's removals leave of it, and reports an entry that contradicts them.
func (w *walker) markRemoved(e *format.Entry) {
	stored := !e.Erased()
	if f, broken := finding.FromError(w.id, w.removals.Mark(w.id, e)); broken {
		w.report.Add(f)
		if e.Erased() {
			w.rules.EntriesLost, w.lost = true, append(w.lost, indexRange{first: e.Index, end: e.Index + 1, kind: f.Kind})
		}
	} else if e.Erased() {
		if w.erased == nil {
			w.erased = map[int64]format.Hash{}
		}
		w.erased[e.Index] = e.Leaf()
		if stored {
			w.unerased++
		}
	}
}

// lookAtRemoved notes a pack that still has a removed payload. A pack is rewritten in one step, so it is enough
// to look at the first byte of one payload of the last removal that takes any.
func (w *walker) lookAtRemoved(ctx context.Context, s *format.Segment) error {
	var last format.Payload
	for i := range s.Entries {
		if p := s.Entries[i].Payload; p.Bytes > 0 && p.Removal > last.Removal {
			last = p
		}
	}
	if last.Removal == 0 || w.filtered {
		return nil
	}
	first, err := archive.ReadRange(ctx, w.Catalog.Archive, last.Path, last.Offset, make([]byte, 1))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if len(first) > 0 && first[0] != '\n' {
		w.unblanked++
	}
	return err
}

func (w *walker) countErased() {
	for station, start := range w.removals.ErasedWindows(w.id) {
		if w.rules.Profile == nil || w.Filter.MatchesErased(station, start, w.rules.Profile.Profile.Window()) {
			w.rules.Totals.Erased++
		}
	}
	if w.unerased+w.unblanked > 0 {
		w.add(finding.NotRemoved, "a removal is unfinished: %s and %s still have what it takes; run it again", text.Count(w.unblanked, "pack"), text.Count(w.unerased, "entry"))
	}
}

// judgeErased holds the ledger's copy of an erased checkpoint against what the erasure says of it. It reports
// whether the item is such a copy.
func (r *run) judgeErased(item ledger.Filed, claim *ledger.Checkpoint, state *logState) bool {
	erased, listed := r.removals.Erased(claim.Log, claim.Index)
	if leaf, read := state.erased[claim.Index]; !listed || read && leaf != claim.Leaf() {
		return false
	} else if read && !erased.Describes(&claim.Entry) {
		r.report.Add(finding.Newf(finding.Invalid, claim.Log, "entry %d of the register erases the checkpoint that transaction %s holds, and names it as something else", erased.Entry, item.TxID).At(&claim.Entry))
	}
	return true
}

// reportRemovals gives the reason for each removal, but for the erasures of stations that were not asked for.
func (r *run) reportRemovals() {
	for _, s := range r.removals.All() {
		if station := r.Filter.Station; station == "" || !s.Entry.Removal.Erases() || s.Removed.Station == index.IDOf(station) {
			r.report.Add(removalNotice(s))
		}
	}
}

func removalNotice(s *register.Segment) finding.Finding {
	removal, kind := s.Entry.Removal, finding.Expired
	what := "the payloads of the windows that ended by " + removal.Before.Format(time.RFC3339Nano)
	var checkpoints, imports, rejects int
	var first, last time.Time
	for _, l := range s.Removed.Logs {
		imports, rejects = imports+len(l.Imports), rejects+len(l.Rejects)
		for _, w := range l.Windows {
			if checkpoints++; checkpoints == 1 || w.Start.Before(first) {
				first = w.Start
			}
			if checkpoints == 1 || w.Start.After(last) {
				last = w.Start
			}
		}
	}
	if removal.Erases() {
		kind, what = finding.Erased, text.Count(checkpoints, "checkpoint")+" of one station"
	}
	if checkpoints > 0 {
		what += fmt.Sprintf(", in windows that start from %s to %s", first.Format(time.RFC3339Nano), last.Format(time.RFC3339Nano))
	}
	if imports > 0 {
		what += ", and " + text.Count(imports, "import")
	}
	if rejects > 0 {
		what += ", and some rejects"
	}
	if removal.Erases() && checkpoints+imports == 0 {
		what = "rejects that name one station"
	}
	if removal.Damaged > 0 {
		what += fmt.Sprintf("; %s HAD BEEN ALTERED OR LOST BY THEN", text.Count(removal.Damaged, "payload"))
	}
	return register.Findingf(kind, s.Entry.Pipeline, s.Index(), "on %s the operator removed %s. The reason: %s", s.Entry.Time.Format(time.DateOnly), what, removal.Reason)
}
