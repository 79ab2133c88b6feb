// Package retry spaces out the attempts at work that has failed.
package retry

import (
	"context"
	"time"
)

// Backoff is a pause that doubles with each failure in a row, from First up to Max.
type Backoff struct{ First, Max time.Duration }

// Pause returns the pause after the given number of failures in a row, which is at least 1.
func (b Backoff) Pause(failures int) time.Duration {
	pause := b.First
	for ; failures > 1 && pause > 0 && pause < b.Max; failures-- {
		pause *= 2
	}
	return min(pause, b.Max)
}

// Jitter picks a time in the upper half of pause, by a random number in [0, 1). Clients that
// failed together then do not all come back at once.
func Jitter(pause time.Duration, random float64) time.Duration {
	return time.Duration(float64(pause) * (1 + random) / 2)
}

// Sleep waits for the pause. If ctx ends first, it returns ctx's error.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
