package disk

import (
	"context"
	"log/slog"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// Wait blocks until room returns nil or a permanent error, and calls it again after each poll
// interval. It logs when the pause begins and when it ends.
func Wait(ctx context.Context, clock clockwork.Clock, poll time.Duration, logger *slog.Logger, room func() error) error {
	err := room()
	if err == nil || fault.Permanent(err) {
		return err
	}
	logger.Warn("intake is paused, and goes on by itself once there is room; nothing is lost", "cause", err)
	for ; err != nil; err = room() {
		if fault.Permanent(err) {
			return err
		}
		select {
		case <-clock.After(poll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	logger.Info("intake goes on")
	return nil
}
