package actors_test

import (
	"errors"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/epochseal/epochseal/actors"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/write/control"
)

// Stations on three partitions have one-minute windows, and each reports at its own second of the
// minute. The chain is too slow for their checkpoint items, so heads must overtake a growing
// backlog.
func TestAnchorKeepsUpWithManyStationsOnASlowChain(t *testing.T) {
	const stations = 10_000
	seconds := 18
	if os.Getenv("EPOCHSEAL_TEST_SCALE") != "" {
		seconds = 3600
	}
	anchorScenario(t, func(r *anchorRig) {
		var mu sync.Mutex
		var slowest time.Duration
		waiting := map[format.Head]time.Time{}
		r.config.OnAnchored = func(a ledger.Anchor) {
			mu.Lock()
			defer mu.Unlock()
			for head, sealed := range waiting {
				if head.Log == a.Head.Log && head.Size <= a.HeadSize {
					slowest = max(slowest, time.Since(sealed))
					delete(waiting, head)
				}
			}
		}
		r.writer.Stations = (stations + 2) / 3
		r.chain.SetRate(2.1)
		r.start()
		for second := range seconds {
			windows := stations*(second+1)/60 - stations*second/60
			mu.Lock()
			waiting[r.seal(int32(second%3), windows).Head.Head] = time.Now()
			mu.Unlock()
			time.Sleep(time.Second)
		}
		for range 2*anchorBlockTime/time.Second - 1 {
			time.Sleep(time.Second)
			if r.Status().Unanchored == 0 {
				break
			}
		}
		r.stop()
		r.keptRate(2)

		status, stats := r.Status(), r.chain.Stats()
		heads, err := ledger.ReadHeads(r.t.Context(), r.spy, ledgertest.Pipeline, r.writer.Keys)
		if err != nil {
			r.t.Fatal(err)
		}
		covered := 0
		for _, log := range heads.Logs() {
			covered += int(heads.Newest(log).HeadSize) - 1
		}
		if covered != stations*seconds/60 || len(waiting) > 0 || slowest > 2*anchorBlockTime {
			r.t.Errorf("%d windows are under a confirmed head, the slowest after %s", covered, slowest)
		}
		// Items get one of the two transactions per second, with 32 items in each. Each log's first segment
		// is read before there is a backlog, so one transaction per log is not full.
		if filed := stats.Items - len(ledgertest.Read(r.t, r.spy, "weather/head")); filed < 32*(seconds-len(heads.Logs())) || status.Unfiled == 0 {
			r.t.Errorf("%d checkpoint items were filed and %d wait", filed, status.Unfiled)
		}
		r.t.Logf("%d windows, slowest %s, %d transactions, %d items, %d items to go", covered, slowest, len(stats.Publishes), stats.Items, status.Unfiled)
	})
}

// Without a cursor, the actor must find its place in a long log without a search for every item.
func TestAnchorFindsItsPlaceInALongLog(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		r.spy.Ledger, r.config.State = shortTransactions{local.Open(r.t.TempDir())}, nil
		r.seal(0, 5000)
		r.start()
		r.finish()
		r.stop()
		r.seal(0, 10)
		before := r.spy.searches.Load()
		r.start()
		r.anchoredOnce()
		if searches := r.spy.searches.Load() - before; searches > 30 {
			r.t.Errorf("%d searches", searches)
		}
	})
}

type shortTransactions struct{ ledger.Ledger }

func (shortTransactions) Limits() ledger.Limits { return ledger.Limits{Items: 1024, Bytes: 4 << 20} }

// This measures the time per window to read segments back and publish their checkpoint items.
func BenchmarkAnchorOnTheLocalLedger(b *testing.B) {
	const segments, windows = 10, 10_000
	writer, system := ledgertest.NewWriter(b), actors.NewSystem(slog.New(slog.DiscardHandler))
	defer system.Close()
	for range segments {
		writer.Seal(0, windows)
	}
	for b.Loop() {
		anchor := system.StartAnchor(control.AnchorConfig{Catalog: writer.Catalog, Ledger: local.Open(b.TempDir())})
		if err := errors.Join(anchor.Wait(b.Context(), 0, nil), anchor.Stop(b.Context())); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*segments*windows), "ns/window")
}
