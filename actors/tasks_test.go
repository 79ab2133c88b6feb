package actors

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/expect"
)

// panicky is work whose every scan panics, and an update whose merge does.
type panicky struct{}

func (panicky) Merge(panicky) panicky                                     { panic("in Receive") }
func (panicky) Scan(context.Context) (map[format.LogID]panicky, error)    { panic("in a task") }
func (panicky) Step(context.Context, format.LogID, panicky) (bool, error) { return false, nil }

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func TestPanicsAreLoggedWithTheirStack(t *testing.T) {
	var log lockedBuffer
	logger := slog.New(slog.NewTextHandler(&log, nil))
	system := NewSystem(logger)
	defer system.Close()
	f := follower[panicky]{work: panicky{}, scanEvery: time.Hour, clock: clockwork.NewFakeClock(), logger: logger}
	f.start(t.Context(), system)
	defer f.Stop()
	f.notify(format.LogID{}, panicky{})
	expect.Becomes(t, "both are logged", true, func() bool {
		log.Lock()
		defer log.Unlock()
		return strings.Contains(log.text.String(), `cause="in Receive" stack=`) && strings.Contains(log.text.String(), `cause="in a task" stack=`)
	})
}
