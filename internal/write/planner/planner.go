// Package planner decides which window each record goes to, and when and in which order
// windows seal. It is a pure fold over a partition's records: it does no I/O, reads no
// clock, and holds no records.
//
// A window that has never been sealed seals at its boundary: a later record of the same
// station with a time at or past its end plus grace. Any open window seals at a cut, which
// is the caller's decision; this package says which windows a cut should take.
package planner

import (
	"container/heap"
	"time"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// What memory is assumed to cost beyond the records' own bytes.
const (
	windowOverhead = 2000 // an idle actor, its buffer, and our bookkeeping
	recordOverhead = 32
	rejectOverhead = 96
)

// Latest is what sealing needs to know of a window's latest revision.
// The zero Latest stands for a window that has never been sealed.
type Latest struct {
	Revisions    int64 // how many there are, which is the number of the next
	OffsetEnd    int64
	PayloadBytes int64
}

// Window is an open window: records that the log does not account for yet.
type Window struct {
	record.Key
	Latest Latest
	Tally
	// Owner is the caller's to use.
	Owner any

	bytes   int64
	closing bool // chosen to seal, so that it takes no more records

	older, newer *Window  // in order of opening, which is the order of First
	station      *station // nil unless it waits for its boundary
	heapIndex    int
	round        int64 // the last round whose batch holds this window's key
	group        int32 // its index in that batch
}

// Tally is the history of an open window.
type Tally struct {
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

	open           map[record.Key]*Window // those that take records
	stations       map[string]*station
	oldest, newest *Window // closing ones too
	amendments     int64
	bytes          int64 // of open

	rejects        []record.Reject
	rejectsSince   record.Millis
	rejectBytes    int64
	rejectsThrough int64 // the offset after the last committed reject

	next  int64
	route router
}

// NewPlanner starts at offset next. Rejects below rejectsThrough are already committed.
func NewPlanner(p profile.Profile, idle time.Duration, next, rejectsThrough int64) *Planner {
	return &Planner{
		length: p.Window(), grace: p.Grace(), idle: idle, next: next, rejectsThrough: rejectsThrough,
		open: map[record.Key]*Window{}, stations: map[string]*station{},
	}
}

// Next returns the offset after the last record routed.
func (p *Planner) Next() int64 { return p.next }

// SkipTo passes over offsets that a gap accounts for.
func (p *Planner) SkipTo(next int64) { p.next = next }

// Settled returns the offset below which nothing waits in a window or among the rejects.
func (p *Planner) Settled() int64 {
	settled := p.next
	if p.oldest != nil {
		settled = min(settled, p.oldest.First)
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

// IsOpen reports whether the window takes records, so that Route needs no Latest for it.
func (p *Planner) IsOpen(key record.Key) bool { return p.open[key] != nil }

// Open returns the windows that take records, oldest first.
func (p *Planner) Open() []*Window { return p.choose(func(*Window) bool { return true }) }

func (p *Planner) choose(wanted func(*Window) bool) []*Window {
	var chosen []*Window
	for w := p.oldest; w != nil; w = w.newer {
		if !w.closing && wanted(w) {
			chosen = append(chosen, w)
		}
	}
	return chosen
}

// Restore reopens a window of a snapshot that holds records lines of lineBytes in all.
// Windows must be restored oldest first. It returns nil if the log has since taken them.
func (p *Planner) Restore(key record.Key, latest Latest, tally Tally, lines int, lineBytes int64) *Window {
	if latest.Revisions > 0 && latest.OffsetEnd >= tally.Last {
		return nil
	}
	w := p.openWindow(key, latest, tally, nil)
	p.Resize(w, lines, lineBytes)
	return w
}

// Resize records that w, which takes records, now holds that many lines and bytes.
func (p *Planner) Resize(w *Window, lines int, lineBytes int64) {
	bytes := windowOverhead + int64(lines)*recordOverhead + lineBytes
	p.bytes += bytes - w.bytes
	w.bytes = bytes
}

// openWindow takes the window's station if the caller has it at hand.
func (p *Planner) openWindow(key record.Key, latest Latest, tally Tally, s *station) *Window {
	w := &Window{Key: key, Latest: latest, Tally: tally, bytes: windowOverhead, older: p.newest}
	if p.newest != nil {
		p.newest.newer = w
	} else {
		p.oldest = w
	}
	p.newest, p.open[key] = w, w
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

// close stops w from taking records. It holds Settled back until it is accounted for.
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

// Account forgets w, because its entry goes into the next segment or it brought nothing new.
func (p *Planner) Account(w *Window) {
	if !w.closing {
		p.close(w)
	}
	if w.older != nil {
		w.older.newer = w.newer
	} else {
		p.oldest = w.newer
	}
	if w.newer != nil {
		w.newer.older = w.older
	} else {
		p.newest = w.older
	}
	w.older, w.newer = nil, nil
}
