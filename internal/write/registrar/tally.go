package registrar

import (
	"context"
	"sync"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
)

// tally counts the segments that the process commits, so that a summary need not read them again. It holds
// one state for each log. That stays behind once another process has committed, until an entry passes it.
type tally struct {
	mu   sync.Mutex
	logs map[format.LogID]register.LogState
}

// Committed tells the registrar of a segment that the process has made durable. That only saves time, so
// any segment may be left out. It never waits for the archive.
func (r *Registrar) Committed(s *format.Segment) {
	if state := r.tally.of(s.Head.Log); state.Continues(s) {
		r.tally.raise(state.After(s))
	}
}

func (t *tally) of(id format.LogID) register.LogState {
	t.mu.Lock()
	defer t.mu.Unlock()
	if state, found := t.logs[id]; found {
		return state
	}
	return register.EmptyLog(id)
}

// raise takes each state that is further than the one that the tally has.
func (t *tally) raise(states ...register.LogState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.logs == nil {
		t.logs = map[format.LogID]register.LogState{}
	}
	for _, state := range states {
		if state.Segments > t.logs[state.ID()].Segments {
			t.logs[state.ID()] = state
		}
	}
}

// skip returns the furthest state from which a log can be counted on, and the header of that state's last
// segment. Unless the archive shows that the tally's segments follow before, that is before itself, without
// a header. Counting then finds what is wrong.
func (t *tally) skip(ctx context.Context, log archive.Log, before register.LogState) (register.LogState, format.Header) {
	own := t.of(log.ID)
	if own.Segments > before.Segments {
		if first, err := log.Header(ctx, before.Segments); err == nil && before.Continues(&format.Segment{Header: first}) {
			if last, err := log.Header(ctx, own.Segments-1); err == nil && last.Head.Head == own.Head() {
				return own, last
			}
		}
	}
	return before, format.Header{}
}
