// Package actors holds epochseal's Proto.Actor actors and their supervision.
//
// Other programs can call Audit to check a pipeline as it is sealed, and can use package pipeline
// to seal records of their own.
package actors

import (
	"context"
	"log/slog"
	"slices"

	"github.com/asynkron/protoactor-go/actor"
)

// System runs the actors of one process.
//
// Deprecated: The methods of System take internal types, so only the epochseal command can use
// them. Other programs should use Audit or package pipeline.
type System struct {
	actors *actor.ActorSystem
}

// NewSystem starts a system that has no actors yet.
//
// Deprecated: Use Audit or package pipeline.
func NewSystem(logger *slog.Logger) *System {
	quiet := slog.New(warningsOnly{logger.Handler()})
	actors := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return quiet }))
	mergeBuckets(actors.ProcessRegistry.LocalPIDs)
	return &System{actors}
}

// mergeBuckets reduces the process registry to one bucket of 32 maps. In Proto.Actor's 1,024 buckets, each window's
// start and stop would miss the processor's cache. And it picks a bucket with int(hash) % buckets, which with
// 32-bit ints is negative for half of all names, so that it panics.
func mergeBuckets(registry *actor.SliceMap) {
	for _, bucket := range registry.LocalPIDs[1:] {
		registry.LocalPIDs[0].MSet(bucket.Items())
	}
	registry.LocalPIDs = slices.Clone(registry.LocalPIDs[:1])
}

// Close ends the system. Its actors must have been stopped.
func (s *System) Close() { s.actors.Shutdown() }

// warningsOnly drops Proto.Actor's log records below the level Warn. Our supervisors log failures.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (h warningsOnly) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warningsOnly{h.Handler.WithAttrs(attrs)}
}
