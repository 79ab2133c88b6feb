package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
)

const (
	anchorLease      = "anchor"
	campaignInterval = 500 * time.Millisecond
)

// holder is the value of the anchor lease. It describes the leader to the other nodes.
type holder struct {
	Version int    `json:"version"`
	Node    string `json:"node"`
	Address string `json:"address"`
	// Run is random, and distinguishes this process from earlier runs of the same node.
	Run       string          `json:"run"`
	PublicKey string          `json:"publicKey"`
	Profile   profile.Profile `json:"profile"`
}

// readHolder returns the current leader, or nil if there is none.
func (p *Publisher) readHolder(ctx context.Context) (*holder, error) {
	value, err := p.bus.Holder(ctx, anchorLease)
	if value == nil {
		return nil, err
	}
	var h holder
	if err := json.Unmarshal(value, &h); err != nil {
		return nil, fmt.Errorf("the anchor lease is unreadable: %w", err)
	}
	return &h, nil
}

// join starts the relay by which other nodes reach this one, and returns this node's lease value.
func (p *Publisher) join(ctx context.Context, name string) (*holder, error) {
	n := p.node
	// If NATS is unreachable, the profile and key have been checked only against the archive.
	if other, _ := p.readHolder(ctx); other != nil {
		if err := p.checkAgainst(ctx, other); err != nil {
			return nil, err
		}
	}
	config, err := p.options.relay()
	if err != nil {
		return nil, err
	}
	config.Receive, config.Logger = p.receive, n.Settings.Logger
	if p.relay, err = n.Actors.StartRelay(config); err != nil {
		return nil, err
	}
	if config.TLS != nil {
		if err := checkCertificate(config.TLS, p.relay.Address()); err != nil {
			n.Settings.Logger.Warn("other nodes will refuse this node's certificate, which delays anchoring by some seconds; check --cluster-cert, --cluster-ca and --cluster-advertise", "cause", err)
		}
	}
	n.Ledger = fencedLedger{n.Ledger, p}
	return &holder{format.Version, name, p.relay.Address(), rand.Text(), n.Signer.Public, n.Profile}, nil
}

// checkAgainst refuses this node if its profile or keys differ from the leader's. That happens
// when the node was given a different archive from the rest of the cluster.
func (p *Publisher) checkAgainst(ctx context.Context, other *holder) error {
	const advice = "all nodes need the same --archive, and another pipeline needs its own --pipeline"
	if differences := profile.Differences(other.Profile, p.node.Profile); differences != nil {
		return fault.Usagef("the cluster's node %q has another profile than this one: %s; %s", other.Node, differences, advice)
	}
	known, err := p.node.Catalog.Keys(ctx)
	if err == nil && !slices.ContainsFunc(known, func(key string) bool { return trust.Same(key, other.PublicKey) }) {
		return fault.Usagef("the cluster's node %q signs with the key %s, which this node's archive does not know; %s", other.Node, other.PublicKey, advice)
	}
	return err
}

// campaign keeps trying to acquire the lease until ctx ends. While another node holds the lease,
// it points the relay at that node.
func (p *Publisher) campaign(ctx context.Context, self *holder) {
	logger, warnings := p.node.Settings.Logger, rate.Sometimes{Interval: time.Minute}
	for ctx.Err() == nil {
		lease, err := p.bus.Acquire(ctx, anchorLease, format.Canonical(self))
		var other *holder
		if errors.Is(err, bus.ErrHeld) {
			other, err = p.readHolder(ctx)
		}
		p.holder.Store(other)
		p.leaseProblem.Store(&err)
		// A lease with this node's own address is stale: the node lost NATS or was killed.
		if other == nil || other.Address == self.Address {
			p.relay.Aim("")
		} else {
			p.relay.Aim(other.Address)
		}
		if lease != nil {
			p.hold(lease, self)
		} else if err != nil && ctx.Err() == nil {
			warnings.Do(func() {
				logger.Warn("the anchor lease is out of reach, so anchoring and events may wait; sealing goes on", "error", err)
			})
		}
		select {
		case <-p.node.Settings.Clock.After(campaignInterval):
		case <-ctx.Done():
		}
	}
}

// hold runs the leader's actors until the lease ends.
func (p *Publisher) hold(lease *bus.Lease, self *holder) {
	defer lease.Release()
	p.node.Settings.Logger.Info("this node now anchors and announces for the cluster")
	p.lease.Store(lease)
	p.holder.Store(self)
	defer p.holder.Store(nil)
	p.serve(lease.Context(), p.startLeaderActors())
	if cause := context.Cause(lease.Context()); errors.Is(cause, bus.ErrLeaseLost) {
		p.node.Settings.Logger.Warn("this node no longer anchors or announces", "cause", cause)
	}
}

// fencedLedger publishes only while the lease is held. Stopping the anchor actor is not
// enough: a process that wakes from a pause may publish before it notices that the lease is gone.
type fencedLedger struct {
	ledger.Ledger
	publisher *Publisher
}

func (l fencedLedger) Publish(ctx context.Context, items []ledger.Item) (string, error) {
	if lease := l.publisher.lease.Load(); lease == nil || !lease.Held() {
		return "", bus.ErrLeaseLost
	}
	return l.Ledger.Publish(ctx, items)
}
