package status

import (
	"context"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
)

// Removal is an expiry or an erasure in the register that is under way, or was interrupted.
type Removal struct {
	Entry int64 `json:"entry"`
	// Before is set for an expiry, and zero for an erasure.
	Before time.Time `json:"before,omitzero"`
	Reason string    `json:"reason"`
}

// addRemovals reports a damaged entry as the register's problem, which is no error.
func (s *Status) addRemovals(ctx context.Context, r archive.Register) error {
	unfinished, err := r.UnfinishedRemovals(ctx)
	for _, segment := range unfinished {
		removal := segment.Entry.Removal
		s.UnfinishedRemovals = append(s.UnfinishedRemovals, Removal{segment.Index(), removal.Before, removal.Reason})
	}
	if fault.Permanent(err) {
		s.Register.Problem, err = err.Error(), nil
	}
	return err
}
