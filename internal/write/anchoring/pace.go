package anchoring

import (
	"time"

	"github.com/epochseal/epochseal/internal/base/retry"
)

var retryPauses = retry.Backoff{First: 250 * time.Millisecond, Max: 10 * time.Second}

const (
	maxSlowdown = 16
	// A call is slow if it takes this many times the usual, and more than minSlow.
	slowFactor = 4
	minSlow    = 200 * time.Millisecond
)

// backoff spaces out attempts after failures.
type backoff struct {
	failures int
	until    time.Time
}

// fail starts a pause that doubles with each failure. Jitter, in [0, 1), spreads it over
// its upper half, so that the writers of a chain do not all return at once.
func (b *backoff) fail(now time.Time, jitter float64) {
	if now.Before(b.until) {
		return // Calls that were in flight together fail together.
	}
	b.failures++
	b.until = now.Add(retry.Jitter(retryPauses.Pause(b.failures), jitter))
}

// pacer spaces transactions evenly, with no burst, and further apart while the chain strains.
type pacer struct {
	interval time.Duration
	next     time.Time
	// extra is how many intervals are added to each gap.
	extra float64
	usual time.Duration
}

// spend records a transaction.
func (p *pacer) spend(now time.Time, jitter float64) {
	p.next = now.Add(p.interval + retry.Jitter(time.Duration(float64(p.interval)*p.extra), jitter))
}

func (p *pacer) slowDown() { p.extra = min(2*p.extra+1, maxSlowdown-1) }

// observe learns from an accepted transaction. The usual latency follows a fall at once and
// a rise slowly, so a link that stays slow stops counting as strain.
func (p *pacer) observe(latency time.Duration) {
	if p.usual > 0 && latency > max(minSlow, slowFactor*p.usual) {
		p.slowDown()
	} else if p.extra *= 0.7; p.extra < 0.05 {
		p.extra = 0
	}
	if p.usual == 0 || latency < p.usual {
		p.usual = max(latency, time.Microsecond)
	} else {
		p.usual += (latency - p.usual) / 32
	}
}
