package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/logwriter"
)

// Intake waits for a snapshot, so each this many bytes of open windows make them rarer by
// another Pace.Snapshot.
const bytesPerSnapshotPace = 32 << 20

// snapshotter remembers the last snapshot.
type snapshotter struct {
	snapshotAt   time.Time
	snapshotNext int64
}

// snapshotStale reports whether a snapshot would save reading. A file is cheap to read again.
func (p *partitionActor) snapshotStale() bool {
	return p.Import == nil && p.planner.Next() > p.snapshotNext
}

func (p *partitionActor) snapshotDue() bool {
	pause := p.Pace.Snapshot * time.Duration(1+p.planner.Bytes()/bytesPerSnapshotPace)
	return p.snapshotStale() && p.Clock.Since(p.snapshotAt) >= pause
}

// snapshot saves the open windows, once all that is sealed is durable.
func (p *partitionActor) snapshot(ctx actor.Context) error {
	if err := p.flush(ctx); err != nil {
		return err
	}
	open := p.planner.Open()
	s := &logwriter.Snapshot{Next: p.planner.Next(), Windows: make([]logwriter.OpenWindow, len(open)), Rejects: p.planner.Rejects()}
	r := p.beginRound(ctx, len(open), func(ctx actor.Context) error {
		p.save(ctx, s)
		return nil
	})
	for i, w := range open {
		s.Windows[i].Key, s.Windows[i].Tally = w.Key, w.Tally
		tell(ctx, w, &lend{r, &s.Windows[i].Buffer})
	}
	return nil
}

// save treats a failure as a warning, since sealing does not depend on snapshots.
func (p *partitionActor) save(ctx actor.Context, s *logwriter.Snapshot) {
	p.await(ctx, func() error {
		if err := p.journal.SaveSnapshot(s); err != nil {
			p.Logger.Warn("cannot save a snapshot; the next start will take longer", "cause", err)
		}
		return nil
	}, func(actor.Context) error {
		p.snapshotter = snapshotter{p.Clock.Now(), s.Next}
		return nil
	})
}

// restore brings back the windows and rejects of a snapshot that the log has not taken since.
func (p *partitionActor) restore(ctx actor.Context, s *logwriter.Snapshot) {
	for _, saved := range s.Windows {
		if w := p.planner.Restore(saved.Key, saved.Latest, saved.Tally, saved.Buffer.Len(), saved.Buffer.Bytes()); w != nil {
			p.spawnWindow(ctx, w, *saved.Buffer)
		}
	}
	p.planner.RestoreRejects(s.Rejects, record.MillisOf(p.Clock.Now()))
	p.progress.ReadTo = max(p.progress.ReadTo, s.Next)
	p.snapshotter = snapshotter{p.Clock.Now(), s.Next}
}
