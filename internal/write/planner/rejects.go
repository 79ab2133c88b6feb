package planner

import "github.com/epochseal/epochseal/internal/format/record"

// maxRejectBytes is how many pending rejects force a cut, which keeps their payload small
// enough to build in memory.
const maxRejectBytes = 8 << 20

// keepRejects adds rejects to the pending ones, or their offsets to replayed if they are committed.
func (p *Planner) keepRejects(rejects []record.Reject, now record.Millis, replayed []int64) []int64 {
	for _, reject := range rejects {
		if reject.Offset < p.rejectsThrough {
			replayed = append(replayed, reject.Offset)
			continue
		}
		if len(p.rejects) == 0 {
			p.rejectsSince = now
		}
		p.rejects = append(p.rejects, reject)
		p.rejectBytes += int64(len(reject.Data)) + rejectOverhead
	}
	return replayed
}

// RestoreRejects takes back a snapshot's pending rejects, less those committed since.
func (p *Planner) RestoreRejects(rejects []record.Reject, now record.Millis) {
	p.keepRejects(rejects, now, nil)
}

// Rejects returns the pending rejects, in offset order. Every cut ends with them.
func (p *Planner) Rejects() []record.Reject { return p.rejects }

// RejectsFull reports whether the pending rejects call for a cut by their size.
func (p *Planner) RejectsFull() bool { return p.rejectBytes > maxRejectBytes }

// AccountRejects forgets the pending rejects, because their entry goes into the next segment.
func (p *Planner) AccountRejects() { p.rejects, p.rejectBytes = nil, 0 }
