package planner

import (
	"slices"

	"github.com/epochseal/epochseal/internal/base/retry"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Cut stops windows from taking records, and returns them in the order in which they seal.
func (p *Planner) Cut(windows []*Window) []*Window {
	for _, w := range windows {
		p.close(w)
	}
	slices.SortFunc(windows, func(a, b *Window) int { return a.Compare(b.Key) })
	return windows
}

// Oldest returns the windows that have been open longest, just enough of them to free bytes.
func (p *Planner) Oldest(bytes int64) []*Window {
	return p.choose(func(w *Window) bool {
		needed := bytes > 0
		bytes -= w.bytes
		return needed
	})
}

// Amendments returns the amendments that take records.
func (p *Planner) Amendments() []*Window { return p.choose((*Window).Amends) }

// Due is what a cut by the clock must seal.
type Due struct {
	Windows []*Window
	Rejects bool
	// Waiting counts the first revisions that are ripe, but have not been idle long enough or wait for other late windows.
	Waiting int64
}

// Due returns what to cut at now, which the caller must then cut. The partition must have had no backlog at that time.
func (p *Planner) Due(now record.Millis) Due {
	due := Due{Rejects: len(p.rejects) > 0 && now >= p.rejectsSince.Add(p.idle)}
	span := p.length + p.grace
	due.Windows = p.choose(func(w *Window) bool {
		// A window also ripens by age. Otherwise a record dated 2099 would hold Settled back for decades.
		if ripe := now >= w.Start.Add(span) || now >= w.Opened.Add(span); !ripe {
			return false
		}
		if w.Amends() {
			// The wait doubles with each revision, because each one stores the whole window again.
			return now >= w.Opened.Add(retry.Backoff{First: p.idle, Max: p.length}.Pause(int(w.Latest.Revisions)))
		}
		idle := now >= w.Touched.Add(p.idle)
		if !idle {
			due.Waiting++
		}
		return idle
	})
	onlyLate := len(due.Windows) > 0 && !due.Rejects && !slices.ContainsFunc(due.Windows, func(w *Window) bool { return !p.late(w) })
	if onlyLate && !p.admitLateCut(now) {
		due.Waiting += int64(len(slices.DeleteFunc(due.Windows, (*Window).Amends)))
		due.Windows = nil
	}
	return due
}
