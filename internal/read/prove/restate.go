package prove

import (
	"context"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/format/trust"
)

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
	return s.SameFigures(now), s.Claims.Refute(s.Period, &total, s.ZK != nil), nodes.err
}
