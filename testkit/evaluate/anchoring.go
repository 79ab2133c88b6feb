package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/actors"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/multichain"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/anchoring"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/testkit/internal/rig"
	"github.com/epochseal/epochseal/testkit/internal/workload"
)

// A strategy is one way to put windows on a chain. The fields from dir on hold its results.
type strategy struct {
	name string
	// items bounds the checkpoint items of a transaction. With 0 only heads are anchored.
	items int
	// expected is a guess at the windows a second, and only sets the size of the workload.
	expected float64

	dir                string
	windows            int
	sealing, anchoring time.Duration
	transactions       int64
}

// narrowed is a ledger with a lower limit on the items in a transaction.
type narrowed struct {
	ledger.Ledger
	items int
}

func (n narrowed) Limits() ledger.Limits {
	limits := n.Ledger.Limits()
	limits.Items = min(limits.Items, max(1, n.items))
	return limits
}

func (e *evaluation) anchoring(ctx context.Context) ([]section, error) {
	strategies := []*strategy{
		{name: "One transaction a window", items: 1, expected: paperRate},
		{name: "Batched items (the default)", items: 32, expected: 32 * paperRate},
		{name: "Heads only", expected: 3000},
	}
	for _, s := range strategies {
		if err := e.seal(ctx, s); err != nil {
			return nil, err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range strategies {
		group.Go(func() error { return s.anchor(ctx) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	table := [][]string{{"Strategy", "Windows", "Transactions", "Sealing", "Anchoring", "Windows a second"}}
	plot := chart{name: "anchoring", title: fmt.Sprintf("Windows anchored a second on the simulator, at %g transactions a second", paperRate)}
	for _, s := range strategies {
		rate := float64(s.windows) / (s.sealing + s.anchoring).Seconds()
		table = append(table, []string{s.name, rig.Count(s.windows), rig.Count(int(s.transactions)), rig.Duration(s.sealing), rig.Duration(s.anchoring), rig.Figure(rate)})
		plot.bars = append(plot.bars, bar{s.name, rate})
	}
	note := fmt.Sprintf("**These are the simulator's figures**, at %g transactions a second and a block every %s. Times are wall times.", paperRate, blockTime)
	return []section{{name: "anchoring", table: table, note: note, charts: []chart{plot}}}, nil
}

func (e *evaluation) seal(ctx context.Context, s *strategy) error {
	windows := int(s.expected * e.duration.Seconds())
	spec := workload.Spec{Stations: min(windows, 1000), Windows: max(1, windows/1000), PerWindow: 12}
	s.dir, s.windows = e.Path(s.name), spec.Stations*spec.Windows
	if err := spec.WriteFile(s.dir + ".ndjson"); err != nil {
		return err
	}
	usage, err := e.Run(ctx, e.Epochseal(s.dir, "seal", "--anchor", "heads", s.dir+".ndjson"))
	s.sealing = usage.Wall
	return err
}

// anchor runs the anchor actor on a new chain until all its transactions are confirmed.
func (s *strategy) anchor(ctx context.Context) error {
	w, err := workspace.OpenExisting(ctx, workspace.Options{Dir: s.dir})
	if err != nil {
		return err
	}
	client, err := multichain.New(simulator())
	if err != nil {
		return err
	}
	system := actors.NewSystem(slog.New(slog.DiscardHandler))
	defer system.Close()
	began := time.Now()
	anchor := system.StartAnchor(control.AnchorConfig{
		Catalog: w.Catalog, Ledger: narrowed{client, s.items}, Policy: anchoring.Policy{HeadsOnly: s.items == 0, Rate: paperRate},
	})
	err = anchor.Wait(ctx, control.DefaultAnchorTimeout, nil)
	s.anchoring, s.transactions = time.Since(began), anchor.Status().Transactions
	return errors.Join(err, anchor.Stop(ctx))
}
