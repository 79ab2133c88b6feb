package run

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/epochseal/epochseal/internal/app/metrics"
	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/app/web"
	"github.com/epochseal/epochseal/internal/write/control"
)

// registerReadTimeout keeps an archive that does not answer from failing a scrape.
const registerReadTimeout = 3 * time.Second

// openHTTP serves the page, the metrics and the probes if the options ask for that. It runs
// before Kafka is connected, so that a process that waits for its brokers is alive but not ready.
func (p *Pipeline) openHTTP(ctx context.Context) error {
	o := &p.options
	if o.HTTP.Address == "" {
		return nil
	}
	server, err := web.Listen(ctx, o.HTTP)
	if err != nil {
		return err
	}
	p.onClose(closer(server.Close))
	var connected atomic.Bool
	registry := metrics.NewRegistry()
	o.OnListen = both(func(*Pipeline) { connected.Store(true) }, o.OnListen)
	o.OnCommit = both(registry.WatchPipeline(func() metrics.Pipeline { return p.metrics(connected.Load()) }, p.Node.Settings.Clock), o.OnCommit)
	server.Start(web.Site{
		Page:    web.NewPage(web.PageConfig{Workspace: p.Node.Workspace, Partitions: p.partitions.actors}),
		Metrics: registry,
		Ready:   func() error { return p.ready(connected.Load()) },
	})
	p.logger.Info("serving the page and the metrics", "url", server.URL())
	return nil
}

// both returns a hook that calls first, and then second if there is one.
func both[T any](first, second func(T)) func(T) {
	return func(v T) {
		first(v)
		if second != nil {
			second(v)
		}
	}
}

func (p *Pipeline) metrics(connected bool) (m metrics.Pipeline) {
	m.Partitions, m.Totals = p.partitions.statuses()
	m.Warnings, m.Strangers = p.drift.Warnings(), len(p.knownStrangers())
	m.HeldUp = connected && p.problem() != nil
	if anchor := p.Node.Anchor(); anchor != nil {
		m.Anchor, m.Register = new(anchor.Status()), status.LiveRegister(p.Node.RegisterProblem(), p.Node.Attesters())
		ctx, cancel := context.WithTimeout(context.Background(), registerReadTimeout)
		defer cancel()
		if err := m.Register.Read(ctx, p.Node.Catalog.Register()); err != nil {
			m.Register = status.LiveRegister(err, nil)
		}
	}
	return m
}

// ready answers the readiness probe. It ignores the ledger and NATS, since sealing goes on without them.
func (p *Pipeline) ready(connected bool) error {
	if !connected {
		return errors.New("not yet connected to Kafka")
	}
	if p.phase.Load() == status.Stopping {
		return errors.New("stopping")
	}
	if p.problem() != nil {
		return errors.New("Kafka fails or the disk is full; see `epochseal status`") //nolint:staticcheck // Kafka is a name.
	}
	if len(p.knownStrangers()) > 0 {
		return errors.New("members of the consumer group write to another archive or pipeline; see `epochseal status`")
	}
	statuses, _ := p.partitions.statuses()
	for _, s := range statuses {
		if s.Phase == control.Recovering || s.Phase == control.Halted {
			return fmt.Errorf("partition %s is %s; see `epochseal status`", s.Log, s.Phase)
		}
		if s.Problem != "" {
			return fmt.Errorf("partition %s has not got past a failure or a slow commit; see `epochseal status`", s.Log)
		}
	}
	return nil
}
