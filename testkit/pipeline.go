package testkit

import (
	"context"
	"errors"

	"github.com/epochseal/epochseal/internal/app/cluster"
	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

// Pipeline is the real pipeline in this process, with a folder archive, the local ledger and a
// NATS server on loopback. It is named "weather", has windows of two hours, reads the fields
// "station" and "time", and aggregates "temperature", where -999 means missing.
type Pipeline struct {
	// These fields are the values that an auditor needs for actors.AuditConfig.
	NATS, Archive, Ledger, PublicKey string

	node      *node.Node
	publisher *cluster.Publisher
	records   []string
}

// StartPipeline starts a pipeline that keeps its data in the empty folder dir.
func StartPipeline(ctx context.Context, dir string) (*Pipeline, error) {
	w, err := workspace.Open(ctx, workspace.Options{Dir: dir})
	if err != nil {
		return nil, err
	}
	p := &Pipeline{Archive: w.Options.ArchiveLocation(), Ledger: w.Options.Path("ledger")}
	if p.node, err = node.Open(ctx, w, node.Options{}); err != nil {
		return nil, err
	}
	if p.publisher, err = cluster.Open(p.node, cluster.Options{NATSListen: bus.AnyPort}); err != nil {
		return nil, errors.Join(err, p.node.Close(ctx))
	}
	if err = p.node.Establish(ctx, fixture.Profile()); err == nil {
		err = p.publisher.Start(ctx, "testkit")
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.NATS, p.PublicKey = cluster.EmbeddedURL(w.Options), p.node.Signer.Public
	return p, nil
}

// Seal appends JSON records to partition 0 of the topic "readings", and returns once they are
// sealed, anchored and announced. A record for a sealed window makes its next revision.
// Calls must not overlap.
func (p *Pipeline) Seal(ctx context.Context, records ...string) error {
	p.records = append(p.records, records...)
	partition := p.node.StartPartition(control.Job{
		Log: format.LogID{Pipeline: p.node.Catalog.Pipeline, Topic: "readings"}, Source: fixture.Records{Values: p.records},
		Retries: 1, Hooks: control.Hooks{OnCommit: p.publisher.Committed},
	})
	select {
	case <-partition.Done():
	case <-ctx.Done():
	}
	if err := errors.Join(partition.Stop(ctx), ctx.Err()); err != nil {
		return err
	}
	if err := p.node.Anchor().Wait(ctx, control.DefaultAnchorTimeout, nil); err != nil {
		return err
	}
	return p.publisher.Flush(ctx)
}

// Close stops the pipeline and its NATS server, and leaves its folder.
func (p *Pipeline) Close() error {
	p.publisher.Close()
	return p.node.Close(context.Background())
}
