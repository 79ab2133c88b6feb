// Package planner decides which window each record goes to, and when and in which order windows
// seal. It is deterministic: it does no I/O, reads no clock, and leaves the bytes of records to the
// window actors.
//
// A window that has never been sealed seals at its boundary, which is a later record of the same
// station with a time at or past the window's end plus grace. Any open window can also seal at a
// cut. The caller decides when to cut, and the planner says which windows to take.
package planner

import (
	"container/heap"
	"math"
	"time"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Estimates of the bytes that a window, a record and a reject use beyond their data.
const (
	windowOverhead = 2000 // an idle actor, its buffer, and our bookkeeping
	recordOverhead = 32
	rejectOverhead = 96
)

// Latest describes a window's latest revision. It is zero for a window that was never sealed.
type Latest struct {
	Revisions    int64 // how many exist, which is also the number of the next one
	OffsetEnd    int64
	PayloadBytes int64
}

// Window is an open window: a set of records that the log does not account for yet.
type Window struct {
	record.Key
	Latest Latest
	History
	// Owner belongs to the caller, which keeps the window's actor there.
	Owner any

	bytes   int64
	closing bool // the window was chosen to seal, and takes no more records

	older, newer *Window  // neighbors in Planner.ring
	station      *station // nil unless the window waits for its boundary
	heapIndex    int
	round        int64 // the last round whose batch had this window's key
	group        int32 // the key's index in that batch
}

// History sums up the records that an open window has received.
type History struct {
	First, Last     int64 // offsets
	Records         int64 // duplicates included
	Opened, Touched record.Millis
}

// Amends reports whether w will be a later revision.
func (w *Window) Amends() bool { return w.Latest.Revisions > 0 }

// Bytes estimates the memory that w holds.
func (w *Window) Bytes() int64 { return w.bytes }

// Planner is the sealing state of one partition.
type Planner struct {
	length, grace, idle time.Duration
	span                record.Millis // length and grace together

	open     map[record.Key]*Window // the windows that take records
	stations map[string]*station
	// ring is the sentinel of a circular list of all windows, closing ones included. ring.newer is the
	// oldest. Windows are in order of opening, which is also the order of First.
	ring       Window
	amendments int64
	bytes      int64 // held by the windows in open

	rejects        []record.Reject
	rejectsSince   record.Millis
	rejectBytes    int64
	rejectsThrough int64 // the offset after the last committed reject

	newestStart record.Millis // of any window that was opened
	// lateCutsPaidAt is when the cuts for late windows so far would have ended, had each waited for its interval.
	lateCutsPaidAt record.Millis

	next  int64
	route router
}

// NewPlanner returns a planner that starts at offset next. The log already holds the rejects below
// the offset rejectsThrough.
func NewPlanner(p profile.Profile, idle time.Duration, next, rejectsThrough int64) *Planner {
	planner := &Planner{
		length: p.Window(), grace: p.Grace(), idle: idle, span: record.Millis(p.WindowMillis + p.GraceMillis), next: next, rejectsThrough: rejectsThrough,
		open: map[record.Key]*Window{}, stations: map[string]*station{}, newestStart: math.MinInt64,
	}
	planner.ring.older, planner.ring.newer = &planner.ring, &planner.ring
	return planner
}

// Next returns the offset after the last record routed.
func (p *Planner) Next() int64 { return p.next }

// SkipTo passes over offsets that a gap accounts for.
func (p *Planner) SkipTo(next int64) { p.next = next }

// Settled returns the lowest offset that waits in a window or as a reject, or else Next.
func (p *Planner) Settled() int64 {
	settled := p.next
	if oldest := p.ring.newer; oldest != &p.ring {
		settled = min(settled, oldest.First)
	}
	if len(p.rejects) > 0 {
		settled = min(settled, p.rejects[0].Offset)
	}
	return settled
}

// Bytes estimates the memory held by windows that take records, and by pending rejects.
func (p *Planner) Bytes() int64 { return p.bytes + p.rejectBytes }

// Count returns how many windows take records, and how many of those are amendments.
func (p *Planner) Count() (open, amendments int64) { return int64(len(p.open)), p.amendments }

// IsOpen reports whether the window takes records. If so, Route needs no Latest for it.
func (p *Planner) IsOpen(key record.Key) bool { return p.open[key] != nil }

// Open returns the windows that take records, oldest first.
func (p *Planner) Open() []*Window { return p.choose(func(*Window) bool { return true }) }

// Unaccounted is Open, with the windows that were chosen to seal.
func (p *Planner) Unaccounted() (windows []*Window) {
	for w := p.ring.newer; w != &p.ring; w = w.newer {
		windows = append(windows, w)
	}
	return windows
}

func (p *Planner) choose(wanted func(*Window) bool) []*Window {
	var chosen []*Window
	for w := p.ring.newer; w != &p.ring; w = w.newer {
		if !w.closing && wanted(w) {
			chosen = append(chosen, w)
		}
	}
	return chosen
}

// Restore reopens a window from a snapshot, with the given number and total size of lines. Call it
// for the oldest window first. It returns nil if latest already covers the window's records.
func (p *Planner) Restore(key record.Key, latest Latest, history History, lines int, lineBytes int64) *Window {
	if latest.Revisions > 0 && latest.OffsetEnd >= history.Last {
		return nil
	}
	w := p.openWindow(key, latest, history, nil)
	p.Resize(w, lines, lineBytes)
	return w
}

// Resize sets the memory estimate of w from the number and size of its lines. w must be open.
func (p *Planner) Resize(w *Window, lines int, lineBytes int64) {
	bytes := windowOverhead + int64(lines)*recordOverhead + lineBytes
	p.bytes += bytes - w.bytes
	w.bytes = bytes
}

// openWindow adds a window. s is its station, or nil if the caller has not looked that up.
func (p *Planner) openWindow(key record.Key, latest Latest, history History, s *station) *Window {
	w := &Window{Key: key, Latest: latest, History: history, bytes: windowOverhead, older: p.ring.older, newer: &p.ring}
	w.older.newer, w.newer.older = w, w
	p.open[key], p.newestStart = w, max(p.newestStart, key.Start)
	p.bytes += w.bytes
	if w.Amends() {
		p.amendments++
		return w
	}
	if s == nil {
		s = p.station(key.Station)
	}
	w.station = s
	heap.Push(s, w)
	return w
}

// close stops w from taking records. w still holds Settled back until Account is called.
func (p *Planner) close(w *Window) {
	w.closing = true
	delete(p.open, w.Key)
	p.bytes -= w.bytes
	if w.Amends() {
		p.amendments--
		return
	}
	heap.Remove(w.station, w.heapIndex)
	p.dropIfUnused(w.station)
	w.station = nil
}

// Account forgets w. Call it once w's entry is in the next segment, or w had no new record.
func (p *Planner) Account(w *Window) {
	if !w.closing {
		p.close(w)
	}
	w.older.newer, w.newer.older = w.newer, w.older
	w.older, w.newer = nil, nil
}
