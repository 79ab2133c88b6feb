package anchoring

import (
	"time"

	"github.com/epochseal/epochseal/internal/base/retry"
)

var retryPauses = retry.Backoff{First: 250 * time.Millisecond, Max: 10 * time.Second}

const (
	maxSlowdown = 16
	// A call is slow if it takes over slowFactor times the usual latency, and over minSlow.
	slowFactor = 4
	minSlow    = 200 * time.Millisecond
)

// backoff spaces out attempts after failures.
type backoff struct {
	failures int
	until    time.Time
}

// fail starts the pause after a failure. jitter is a random number in [0, 1).
func (b *backoff) fail(now time.Time, jitter float64) {
	if now.Before(b.until) {
		return // Concurrent calls that fail together count as one failure.
	}
	b.failures++
	b.until = now.Add(retry.Jitter(retryPauses.Pause(b.failures), jitter))
}

// pacer spaces transactions evenly, without bursts. It widens the gaps while the chain is
// overloaded.
type pacer struct {
	interval time.Duration
	next     time.Time
	// slowdown is how many intervals are added to each gap.
	slowdown     float64
	usualLatency time.Duration
}

// recordSend sets the earliest time of the next transaction.
func (p *pacer) recordSend(now time.Time, jitter float64) {
	p.next = now.Add(p.interval + retry.Jitter(time.Duration(float64(p.interval)*p.slowdown), jitter))
}

func (p *pacer) slowDown() { p.slowdown = min(2*p.slowdown+1, maxSlowdown-1) }

// observe adjusts the pace to the latency of an accepted transaction. usualLatency falls at once
// and rises slowly, so a link that stays slow eventually stops counting as overload.
func (p *pacer) observe(latency time.Duration) {
	if p.usualLatency > 0 && latency > max(minSlow, slowFactor*p.usualLatency) {
		p.slowDown()
	} else {
		p.slowdown *= 0.7
		if p.slowdown < 0.05 {
			p.slowdown = 0
		}
	}
	if p.usualLatency == 0 || latency < p.usualLatency {
		p.usualLatency = max(latency, time.Microsecond)
	} else {
		p.usualLatency += (latency - p.usualLatency) / 32
	}
}
