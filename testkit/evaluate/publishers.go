package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/multichain"
	"github.com/epochseal/epochseal/testkit"
	"github.com/epochseal/epochseal/testkit/internal/rig"
)

const (
	// paperRate is the transactions a second at which the paper's chain saturated.
	paperRate = 2.1
	blockTime = 2 * time.Second
	// itemBytes is about the size of a checkpoint item.
	itemBytes = 600
	busyPause = 100 * time.Millisecond
)

var publisherCounts = []int{1, 2, 4, 8, 16, 32}

// simulator returns a new simulated node. Calls to it touch no network.
func simulator() multichain.Config {
	chain := testkit.NewMultiChain(testkit.MultiChainOptions{BlockTime: blockTime})
	chain.SetRate(paperRate)
	return multichain.Config{URL: "http://simulator.invalid", User: "evaluation", Password: "generated", Transport: chain}
}

// load holds the results of one number of publishers on one node.
type load struct {
	mu        sync.Mutex
	latencies []time.Duration // of accepted transactions
	refused   int
	elapsed   time.Duration
}

func (e *evaluation) publishers(ctx context.Context) ([]section, error) {
	node, whose := simulator, "simulator"
	note := fmt.Sprintf("**These are the simulator's figures.** It is set to saturate at %g transactions a second.", paperRate)
	// Each count of publishers gets its own simulator. The simulators mostly wait, so they run concurrently.
	group, ctx := errgroup.WithContext(ctx)
	if e.node.URL != "" {
		node, whose, note = func() multichain.Config { return e.node }, "node named by --ledger", "Measured on the node that `--ledger` named."
		group.SetLimit(1)
	}
	loads := make([]load, len(publisherCounts))
	for i, count := range publisherCounts {
		group.Go(func() error { return loads[i].apply(ctx, node(), count, e.duration) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	table := [][]string{{"Publishers", "Accepted a second", "Median latency", "Greatest latency", "Calls refused as busy"}}
	rates, waits := series{name: "Accepted a second"}, series{name: "Median latency in s"}
	for i, count := range publisherCounts {
		l := &loads[i]
		slices.Sort(l.latencies)
		// An idle node accepts the first transaction at once, so n transactions span n-1 intervals.
		rate, median := float64(len(l.latencies)-1)/l.elapsed.Seconds(), l.latencies[len(l.latencies)/2]
		table = append(table, []string{strconv.Itoa(count), rig.Figure(rate), rig.Duration(median), rig.Duration(slices.Max(l.latencies)), rig.Count(l.refused)})
		rates.points, waits.points = append(rates.points, point{float64(count), rate}), append(waits.points, point{float64(count), median.Seconds()})
	}
	plot := chart{name: "publishers", title: "Transactions on the " + whose, xTitle: "Publishers", yLabel: plain, lines: []series{rates, waits}}
	return []section{{name: "publishers", table: table, note: fmt.Sprintf("%s Each row ran for %s.", note, rig.Duration(e.duration)), charts: []chart{plot}}}, nil
}

func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// apply has each publisher send one item after another, until duration has passed.
func (l *load) apply(ctx context.Context, node multichain.Config, publishers int, duration time.Duration) error {
	clients := make([]*multichain.Client, publishers)
	for i := range clients {
		client, err := multichain.New(node)
		if err == nil {
			err = client.Prepare(ctx)
		}
		if err != nil {
			return err
		}
		clients[i] = client
	}
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for _, client := range clients {
		group.Go(func() (err error) {
			for err == nil && time.Since(began) < duration {
				err = l.publish(ctx, client)
			}
			return err
		})
	}
	err := group.Wait()
	l.elapsed = time.Since(began)
	if err == nil && len(l.latencies) < 2 {
		err = fmt.Errorf("the node accepted fewer than two transactions from %d publishers; raise -duration", publishers)
	}
	return err
}

func (l *load) publish(ctx context.Context, client *multichain.Client) error {
	sent := time.Now()
	// No pipeline's key begins with an underscore, so no pipeline reads these items.
	_, err := client.Publish(ctx, []ledger.Item{{Keys: []string{"_evaluation"}, Text: strings.Repeat("x", itemBytes)}})
	latency, busy := time.Since(sent), errors.Is(err, ledger.ErrBusy)
	if busy {
		time.Sleep(busyPause)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if busy {
		l.refused++
		return nil
	}
	l.latencies = append(l.latencies, latency)
	return err
}
