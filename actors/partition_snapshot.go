package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/logwriter"
)

// A snapshot pauses reading, so the interval grows by Pace.Snapshot for every 32 MiB of open
// windows.
const bytesPerSnapshotPace = 32 << 20

// snapshotStale reports whether records were read since the last snapshot. Imports take no
// snapshots, because a file is cheap to read again.
func (p *partitionActor) snapshotStale() bool {
	return p.Import == nil && p.planner.Next() > p.snapshotNext
}

func (p *partitionActor) snapshotDue() bool {
	pause := p.Pace.Snapshot * time.Duration(1+p.planner.Bytes()/bytesPerSnapshotPace)
	return p.snapshotStale() && p.Clock.Since(p.snapshotAt) >= pause
}

// snapshot saves the open windows and pending rejects, after everything sealed is durable.
func (p *partitionActor) snapshot(ctx actor.Context) error {
	if err := p.flush(ctx); err != nil {
		return err
	}
	open := p.planner.Open()
	s := &logwriter.Snapshot{Next: p.planner.Next(), Windows: make([]logwriter.OpenWindow, len(open)), Rejects: p.planner.Rejects(), Decodings: p.tip.Decodings}
	r := p.beginRound(ctx, len(open), func(ctx actor.Context) error {
		p.save(ctx, s)
		return nil
	})
	for i, w := range open {
		s.Windows[i].Key, s.Windows[i].History = w.Key, w.History
		sendToWindow(ctx, w, &borrowBuffer{r, &s.Windows[i].Buffer})
	}
	return nil
}

// save stores s. A failure is only logged, because sealing does not depend on snapshots.
func (p *partitionActor) save(ctx actor.Context, s *logwriter.Snapshot) {
	p.await(ctx, func() error {
		if err := p.writer.SaveSnapshot(s); err != nil {
			p.Logger.Warn("cannot save a snapshot; the next start will take longer", "cause", err)
		}
		return nil
	}, func(actor.Context) error {
		p.snapshotAt, p.snapshotNext = p.Clock.Now(), s.Next
		return nil
	})
}

// restore reopens the windows and rejects of a snapshot, except those that were committed later.
func (p *partitionActor) restore(ctx actor.Context, s *logwriter.Snapshot) {
	for _, saved := range s.Windows {
		if w := p.planner.Restore(saved.Key, saved.Latest, saved.History, saved.Buffer.Len(), saved.Buffer.Bytes()); w != nil {
			w.Owner = p.spawnWindow(ctx, *saved.Buffer)
		}
	}
	p.planner.RestoreRejects(s.Rejects, record.MillisOf(p.Clock.Now()))
	p.progress.ReadTo = max(p.progress.ReadTo, s.Next)
	p.snapshotAt, p.snapshotNext = p.Clock.Now(), s.Next
}
