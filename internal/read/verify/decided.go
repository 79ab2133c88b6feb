package verify

import (
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
)

// lastDecision returns the place of the register's last decision on which the result rests, or 0. A verdict rests on the removals
// of what is selected, since they excuse its absence. What a run collects also rests on corrections. A proof outlasts both,
// and a run that has skimmed the ledger cannot tell what is on it.
func (r *run) lastDecision() int64 {
	if r.forProof || r.skimmed() || r.pipeline.Profile == nil {
		return 0
	}
	p, last := &r.pipeline.Profile.Profile, r.lastExpiry
	for _, s := range r.removals.All() {
		if !r.filtered || len(r.Filter.Erased(s, p.Window())) > 0 {
			last = max(last, s.Index())
		}
	}
	if r.collected == nil {
		return last
	}
	for _, s := range r.register.DecisionsAt(r.compared).Corrections {
		selected := func(id index.RecordID) bool {
			// Like an erasure, a correction names its station by a hash.
			return r.Filter.MatchesErased(s.Entry.Correction.Station, p.WindowStart(record.MillisOf(id.Time)), p.Window())
		}
		if slices.ContainsFunc(s.Records, selected) {
			last = max(last, s.Index())
		}
	}
	return last
}

// requireDecisions returns the size that a head of the register must have to cover lastDecision, and reports it
// if the ledger has no such head.
func (r *run) requireDecisions() (size int64) {
	last := r.lastDecision()
	if last == 0 {
		return 0
	}
	covers := func(a anchoredRegister) bool { return a.item.Confirmations > 0 && a.head.Size > last }
	if r.Ledger != nil && !slices.ContainsFunc(r.anchors.register, covers) {
		r.report.Add(r.pipeline.NotAnchored(format.LogID{}, "no confirmed head covers the correction or removal in entry %d of the register; `epochseal anchor` finishes anchoring", last))
	}
	return last + 1
}
