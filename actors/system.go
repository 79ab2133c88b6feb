// Package actors holds epochseal's Proto.Actor actors and their supervision.
//
// Audit is for other programs. System and its methods serve the epochseal command. They take internal types, and are
// of no use to other programs.
package actors

import (
	"context"
	"log/slog"
	"math/bits"

	"github.com/asynkron/protoactor-go/actor"
)

// System is one process's actors.
type System struct {
	actors *actor.ActorSystem
}

// NewSystem starts a system without actors.
func NewSystem(logger *slog.Logger) *System {
	quiet := slog.New(warningsOnly{logger.Handler()})
	actors := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return quiet }))
	if bits.UintSize == 32 {
		mergeBuckets(actors.ProcessRegistry.LocalPIDs)
	}
	return &System{actors}
}

// mergeBuckets leaves the registry one bucket. Proto.Actor picks a bucket by
// int(hash) % buckets, which in 32 bits is negative for half of all names, and panics.
func mergeBuckets(registry *actor.SliceMap) {
	for _, bucket := range registry.LocalPIDs[1:] {
		registry.LocalPIDs[0].MSet(bucket.Items())
	}
	registry.LocalPIDs = registry.LocalPIDs[:1]
}

// Close ends the system. Its actors must have been stopped.
func (s *System) Close() { s.actors.Shutdown() }

// warningsOnly keeps Proto.Actor's chatter out of the log. Our supervisors report failures.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (h warningsOnly) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warningsOnly{h.Handler.WithAttrs(attrs)}
}
