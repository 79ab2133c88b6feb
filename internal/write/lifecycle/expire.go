package lifecycle

import (
	"context"

	"github.com/epochseal/epochseal/internal/format"
)

// Rejects have no time. They are as old as an expiry asks if they were sealed by then, or if the windows around them are.

// maxUndated bounds the entries of rejects that wait for the next checkpoint. Older ones stay.
const maxUndated = 10_000

// chooseExpired takes what an expiry removes of a segment.
func (p *Plan) chooseExpired(ctx context.Context, l *logPlan, s *format.Segment) (err error) {
	for i := 0; i < len(s.Entries) && err == nil; i++ {
		switch e := &s.Entries[i]; {
		case e.Window != nil:
			old := !e.Window.End.Time().After(p.Before)
			err = p.dateRejects(ctx, l, old && !l.afterKept)
			l.afterOld, l.afterKept = old, !old
			if old && e.Payload.Removal == 0 && err == nil {
				err = p.take(ctx, e)
			}
		case e.Rejects == nil || e.Payload.Removal != 0:
		case e.Index < p.sealedBefore.Of(l.ID()).Size:
			err = p.takeRejects(ctx, l, e)
		case len(l.undated) == maxUndated:
			l.undated, l.keptRejects = append(l.undated[1:], e.Detach()), true
		default:
			l.undated = append(l.undated, e.Detach())
		}
	}
	// A file's windows say nothing of the next file's rejects.
	if l.ID().Topic == format.FilesTopic && !s.Importing && err == nil {
		err = p.dateRejects(ctx, l, l.afterOld)
		l.afterOld, l.afterKept = false, false
	}
	return err
}

// dateRejects takes or keeps the rejects since the last checkpoint.
func (p *Plan) dateRejects(ctx context.Context, l *logPlan, old bool) (err error) {
	for i := 0; i < len(l.undated) && old && err == nil; i++ {
		err = p.takeRejects(ctx, l, &l.undated[i])
	}
	l.undated, l.keptRejects = nil, l.keptRejects || !old && len(l.undated) > 0
	return err
}
