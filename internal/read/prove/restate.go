package prove

import (
	"context"
	"errors"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/forest"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// ErrRemovedSince means that records of a statement's period were removed after its summary.
var ErrRemovedSince = errors.New("records of the period have been removed since")

// Restate holds a statement against the archive's newest summary. It reports whether the period's figures are the same
// there, and why the claims are false if they are. Of a zero-knowledge statement, the reasons show no hidden figure.
func Restate(ctx context.Context, c archive.Catalog, s *statement.Statement, keys trust.Keys) (same bool, reasons []string, _ error) {
	m := &maker{StatementRequest: StatementRequest{Station: s.Station, Field: s.Field, Keys: keys}, catalog: c, register: c.Register()}
	if err := m.chooseSummary(ctx); err != nil {
		return false, nil, err
	}
	tree, err := m.openTree(ctx)
	if err != nil {
		return false, nil, err
	}
	now, nodes := &statement.Statement{Period: s.Period}, &treeReader{Tree: tree, ctx: ctx}
	total := now.Open(nodes, nil, nil)
	if nodes.err == nil && total.Removed > s.RemovedSlots() {
		return false, nil, ErrRemovedSince
	}
	return s.SameFigures(now), s.Claims.Refute(s.Period, &total, s.ZK != nil), nodes.err
}

// Recompute holds a statement against the index that the given logs and decisions give. The decisions may have removals
// that are later than the statement. It reports whether the period's figures are the same, unless those have touched it.
func Recompute(ctx context.Context, c archive.Catalog, p profile.Profile, d *register.Decisions, logs register.Logs, s *statement.Statement) (same, removedSince bool, _ error) {
	var files forest.Memory
	root, err := forest.Compute(ctx, c, &files, p, d, forest.State{}, logs)
	if err != nil {
		return false, false, err
	}
	f, err := forest.Open(ctx, c, &files, p, d)
	if err != nil || !slices.Contains(d.Index.Fields, s.Field) {
		return false, false, err
	}
	tree, err := f.Tree(ctx, root, s.Station, s.Field)
	if err != nil || tree == nil {
		return false, false, err
	}
	now, nodes := &statement.Statement{Period: s.Period}, &treeReader{Tree: tree, ctx: ctx}
	total := now.Open(nodes, nil, nil)
	return s.SameNodes(now), total.Removed > s.RemovedSlots(), nodes.err
}
