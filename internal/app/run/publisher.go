package run

import (
	"cmp"
	"context"
	"errors"

	"github.com/epochseal/epochseal/internal/app/cluster"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/write/control"
)

func (o *Options) completeCluster() error {
	switch {
	case o.Cluster.Clustered() && o.UntilEnd:
		return fault.Usagef("a bounded run takes all partitions itself; leave out --cluster-listen or --until-end")
	case o.Cluster.Clustered() && len(o.Kafka.Brokers) == 0:
		return fault.Usagef("--cluster-listen needs --brokers, the same for all nodes")
	case o.UntilEnd && o.Cluster.NATS.URL == "":
		o.Cluster.NATSListen = cmp.Or(o.Cluster.NATSListen, bus.AnyPort)
	}
	return o.Cluster.Check(o.Workspace)
}

func (p *Pipeline) openOutlet() (err error) {
	if p.outlet, err = cluster.Open(p.Node, p.options.Cluster); err != nil {
		return err
	}
	p.onClose(func(context.Context) error {
		p.outlet.Close()
		return nil
	})
	return nil
}

func (p *Pipeline) onCommit(commit control.Commit) {
	if p.outlet.Committed(commit); p.options.OnCommit != nil {
		p.options.OnCommit(commit)
	}
}

// announceRest ends a bounded run. What is sealed is announced even if the run fell short.
func (p *Pipeline) announceRest(ctx context.Context, sealing error) error {
	if ctx.Err() != nil {
		return cmp.Or(sealing, ctx.Err())
	}
	return errors.Join(sealing, p.outlet.Flush(ctx))
}
