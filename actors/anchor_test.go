package actors_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/ledger/multichain"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/testkit"
)

func TestAnchorCreatesTheStreamAndFillsTransactions(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		r.seal(0, 320)
		r.seal(1, 0)
		r.start()
		r.anchoredOnce()
		r.keptRate(2)
		if first := ledgertest.Read(r.t, r.spy, "")[0]; first.Keys[0] != "weather/head" || len(r.chain.Stats().Publishes) != 11 {
			r.t.Errorf("%d transactions, starting with %s", len(r.chain.Stats().Publishes), first.Keys)
		}
	})
}

func TestAnchorLeavesNoTraceOfAnEmptyPipeline(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		r.start()
		r.finish()
		if calls := r.chain.Stats().PeakCalls; calls > 0 {
			r.t.Error("the node was called")
		}
	})
}

func TestAnchorHeadsOnlyAndItemsLater(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		r.seal(0, 50)
		for _, r.config.Policy.HeadsOnly = range []bool{true, false} {
			r.start()
			r.anchoredOnce()
		}
	})
}

func TestAnchorFindsWhatItWasNotToldOf(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		r.start()
		for partition := range int32(2) {
			time.Sleep(time.Minute)
			r.writer.Seal(0, 3)
			r.writer.Seal(partition, 3)
			time.Sleep(2 * anchorBlockTime)
			if s := r.Status(); !s.Complete || len(s.Logs) != int(partition)+1 || s.Logs[0].Anchored.HeadSize != 7+3*int64(partition) {
				r.t.Fatalf("%+v", s)
			}
		}
	})
}

func TestAnchoredMeansConfirmed(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		var heard atomic.Int64
		r.config.Policy.Confirmations, r.config.OnAnchored = 3, func(a ledger.Anchor) { heard.Add(a.HeadSize) }
		r.seal(0, 4)
		r.start()
		time.Sleep(3*anchorBlockTime - time.Second)
		if s := r.Status(); s.Unanchored != 5 || s.Unconfirmed != 2 || s.Complete || s.Stalled || heard.Load() != 0 {
			r.t.Fatalf("after two blocks: %+v", s)
		}
		time.Sleep(2 * time.Second)
		if s := r.Status(); !s.Complete || heard.Load() != 5 {
			r.t.Fatalf("after three blocks: %+v", s)
		}
	})
}

func TestAnchorBoundsCallsOnASaturatedChain(t *testing.T) {
	for _, inFlight := range []int{1, 8} {
		anchorScenario(t, func(r *anchorRig) {
			r.config.Policy.Rate, r.config.Policy.InFlight = 1000, inFlight
			r.chain.SetRate(1)
			r.seal(0, 400)
			r.start()
			r.finish()
			if peak := r.chain.Stats().PeakCalls; peak != inFlight {
				r.t.Errorf("%d calls at once, want %d", peak, inFlight)
			}
			r.anchoredOnce()
		})
	}
}

func TestAnchorBacksOffFromABusyNode(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		r.seal(0, 160)
		r.start()
		time.Sleep(2 * time.Second)
		r.chain.SetFault(testkit.NodeBusy)
		time.Sleep(2 * time.Minute)
		if s := r.Status(); !errors.Is(s.Problem, ledger.ErrBusy) || s.Failures > 60 {
			r.t.Errorf("%d failed calls in two minutes; problem: %v", s.Failures, s.Problem)
		}
		r.chain.SetFault(testkit.NodeHealthy)
		r.anchoredOnce()
		r.keptRate(2)
	})
}

func TestAnchorReportsAStalledChainAndPauses(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		r.chain.SetMiners(2)
		r.start()
		var sent []int
		for range 4 {
			r.seal(0, 5)
			time.Sleep(time.Minute)
			sent = append(sent, len(r.chain.Stats().Publishes))
		}
		if !r.Status().Stalled || !slices.Equal(sent, []int{2, 2, 2, 2}) {
			r.t.Errorf("sent %v; %+v", sent, r.Status())
		}
		r.fails(fault.Unfinished, "stalled", "21 log entries", "epochseal anchor")
		r.chain.SetMiners(3)
		r.anchoredOnce()
		if r.Status().Problem != nil {
			r.t.Error(r.Status().Problem)
		}
	})
}

