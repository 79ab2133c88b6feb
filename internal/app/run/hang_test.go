package run_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

// hangingArchive answers no call to Create or Size from when hung is set until resumed is closed.
type hangingArchive struct {
	memstore.Archive
	hung    atomic.Bool
	resumed chan struct{}
	// deaf has the calls ignore their contexts, as those to a lost mount do.
	deaf bool
}

func (a *hangingArchive) wait(ctx context.Context) error {
	if a.deaf {
		ctx = context.WithoutCancel(ctx)
	}
	if a.hung.Load() {
		select {
		case <-a.resumed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (a *hangingArchive) Create(ctx context.Context, name string, content io.Reader, size int64) error {
	if err := a.wait(ctx); err != nil {
		return err
	}
	return a.Archive.Create(ctx, name, content, size)
}

func (a *hangingArchive) Size(ctx context.Context, name string) (int64, error) {
	if err := a.wait(ctx); err != nil {
		return 0, err
	}
	return a.Archive.Size(ctx, name)
}

// startHanging returns a run whose commit has hung for a minute of its clock.
func startHanging(t *testing.T, deaf bool) (*pipeline, *running, *hangingArchive, *clockwork.FakeClock) {
	testenv.Slow(t)
	_, topic, p := ownCluster(t)
	store, clock := &hangingArchive{resumed: make(chan struct{}), deaf: deaf}, p.atTime(0)
	p.Workspace.Store, p.HTTP.Address, p.HTTP.Logger = store, "127.0.0.1:0", p.Node.Logger
	r := p.start()
	expect.Becomes(t, "entries", []int64{1}, each(r, func(s control.PartitionStatus) int64 { return s.Head.Size }))
	store.hung.Store(true)
	topic.Send(0, reading("a", 3*time.Hour))
	expect.Becomes(t, "a commit waits", []bool{true}, each(r, func(s control.PartitionStatus) bool { return !s.CommitSince.IsZero() }))
	expect.Equal(t, "readiness", p.readiness(), http.StatusOK)
	clock.Advance(time.Minute)
	return p, r, store, clock
}

func TestACommitThatHangsShowsUntilItIsDurable(t *testing.T) {
	p, r, store, _ := startHanging(t, false)
	expect.Equal(t, "readiness", p.readiness(), http.StatusServiceUnavailable)
	expect.Becomes(t, "the warning", true, func() bool { return strings.Contains(p.logged(), "a commit is not yet durable") })
	expect.Becomes(t, "the status file has it", true, func() bool {
		published, _, err := status.Published(p.Workspace)
		return err == nil && len(published.Partitions) > 0 && published.Partitions[0].Problem != ""
	})
	expect.Equal(t, "the problem", strings.Contains(p.status().Partitions[0].Problem, "is not durable after 1m0s"), true)
	close(store.resumed)
	expect.Becomes(t, "readiness", http.StatusOK, p.readiness)
	expect.NoError(t, r.stop())
}

// The clock stands still, so the run ends only if every step of the shutdown keeps its own deadline.
func TestRunStopsCleanlyWhileItsArchiveHangs(t *testing.T) {
	_, r, _, _ := startHanging(t, false)
	expect.NoError(t, r.stop())
}

func TestRunGivesUpAStopThatCannotBeInterrupted(t *testing.T) {
	p, r, store, clock := startHanging(t, true)
	r.cancel()
	expect.Becomes(t, "it has ended", true, func() bool {
		clock.Advance(time.Second)
		select {
		case <-r.done:
			return true
		default:
			return false
		}
	})
	expect.Fault(t, r.err, fault.Unfinished, "gave up waiting for a clean stop")

	// What was left behind must end before the test's folders go.
	close(store.resumed)
	expect.Becomes(t, "the folder is free", true, func() bool {
		n, err := node.Open(t.Context(), p.workspace(), node.Options{})
		return err == nil && n.Close(t.Context()) == nil
	})
}
