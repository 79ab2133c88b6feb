package finding

import (
	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

// windowID names a window of a log.
type windowID struct {
	log    format.LogID
	window fingerprint.Wide
}

// AddConflicts records how many records of a revision conflict, as window.ConflictFinder defines it.
// Revisions may come in any order: each has all records of those before, so the latest has the most.
func (r *Report) AddConflicts(log format.LogID, key record.Key, count int64) {
	if count == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conflicts == nil {
		r.conflicts = map[windowID]int64{}
	}
	id := windowID{log, fingerprint.WideOf(key)}
	r.conflicts[id] = max(r.conflicts[id], count)
}