func TestAnchorLooksBeforeResending(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		r.chain.SetFault(testkit.NodeLosesReplies)
		r.seal(0, 100)
		r.start()
		r.anchoredOnce()
	})
}

func TestAnchorResendsWhatATimeoutDidNotDeliver(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		var calls atomic.Int64
		r.spy.refuse = func([]ledger.Item) error {
			if calls.Add(1)%2 == 1 {
				return os.ErrDeadlineExceeded
			}
			return nil
		}
		r.seal(0, 100)
		r.start()
		r.anchoredOnce()
	})
}

func TestAnchorRepublishesWhatDisappears(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		r.seal(0, 100)
		r.start()
		time.Sleep(5 * time.Second)
		r.chain.Lose(0)
		r.anchoredOnce()
		if r.Status().Republished != 5 {
			r.t.Errorf("%+v", r.Status())
		}
		r.chain.Lose(1)
		if r.chain.Stats().Items != 0 {
			r.t.Fatal("the block was not lost")
		}
		time.Sleep(time.Minute)
		r.anchoredOnce()
	})
}

func TestAnchorResumes(t *testing.T) {
	for name, forget := range map[string]bool{"from its cursor": false, "from the chain": true} {
		t.Run(name, func(t *testing.T) {
			anchorScenario(t, func(r *anchorRig) {
				restart := func() {
					r.stop()
					if forget {
						r.config.State = &cursorStore{}
					}
					r.start()
				}
				r.seal(0, 130)
				r.seal(1, 7)
				r.seal(0, 130)
				// Each stop leaves transactions unconfirmed.
				for range 2 {
					restart()
					time.Sleep(2*time.Second + time.Millisecond)
				}
				restart()
				r.anchoredOnce()
				before := r.spy.searches.Load()
				restart()
				r.anchoredOnce()
				if searches := r.spy.searches.Load() - before; (searches > 1) != forget {
					r.t.Errorf("%d searches", searches)
				}
			})
		})
	}
}

func TestAnchorWithoutCursorFillsAHole(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		items, client := ledgertest.Items(r.seal(0, 200)), ledgertest.Prepared(r.t, r.chain)
		for batch := range slices.Chunk(slices.Delete(items, 30, 60), 10) {
			ledgertest.Publish(r.t, client, batch...)
		}
		r.start()
		r.anchoredOnce()
	})
}

func TestAnchorOutlastsAnAbsentChain(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		r.seal(0, 1)
		r.start()
		r.finish()
		r.chain.SetFault(testkit.NodeDown)
		for range 10 {
			r.seal(0, 10)
			time.Sleep(time.Minute)
		}
		r.fails(fault.Unfinished, "100 log entries", "connection reset", "epochseal anchor")
		if age := time.Since(r.Status().Since); age != 11*time.Minute {
			r.t.Errorf("the backlog is %s old", age)
		}
		r.chain.SetFault(testkit.NodeHealthy)
		r.anchoredOnce()
		if heads := ledgertest.Read(r.t, r.spy, "weather/head"); len(heads) != 2 {
			r.t.Errorf("%d heads, though one covers the whole absence", len(heads))
		}
	})
}

func TestAnchorNamesAMissingPermissionAndGoesOnOnceItIsGranted(t *testing.T) {
	for lack, phrase := range map[testkit.MultiChainFault]string{
		testkit.NodeMayNotCreate: "create permission", testkit.NodeMayNotWrite: "write permission",
		testkit.NodeMayNotSend: "send permission", testkit.NodeWalletLocked: "wallet is locked",
	} {
		anchorScenario(t, func(r *anchorRig) {
			r.chain.SetFault(lack)
			r.seal(0, 3)
			r.start()
			start := time.Now()
			r.fails(fault.Unfinished, phrase)
			if time.Since(start) > time.Second {
				r.t.Error("it waited in vain")
			}
			r.chain.SetFault(testkit.NodeHealthy)
			time.Sleep(anchorBlockTime)
			r.anchoredOnce()
		})
	}
}

