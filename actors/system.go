// Package actors holds epochseal's Proto.Actor actors and their supervision.
//
// Audit is for other programs. System and its methods serve the epochseal command. They take internal types, and are
// of no use to other programs.
package actors

import (
	"context"
	"log/slog"

	"github.com/asynkron/protoactor-go/actor"
)

// System is one process's actors.
type System struct {
	actors *actor.ActorSystem
}

// NewSystem starts a system without actors.
func NewSystem(logger *slog.Logger) *System {
	quiet := slog.New(warningsOnly{logger.Handler()})
	return &System{actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return quiet }))}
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
