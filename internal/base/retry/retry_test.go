package retry

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"
)

func TestPausesDoubleUpToTheLimit(t *testing.T) {
	b := Backoff{First: time.Second, Max: 5 * time.Second}
	for failures, want := range map[int]time.Duration{1: 1, 2: 2, 3: 4, 4: 5, math.MaxInt: 5} {
		if got := b.Pause(failures); got != want*time.Second {
			t.Errorf("after %d failures: %s", failures, got)
		}
	}
	if got := (Backoff{Max: time.Second}).Pause(math.MaxInt); got != 0 {
		t.Errorf("without a first pause: %s", got)
	}
	if low, high := Jitter(time.Second, 0), Jitter(time.Second, 0.5); low != 500*time.Millisecond || high != 750*time.Millisecond {
		t.Errorf("jitter gives %s and %s", low, high)
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Sleep(ctx, time.Hour); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