// swappable is a transport that lets a test replace the node behind one URL.
type swappable struct {
	atomic.Pointer[testkit.MultiChain]
}

func (s *swappable) RoundTrip(r *http.Request) (*http.Response, error) { return s.Load().RoundTrip(r) }

func TestAnchorRefusesAnotherChain(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		var node swappable
		node.Store(r.chain)
		client, err := multichain.New(multichain.Config{URL: "http://127.0.0.1", Transport: &node})
		if err != nil {
			r.t.Fatal(err)
		}
		r.spy.Ledger = client
		r.seal(0, 3)
		r.start()
		r.finish()

		other := testkit.NewMultiChain(testkit.MultiChainOptions{Name: "other"})
		ledgertest.Prepared(r.t, other)
		node.Store(other)
		r.seal(0, 3)
		r.fails(fault.Usage, "anchored on MultiChain chain anchors")
		r.start()
		r.fails(fault.Usage, "not on MultiChain chain other")
		if other.Stats().Items > 0 {
			r.t.Error("it published on the other chain")
		}
	})
}

func TestAnchorRefusesAnArchiveThatIsBehindOrForked(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		r.seal(0, 10)
		r.start()
		r.finish()
		r.stop()
		r.writer = r.writer.Anew()
		r.writer.Prefix = "x"
		for _, phrase := range []string{"behind", "forked"} {
			r.writer.Seal(0, 6)
			r.start()
			r.fails(fault.Evidence, phrase)
		}
		if items := r.chain.Stats().Items; items != 11 {
			r.t.Errorf("%d items", items)
		}
	})
}

func TestAnchorIgnoresStrangers(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		stranger := ledgertest.NewWriter(r.t).Seal(0, 99)
		forged := ledgertest.Items(r.seal(0, 5))[0]
		forged.Text = strings.Replace(forged.Text, `"recordCount":1`, `"recordCount":2`, 1)
		ledgertest.Publish(r.t, ledgertest.Prepared(r.t, r.chain), ledger.HeadItem(stranger.Head), forged)
		r.start()
		r.anchoredOnce()
	})
}

func TestAnchorOnTheLocalLedgerAndThenOnAChain(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		dir, chain := r.t.TempDir(), r.spy.Ledger
		r.spy.Ledger, r.config.Policy.Confirmations = local.Open(dir), 2
		start := time.Now()
		r.start()
		r.seal(0, 40)
		r.seal(1, 40)
		r.anchoredOnce()
		if time.Since(start) > 0 {
			r.t.Error("the local ledger has no rate limit and no blocks to wait for")
		}
		// The actor must ignore its cursor once the ledger file is gone.
		if err := os.Remove(filepath.Join(dir, local.FileName)); err != nil {
			r.t.Fatal(err)
		}
		r.start()
		r.anchoredOnce()
		r.stop()
		r.spy.Ledger = chain
		r.start()
		r.anchoredOnce()
	})
}

func TestAnchorSurvivesAPanic(t *testing.T) {
	anchorScenario(t, func(r *anchorRig) {
		var inTask, inActor atomic.Bool
		once := func(done *atomic.Bool) {
			if !done.Swap(true) {
				panic("injected")
			}
		}
		r.spy.refuse = func([]ledger.Item) error { once(&inTask); return nil }
		r.config.OnAnchored = func(ledger.Anchor) { once(&inActor) }
		r.seal(0, 40)
		r.start()
		r.anchoredOnce()
		if !inTask.Load() || !inActor.Load() {
			r.t.Error("no panic happened")
		}
	})
}
