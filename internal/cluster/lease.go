package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/profile"
)

const (
	anchorLease   = "anchor"
	campaignEvery = 500 * time.Millisecond
)

// Holder is what the node that holds the anchor lease says of itself.
type Holder struct {
	Version int    `json:"version"`
	Node    string `json:"node"`
	Address string `json:"address"`
	// Run tells a node from its own earlier runs.
	Run       string          `json:"run"`
	PublicKey string          `json:"publicKey"`
	Profile   profile.Profile `json:"profile"`
}

// AnchorHolder returns the node that anchors for the cluster, or nil if none does now.
func AnchorHolder(ctx context.Context, b *bus.Bus) (*Holder, error) {
	value, err := b.Holder(ctx, anchorLease)
	if value == nil {
		return nil, err
	}
	var holder Holder
	if err := json.Unmarshal(value, &holder); err != nil {
		return nil, fmt.Errorf("the anchor lease is unreadable: %w", err)
	}
	return &holder, nil
}

// join makes the node reachable, and returns its description as a Holder.
func (o *Outlet) join(ctx context.Context, name string, options Options) (self []byte, err error) {
	n := o.node
	// Without NATS the archive's own record of profile and key must do.
	if holder, _ := AnchorHolder(ctx, o.bus); holder != nil {
		if err := o.agreeWith(ctx, holder); err != nil {
			return nil, err
		}
	}
	config, err := options.relay()
	if err != nil {
		return nil, err
	}
	config.Receive, config.Logger = o.receive, n.Settings.Logger
	if o.relay, err = n.Actors.StartRelay(config); err != nil {
		return nil, err
	}
	n.Ledger = fencedLedger{n.Ledger, o}
	return format.Canonical(Holder{format.Version, name, o.relay.Address(), rand.Text(), n.Signer.Public, n.Profile}), nil
}

// agreeWith catches a node that agrees with its archive, but has another than the cluster.
func (o *Outlet) agreeWith(ctx context.Context, holder *Holder) error {
	const advice = "all nodes need the same --archive, and another pipeline needs its own --pipeline"
	if differences := profile.Differences(holder.Profile, o.node.Profile); len(differences) > 0 {
		return fault.Usagef("the cluster's node %q has another profile than this one: %s; %s", holder.Node, strings.Join(differences, "; "), advice)
	}
	known, err := o.node.Catalog.Keys(ctx)
	if err == nil && !slices.Contains(known, holder.PublicKey) {
		return fault.Usagef("the cluster's node %q signs with the key %s, which this node's archive does not know; %s", holder.Node, holder.PublicKey, advice)
	}
	return err
}

// campaign tries for the lease until ctx ends, and meanwhile follows who has it.
func (o *Outlet) campaign(ctx context.Context, self []byte) {
	logger, warnings := o.node.Settings.Logger, rate.Sometimes{Interval: time.Minute}
	for ctx.Err() == nil {
		lease, err := o.bus.Acquire(ctx, anchorLease, self)
		var holder *Holder
		if errors.Is(err, bus.ErrHeld) {
			holder, err = AnchorHolder(ctx, o.bus)
		}
		if holder == nil || holder.Address == o.relay.Address() {
			o.relay.Aim("")
		} else {
			o.relay.Aim(holder.Address)
		}
		if lease != nil {
			o.hold(lease)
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

func (o *Outlet) hold(lease *bus.Lease) {
	defer lease.Release()
	o.node.Settings.Logger.Info("this node now anchors and announces for the cluster")
	o.lease.Store(lease)
	o.serve(lease.Context(), o.takeDuty())
	if cause := context.Cause(lease.Context()); errors.Is(cause, bus.ErrLeaseLost) {
		o.node.Settings.Logger.Warn("this node no longer anchors or announces", "cause", cause)
	}
}

// fencedLedger publishes only under the lease. Stopping the anchor actor is not enough, since
// a process that wakes from a pause may publish before it notices that the lease is gone.
type fencedLedger struct {
	ledger.Ledger
	outlet *Outlet
}

func (l fencedLedger) Publish(ctx context.Context, items []ledger.Item) (string, error) {
	if lease := l.outlet.lease.Load(); lease == nil || !lease.Held() {
		return "", bus.ErrLeaseLost
	}
	return l.Ledger.Publish(ctx, items)
}
