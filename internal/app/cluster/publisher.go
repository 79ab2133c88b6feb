// Package cluster decides which node runs a pipeline's one anchor actor and one announcer.
// A lone node runs both. In a cluster the leader runs them, which is the node that holds a lease
// in NATS, and the other nodes relay their commits to it. The chain's rate limit thus holds for
// all nodes together. Sealing depends on none of this.
package cluster

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/write/control"
)

// anchorPoll is the interval at which confirmed heads are forwarded to the announcer.
const anchorPoll = 250 * time.Millisecond

// Publisher passes a node's commits on to the ledger and to NATS.
type Publisher struct {
	node       *node.Node
	options    Options
	stopServer func() // nil unless NATS is embedded
	bus        *bus.Bus
	relay      control.Relay // if clustered

	// leader is set while this node anchors and announces.
	leader atomic.Pointer[leaderActors]
	lease  atomic.Pointer[bus.Lease]
	holder atomic.Pointer[holder]
	// leaseProblem is the result of the last attempt to take or read the lease.
	leaseProblem atomic.Pointer[error]
	cancel       context.CancelFunc
	running      sync.WaitGroup
}

// Open connects a node to NATS, or embeds a server. It does not wait for an unreachable server.
func Open(n *node.Node, o Options) (_ *Publisher, err error) {
	p := &Publisher{node: n, options: o, cancel: func() {}}
	if o.NATS.URL == "" {
		if o.NATS, p.stopServer, err = embed(n.Options, o.NATSListen, n.Settings.Logger); err != nil {
			return nil, err
		}
	}
	if p.bus, err = bus.Connect(o.NATS, n.Catalog.Pipeline, n.Settings.Logger); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Start begins anchoring and announcing, or in a cluster begins competing for the lease. The node
// must be established and have no actors yet. Other nodes know this one by name.
func (p *Publisher) Start(ctx context.Context, name string) error {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	p.cancel = cancel
	if !p.options.Clustered() {
		leader := p.startLeaderActors()
		p.running.Go(func() { p.serve(running, leader) })
		return nil
	}
	self, err := p.join(ctx, name)
	if err == nil {
		p.running.Go(func() { p.campaign(running, self) })
	}
	return err
}

// AnchorNode names the node that holds the cluster's lease, as last seen. It is empty if no
// node holds the lease, and for a lone node.
func (p *Publisher) AnchorNode() string {
	if holder := p.holder.Load(); holder != nil {
		return holder.Node
	}
	return ""
}

// LeaseProblem returns why this node can neither take the cluster's lease nor see who holds it, or nil.
func (p *Publisher) LeaseProblem() error {
	if err := p.leaseProblem.Load(); err != nil {
		return *err
	}
	return nil
}

// leaderActors are the two actors that only one node of a pipeline may run.
type leaderActors struct {
	anchor    control.Anchor
	announcer control.Announcer
}

func (p *Publisher) startLeaderActors() *leaderActors {
	n := p.node
	leader := &leaderActors{n.StartAnchor(), n.Actors.StartAnnouncer(control.AnnouncerConfig{
		Catalog: n.Catalog, Bus: p.bus, CheckHead: n.CheckHead, Recent: &n.Recent, Rest: n.Settings.Pace.Announce,
		Clock: n.Settings.Clock, Logger: n.Settings.Logger,
	})}
	p.leader.Store(leader)
	return leader
}

// serve forwards confirmed heads to the announcer and stores cosignatures until ctx ends, and then stops
// the actors.
// It polls the anchor's status because OnAnchored reports only the heads that this actor sees
// confirmed. Heads confirmed under an earlier leader or an earlier run must be announced too.
func (p *Publisher) serve(ctx context.Context, leader *leaderActors) {
	ticker := p.node.Settings.Clock.NewTicker(anchorPoll)
	defer ticker.Stop()
	// A bounded run, which writes no summary until it ends, takes its cosignatures in Flush.
	if p.node.Settings.Register.SummaryEvery > 0 {
		p.running.Go(func() { p.newInbox().follow(ctx) })
	}
	for forwarded := map[format.LogID]int64{}; ctx.Err() == nil; {
		leader.forwardAnchors(forwarded)
		select {
		case <-ticker.Chan():
		case <-ctx.Done():
		}
	}
	p.leader.Store(nil)
	if err := p.node.StopAnchor(context.WithoutCancel(ctx)); err != nil {
		p.node.Settings.Logger.Warn("the anchor actor did not stop cleanly", "error", err)
	}
	leader.announcer.Stop()
}

// forwardAnchors tells the announcer of each confirmed head that is larger than the size in
// forwarded, and updates forwarded.
func (leader *leaderActors) forwardAnchors(forwarded map[format.LogID]int64) {
	for _, log := range leader.anchor.Status().Logs {
		if anchor := log.Anchored; anchor != nil && anchor.HeadSize > forwarded[log.Head.Log] {
			forwarded[log.Head.Log] = anchor.HeadSize
			leader.announcer.Anchored(*anchor)
		}
	}
}

// Committed is a control.Hooks.OnCommit.
func (p *Publisher) Committed(commit control.Commit) {
	handoff := control.Handoff{Head: commit.Head, Segment: commit.Number}
	if p.leader.Load() != nil {
		p.receive(handoff)
	} else if p.relay != nil {
		p.relay.Send(handoff)
	}
}

func (p *Publisher) receive(handoff control.Handoff) {
	if leader := p.leader.Load(); leader != nil && handoff.Head.Log.Pipeline == p.node.Catalog.Pipeline {
		leader.anchor.Notify(handoff.Head.Head)
		leader.announcer.Committed(handoff.Head.Log, handoff.Segment)
	}
}

// Flush returns once everything that a lone node has sealed and anchored is announced, and the
// cosignatures that were waiting are stored.
func (p *Publisher) Flush(ctx context.Context) error {
	leader := p.leader.Load()
	if leader == nil {
		return errors.New("only a lone node can wait for its events")
	}
	leader.forwardAnchors(map[format.LogID]int64{})
	err := leader.announcer.Flush(ctx)
	if err == nil {
		err = p.newInbox().drain(ctx)
	}
	if err != nil && ctx.Err() == nil {
		return fault.Haltf("not all that is sealed is announced: %w; the next run sends the rest", err)
	}
	return err
}

// Close stops anchoring and announcing, and gives up the lease. Stop the partitions first.
func (p *Publisher) Close() {
	p.cancel()
	p.running.Wait()
	if p.relay != nil {
		p.relay.Stop()
	}
	if p.bus != nil {
		p.bus.Close()
	}
	if p.stopServer != nil {
		p.stopServer()
	}
}
