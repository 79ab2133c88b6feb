package planner

import (
	"slices"

	"github.com/epochseal/epochseal/internal/format/record"
)

// Plan is the result of routing one batch. Its slices are valid until the next call of Route.
type Plan struct {
	Deliveries []Delivery
	// Sealing holds the windows whose boundary the batch passed, in the order of the log.
	// They seal after their deliveries.
	Sealing []*Window
	// Replayed holds the offsets of records and rejects that the log already has.
	Replayed []int64
}

// Delivery gives a window its part of a batch.
type Delivery struct {
	Window *Window
	Picks  []int32 // indexes into the batch's records
	count  int
}

// group is the state of one of a batch's window keys.
type group struct {
	station  *station
	window   *Window // nil while none is open
	latest   Latest
	delivery int32 // index of window's delivery, or none
}

const none = -1

// router holds the buffers that Route reuses for each batch.
type router struct {
	round        int64
	plan         Plan
	groups       []group
	destinations []int32 // per record, the index of its delivery, or none
	picks        []int32
}

// Route assigns a batch's records to windows. For each batch.Windows[i] that is not open, latest[i]
// must be its latest revision, even if that is not committed yet.
func (p *Planner) Route(batch *record.Batch, latest []Latest, now record.Millis) Plan {
	r := &p.route
	p.beginRound(batch, latest)
	message := 0 // the first record of the message at hand
	for i := range batch.Records {
		rec := &batch.Records[i]
		if rec.Offset != batch.Records[message].Offset {
			p.passBoundaries(batch.Records[message:i])
			message = i
		}
		g := &r.groups[rec.Window]
		if g.window == nil {
			if g.latest.Revisions > 0 && rec.Offset <= g.latest.OffsetEnd {
				r.destinations[i], r.plan.Replayed = none, append(r.plan.Replayed, rec.Offset)
				continue
			}
			g.window = p.openWindow(batch.Windows[rec.Window], g.latest, History{First: rec.Offset, Opened: now}, g.station)
			g.window.round, g.window.group = r.round, rec.Window
		}
		w := g.window
		if g.delivery == none {
			g.delivery, w.Touched = int32(len(r.plan.Deliveries)), now
			r.plan.Deliveries = append(r.plan.Deliveries, Delivery{Window: w})
		}
		r.destinations[i] = g.delivery
		r.plan.Deliveries[g.delivery].count++
		bytes := int64(rec.End-rec.Start) + recordOverhead
		w.Last, w.Records, w.bytes, p.bytes = rec.Offset, w.Records+1, w.bytes+bytes, p.bytes+bytes
	}
	p.passBoundaries(batch.Records[message:])
	r.plan.Replayed = p.keepRejects(batch.Rejects, now, r.plan.Replayed)
	p.next = max(p.next, batch.Next)
	p.endRound()
	return r.plan
}

func (p *Planner) beginRound(batch *record.Batch, latest []Latest) {
	r := &p.route
	r.round++
	clear(r.plan.Deliveries)
	clear(r.plan.Sealing)
	r.plan = Plan{r.plan.Deliveries[:0], r.plan.Sealing[:0], r.plan.Replayed[:0]}
	r.destinations = resized(r.destinations, len(batch.Records))
	r.groups = resized(r.groups, len(batch.Windows))
	for i, key := range batch.Windows {
		g := group{window: p.open[key], latest: latest[i], delivery: none}
		if g.window != nil {
			g.window.round, g.window.group, g.station = r.round, int32(i), g.window.station
		}
		if g.station == nil {
			g.station = p.station(key.Station)
		}
		g.station.routing = true
		r.groups[i] = g
	}
}

// passBoundaries seals what the records of one message are boundaries of. They have all been routed, so no boundary falls between them.
func (p *Planner) passBoundaries(message []record.Record) {
	for i := range message {
		s, t := p.route.groups[message[i].Window].station, message[i].Time.Millis()
		for len(s.waiting) > 0 && s.waiting[0].Start+p.span <= t {
			p.passBoundary(s.waiting[0])
		}
	}
}

func (p *Planner) passBoundary(w *Window) {
	r := &p.route
	p.close(w)
	r.plan.Sealing = append(r.plan.Sealing, w)
	if w.round == r.round {
		// If this batch has another record for the window, that record opens an amendment.
		g := &r.groups[w.group]
		g.window, g.delivery, g.latest = nil, none, Latest{Revisions: 1, OffsetEnd: w.Last, PayloadBytes: w.bytes}
	}
}

// endRound fills in each delivery's Picks, which share one array, and drops unused stations.
func (p *Planner) endRound() {
	r := &p.route
	r.picks = resized(r.picks, len(r.destinations))
	free := r.picks
	for i := range r.plan.Deliveries {
		d := &r.plan.Deliveries[i]
		d.Picks, free = free[:0:d.count], free[d.count:]
	}
	for i, destination := range r.destinations {
		if destination != none {
			d := &r.plan.Deliveries[destination]
			d.Picks = append(d.Picks, int32(i))
		}
	}
	for _, g := range r.groups {
		g.station.routing = false
		p.dropIfUnused(g.station)
	}
	clear(r.groups)
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
