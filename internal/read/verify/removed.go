package verify

import (
	"fmt"
	"time"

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
		if w.erased[e.Index] = e.Leaf(); stored {
			w.unerased++
		}
	}
}

func (w *walker) countErased() {
	for station, start := range w.removals.ErasedWindows(w.id) {
		if w.rules.Profile == nil || w.Filter.MatchesErased(station, start, w.rules.Profile.Profile.Window()) {
			w.rules.Totals.Erased++
		}
	}
	if w.unerased > 0 {
		w.add(finding.NotRemoved, "an erasure is unfinished, and the archive still has %s of it; run it again", text.Count(w.unerased, "entry"))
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
	if removal.Damaged > 0 {
		what += fmt.Sprintf("; %s HAD BEEN ALTERED OR LOST BY THEN", text.Count(removal.Damaged, "payload"))
	}
	return register.Findingf(kind, s.Entry.Pipeline, s.Index(), "on %s the operator removed %s. The reason: %s", s.Entry.Time.Format(time.DateOnly), what, removal.Reason)
}
