package disk

import (
	"bytes"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
)

func TestIntakePausesUntilThereIsRoom(t *testing.T) {
	dir, clock := t.TempDir(), clockwork.NewFakeClock()
	freed := clock.Now().Add(3 * time.Second)
	var log bytes.Buffer
	done := make(chan error)
	go func() {
		done <- Wait(t.Context(), clock, time.Second, slog.New(slog.NewTextHandler(&log, nil)), func() error {
			if clock.Now().Before(freed) {
				return Require(dir, math.MaxUint64)
			}
			return Require(dir, 1)
		})
	}()
	for range 3 {
		if err := clock.BlockUntilContext(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
		clock.Advance(time.Second)
	}
	if err := <-done; err != nil || strings.Count(log.String(), "nearly full") != 1 || !strings.Contains(log.String(), "intake goes on") {
		t.Errorf("got %v and the log\n%s", err, &log)
	}
}
