package testkit_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/testkit"
)

var chainItem = ledger.Item{Keys: []string{"k"}, Text: "x"}

// The figures are those seen on real chains.
func TestMultiChainMinesInRoundsAndRestsWhenIdle(t *testing.T) {
	for _, c := range []struct {
		miners, running int
		diversity       float64
		confirmations   int64
	}{{1, 1, 0.3, 11}, {3, 3, 0.6, 21}, {3, 2, 0.6, 21}, {3, 1, 0.3, 0}, {3, 2, 0.75, 0}} {
		clock := clockwork.NewFakeClock()
		chain := testkit.NewMultiChain(testkit.MultiChainOptions{Miners: c.miners, Diversity: c.diversity, Clock: clock})
		chain.SetMiners(c.running)
		client := ledgertest.Prepared(t, chain)
		ledgertest.Publish(t, client, chainItem)
		clock.Advance(24 * time.Hour)
		if got := ledgertest.Read(t, client, "k")[0].Confirmations; got != c.confirmations {
			t.Errorf("%+v: %d confirmations", c, got)
		}
		chain.SetMiners(c.miners)
		clock.Advance(15 * time.Second)
		if chain.Stats().Unconfirmed > 0 {
			t.Errorf("%+v: the backlog waits although all miners run", c)
		}
	}
}

func TestMultiChainSaturates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chain := testkit.NewMultiChain(testkit.MultiChainOptions{})
		chain.SetRate(2)
		client, start := ledgertest.Prepared(t, chain), time.Now()
		ledgertest.Publish(t, client, chainItem)
		var publishers sync.WaitGroup
		var busy atomic.Int64
		for range 32 {
			publishers.Go(func() {
				if _, err := client.Publish(t.Context(), []ledger.Item{chainItem}); errors.Is(err, ledger.ErrBusy) {
					busy.Add(1)
				}
			})
			synctest.Wait()
		}
		publishers.Wait()
		if items := chain.Stats().Items; busy.Load() != 12 || items != 21 || time.Since(start) != 10*time.Second {
			t.Errorf("%d turned away and %d filed in %s", busy.Load(), items, time.Since(start))
		}
	})
}
