// Package cluster places what a pipeline has only one of: the anchor actor and the announcer.
// A lone node runs both. In a cluster the holder of a lease in NATS does, which makes the
// chain's rate limit hold for all nodes together, and the others hand their commits to it.
// Sealing depends on none of this.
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

// anchorPoll is how soon the announcer learns of a confirmed head.
const anchorPoll = 250 * time.Millisecond

// Publisher is the way by which a node's commits reach the ledger and NATS.
type Publisher struct {
	node       *node.Node
	options    Options
	stopServer func() // nil unless NATS is embedded
	bus        *bus.Bus
	relay      control.Relay // if clustered

	// duty is set while this node anchors and announces.
	duty    atomic.Pointer[duty]
	lease   atomic.Pointer[bus.Lease]
	holder  atomic.Pointer[holder]
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Open connects a node to NATS, or embeds a server. It does not wait for one that is away.
func Open(n *node.Node, o Options) (_ *Publisher, err error) {
	out := &Publisher{node: n, options: o, cancel: func() {}}
	if o.NATS.URL == "" {
		if o.NATS, out.stopServer, err = embed(n.Options, o.NATSListen, n.Settings.Logger); err != nil {
			return nil, err
		}
	}
	if out.bus, err = bus.Connect(o.NATS, n.Catalog.Pipeline, n.Settings.Logger); err != nil {
		out.Close()
		return nil, err
	}
	return out, nil
}

// Start begins to anchor and announce, or in a cluster to try for that duty. The node must be
// established and have no actors yet. name is how other nodes know it.
func (o *Publisher) Start(ctx context.Context, name string) error {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	o.cancel = cancel
	if !o.options.Clustered() {
		duty := o.takeDuty()
		o.running.Go(func() { o.serve(running, duty) })
		return nil
	}
	self, err := o.join(ctx, name)
	if err == nil {
		o.running.Go(func() { o.campaign(running, self) })
	}
	return err
}

// AnchorNode names the node that holds the cluster's lease, as last seen. It is empty if none
// does, and for a lone node.
func (o *Publisher) AnchorNode() string {
	if holder := o.holder.Load(); holder != nil {
		return holder.Node
	}
	return ""
}

// duty is the pair of actors that a pipeline has once.
type duty struct {
	anchor    control.Anchor
	announcer control.Announcer
}

func (o *Publisher) takeDuty() *duty {
	n := o.node
	d := &duty{n.StartAnchor(), n.Actors.StartAnnouncer(control.AnnouncerConfig{Catalog: n.Catalog, Bus: o.bus, Clock: n.Settings.Clock, Logger: n.Settings.Logger})}
	o.duty.Store(d)
	return d
}

// serve tells the announcer what is anchored until ctx ends, and then stops both actors.
// The anchor's status, unlike its hook, also has the heads that a predecessor saw confirmed.
func (o *Publisher) serve(ctx context.Context, d *duty) {
	ticker := o.node.Settings.Clock.NewTicker(anchorPoll)
	defer ticker.Stop()
	for told := map[format.LogID]int64{}; ctx.Err() == nil; {
		d.tellAnchors(told)
		select {
		case <-ticker.Chan():
		case <-ctx.Done():
		}
	}
	o.duty.Store(nil)
	if err := o.node.StopAnchor(context.WithoutCancel(ctx)); err != nil {
		o.node.Settings.Logger.Warn("the anchor actor did not stop cleanly", "error", err)
	}
	d.announcer.Stop()
}

// tellAnchors passes on the confirmed heads that are greater than told has, and notes them there.
func (d *duty) tellAnchors(told map[format.LogID]int64) {
	for _, log := range d.anchor.Status().Logs {
		if anchor := log.Anchored; anchor != nil && anchor.HeadSize > told[log.Head.Log] {
			told[log.Head.Log] = anchor.HeadSize
			d.announcer.Anchored(*anchor)
		}
	}
}

// Committed is a control.Hooks.OnCommit.
func (o *Publisher) Committed(commit control.Commit) {
	handoff := control.Handoff{Head: commit.Head, Segment: commit.Number}
	if o.duty.Load() != nil {
		o.receive(handoff)
	} else if o.relay != nil {
		o.relay.Send(handoff)
	}
}

func (o *Publisher) receive(handoff control.Handoff) {
	if d := o.duty.Load(); d != nil && handoff.Head.Log.Pipeline == o.node.Catalog.Pipeline {
		d.anchor.Notify(handoff.Head.Head)
		d.announcer.Committed(handoff.Head.Log, handoff.Segment)
	}
}

// Flush returns once all that a lone node has sealed and anchored is announced.
func (o *Publisher) Flush(ctx context.Context) error {
	d := o.duty.Load()
	if d == nil {
		return errors.New("only a lone node can wait for its events")
	}
	d.tellAnchors(map[format.LogID]int64{})
	err := d.announcer.Flush(ctx)
	if err != nil && ctx.Err() == nil {
		return fault.Haltf("not all that is sealed is announced: %w; the next run sends the rest", err)
	}
	return err
}

// Close stops anchoring and announcing, and gives up the lease. Partitions should have stopped.
func (o *Publisher) Close() {
	o.cancel()
	o.running.Wait()
	if o.relay != nil {
		o.relay.Stop()
	}
	if o.bus != nil {
		o.bus.Close()
	}
	if o.stopServer != nil {
		o.stopServer()
	}
}
