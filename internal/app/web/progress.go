package web

import (
	"sync"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/read/listing"
)

// progress remembers when the archive was last read, and since when each log has waited for the ledger.
type progress struct {
	mu     sync.Mutex
	polled time.Time
	// waits is nil until the logs have been compared with the ledger.
	waits map[format.LogID]wait
}

// wait is a time in which a log has had entries that are not anchored, and none has been anchored.
type wait struct {
	anchored int64
	since    time.Time
	// advanced is set if the wait began with the anchoring of earlier entries.
	advanced bool
}

// note takes the result of a poll. Compared says whether that had the ledger's heads.
func (p *progress) note(logs []listing.Log, compared bool, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.polled = now
	if !compared {
		return
	}
	waits := map[format.LogID]wait{}
	for _, l := range logs {
		if l.Anchored == l.Entries {
			continue
		}
		w, waiting := p.waits[l.ID]
		if !waiting || w.anchored != l.Anchored {
			w = wait{l.Anchored, now, waiting}
		}
		waits[l.ID] = w
	}
	p.waits = waits
}

func (p *progress) lastPoll() (at time.Time, compared bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.polled, p.waits != nil
}

// waitingSince returns the start of the longest wait, or the zero time if there is none. A wait may be older than this
// process, so an entry of the register that covers what is not anchored counts too.
func (p *progress) waitingSince(v *vouching) (earliest time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, w := range p.waits {
		if !w.advanced && v.logs.Of(id).Size > w.anchored && v.time.Before(w.since) {
			w.since = v.time
		}
		if earliest.IsZero() || w.since.Before(earliest) {
			earliest = w.since
		}
	}
	return earliest
}
