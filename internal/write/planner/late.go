package planner

import (
	"time"

	"github.com/epochseal/epochseal/internal/format/record"
)

// A cut costs a pack, a segment and some transactions, however little it seals. So the clock makes cuts for late
// windows alone at once only lateBurst times in a row, and after that one in each interval.
const (
	lateBurst = 8
	// The interval is lateIdles times the idle time. Its bound is well below the hour after which a comparison with
	// the source calls a window overdue.
	lateIdles       = 20
	maxLateInterval = 20 * time.Minute
)

// late reports whether w amends a window, or was ripe when it opened and lies behind the partition's newest.
func (p *Planner) late(w *Window) bool {
	return w.Amends() || w.Start+p.span <= min(w.Opened, p.newestStart)
}

// admitLateCut reports whether there may be a cut for late windows alone, and if so counts it.
func (p *Planner) admitLateCut(now record.Millis) bool {
	interval := record.Millis(min(lateIdles*min(p.idle, maxLateInterval), maxLateInterval).Milliseconds())
	// The upper bound keeps a clock that was put back from lengthening the wait.
	p.lateCutsPaidAt = min(max(p.lateCutsPaidAt, now), now+lateBurst*interval)
	if p.lateCutsPaidAt > now+(lateBurst-1)*interval {
		return false
	}
	p.lateCutsPaidAt += interval
	return true
}
