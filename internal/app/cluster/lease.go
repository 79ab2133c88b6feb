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
	"github.com/epochseal/epochseal/internal/ledger"
)

const (
	anchorLease   = "anchor"
	campaignEvery = 500 * time.Millisecond
)

// holder is what the node that holds the anchor lease says of itself.
type holder struct {
	Version int    `json:"version"`
	Node    string `json:"node"`
	Address string `json:"address"`
	// Run tells a node from its own earlier runs.
	Run       string          `json:"run"`
	PublicKey string          `json:"publicKey"`
	Profile   profile.Profile `json:"profile"`
}

// readHolder returns the node that anchors for the cluster, or nil if none does now.
func (o *Publisher) readHolder(ctx context.Context) (*holder, error) {
	value, err := o.bus.Holder(ctx, anchorLease)
	if value == nil {
		return nil, err
	}
	var h holder
	if err := json.Unmarshal(value, &h); err != nil {
		return nil, fmt.Errorf("the anchor lease is unreadable: %w", err)
	}
	return &h, nil
}

// join makes the node reachable, and returns how it would describe itself in the lease.
func (o *Publisher) join(ctx context.Context, name string) (*holder, error) {
	n := o.node
	// Without NATS the archive's own record of profile and key must do.
	if other, _ := o.readHolder(ctx); other != nil {
		if err := o.agreeWith(ctx, other); err != nil {
			return nil, err
		}
	}
	config, err := o.options.relay()
	if err != nil {
		return nil, err
	}
	config.Receive, config.Logger = o.receive, n.Settings.Logger
	if o.relay, err = n.Actors.StartRelay(config); err != nil {
		return nil, err
	}
	n.Ledger = fencedLedger{n.Ledger, o}
	return &holder{format.Version, name, o.relay.Address(), rand.Text(), n.Signer.Public, n.Profile}, nil
}

// agreeWith catches a node that agrees with its archive, but has another than the cluster.
func (o *Publisher) agreeWith(ctx context.Context, other *holder) error {
	const advice = "all nodes need the same --archive, and another pipeline needs its own --pipeline"
	if differences := profile.Differences(other.Profile, o.node.Profile); differences != nil {
		return fault.Usagef("the cluster's node %q has another profile than this one: %s; %s", other.Node, differences, advice)
	}
	known, err := o.node.Catalog.Keys(ctx)
	if err == nil && !slices.Contains(known, other.PublicKey) {
		return fault.Usagef("the cluster's node %q signs with the key %s, which this node's archive does not know; %s", other.Node, other.PublicKey, advice)
	}
	return err
}

// campaign tries for the lease until ctx ends, and meanwhile follows who has it.
func (o *Publisher) campaign(ctx context.Context, self *holder) {
	logger, warnings := o.node.Settings.Logger, rate.Sometimes{Interval: time.Minute}
	for ctx.Err() == nil {
		lease, err := o.bus.Acquire(ctx, anchorLease, format.Canonical(self))
		var other *holder
		if errors.Is(err, bus.ErrHeld) {
			other, err = o.readHolder(ctx)
		}
		o.holder.Store(other)
		// A lease under this node's own address is left from before it lost NATS or was killed.
		if other == nil || other.Address == self.Address {
			o.relay.Aim("")
		} else {
			o.relay.Aim(other.Address)
		}
		if lease != nil {
			o.hold(lease, self)
		} else if err != nil && ctx.Err() == nil {
			warnings.Do(func() {
				logger.Warn("the anchor lease is out of reach, so anchoring and events may wait; sealing goes on", "error", err)
			})
		}
		select {
		case <-o.node.Settings.Clock.After(campaignEvery):
		case <-ctx.Done():
		}
	}
}

func (o *Publisher) hold(lease *bus.Lease, self *holder) {
	defer lease.Release()
	o.node.Settings.Logger.Info("this node now anchors and announces for the cluster")
	o.lease.Store(lease)
	o.holder.Store(self)
	defer o.holder.Store(nil)
	o.serve(lease.Context(), o.takeDuty())
	if cause := context.Cause(lease.Context()); errors.Is(cause, bus.ErrLeaseLost) {
		o.node.Settings.Logger.Warn("this node no longer anchors or announces", "cause", cause)
	}
}

// fencedLedger publishes only under the lease. Stopping the anchor actor is not enough, since
// a process that wakes from a pause may publish before it notices that the lease is gone.
type fencedLedger struct {
	ledger.Ledger
	outlet *Publisher
}

func (l fencedLedger) Publish(ctx context.Context, items []ledger.Item) (string, error) {
	if lease := l.outlet.lease.Load(); lease == nil || !lease.Held() {
		return "", bus.ErrLeaseLost
	}
	return l.Ledger.Publish(ctx, items)
}
