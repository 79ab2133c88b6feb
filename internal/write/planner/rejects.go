package planner

import "github.com/epochseal/epochseal/internal/format/record"

// Pending rejects above maxRejectBytes force a cut, so their payload can be built in memory.
const maxRejectBytes = 8 << 20

// keepRejects adds rejects to the pending ones. For a reject that the log already holds, it appends
// the offset to replayed instead.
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

// RestoreRejects makes a snapshot's rejects pending again, except those committed since.
func (p *Planner) RestoreRejects(rejects []record.Reject, now record.Millis) {
	p.keepRejects(rejects, now, nil)
}

// Rejects returns the pending rejects, in offset order. Every cut seals them last.
func (p *Planner) Rejects() []record.Reject { return p.rejects }

// RejectsFull reports whether the pending rejects are large enough to force a cut.
func (p *Planner) RejectsFull() bool { return p.rejectBytes > maxRejectBytes }

// AccountRejects forgets the pending rejects. Call it once their entry is in the next segment.
func (p *Planner) AccountRejects() { p.rejects, p.rejectBytes = nil, 0 }
