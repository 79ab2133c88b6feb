package anchoring

import (
	"slices"
	"testing"
	"time"
)

func TestBackoffDoublesWithJitterUpToABound(t *testing.T) {
	for jitter, want := range map[float64][]int64{0: {125, 250, 500, 1000, 2000, 4000, 5000, 5000}, 1: {250, 500, 1000, 2000, 4000, 8000, 10000, 10000}} {
		var b backoff
		var pauses []int64
		for now := time.Unix(0, 0); len(pauses) < len(want); now = b.until {
			b.fail(now, jitter)
			b.fail(now, jitter)
			pauses = append(pauses, b.until.Sub(now).Milliseconds())
		}
		if !slices.Equal(pauses, want) {
			t.Errorf("jitter %v: %v", jitter, pauses)
		}
	}
}

func TestPacerSlowsWhileLatencyIsUp(t *testing.T) {
	p, now := pacer{interval: time.Second}, time.Unix(0, 0)
	for i, step := range []struct {
		latency time.Duration
		times   int
		gap     time.Duration
	}{
		{5 * time.Millisecond, 10, time.Second},
		{100 * time.Millisecond, 1, time.Second}, // many times the usual latency, but still quick
		{2 * time.Second, 1, 2 * time.Second},
		{2 * time.Second, 4, maxSlowdown * time.Second},
		{5 * time.Millisecond, 20, time.Second},
		{2 * time.Second, 40, time.Second}, // the new usual latency
	} {
		for range step.times {
			p.observe(step.latency)
		}
		p.recordSend(now, 1)
		if p.next.Sub(now) != step.gap {
			t.Errorf("step %d: gap %s, want %s", i, p.next.Sub(now), step.gap)
		}
	}
}
