package query

import (
	"context"
	"io"

	"github.com/epochseal/epochseal/internal/archive"
)

// ConflictCounter counts the conflicts in windows, as window.ConflictFinder defines them.
type ConflictCounter struct{ r *reader }

// NewConflictCounter returns a counter that reads c's payloads until ctx ends.
func NewConflictCounter(ctx context.Context, c archive.Catalog) ConflictCounter {
	return ConflictCounter{newReader(ctx, c)}
}

// Row counts those of one revision. It reads the payload only if records share an instant.
func (c ConflictCounter) Row(row *Row) (int64, error) {
	if row.Conflicts == 0 {
		return 0, nil
	}
	if err := c.r.loadRules(); err != nil {
		return 0, err
	}
	content, err := c.r.payloads.OpenChecked(c.r.ctx, row.payload)
	if err != nil {
		return 0, err
	}
	defer content.Close()
	return c.r.rules.CountConflicts(content)
}

// Union counts those of a window's parts together.
func (c ConflictCounter) Union(union *Union) (int64, error) {
	if union.Conflicts == 0 {
		return 0, nil
	}
	if err := c.r.loadRules(); err != nil {
		return 0, err
	}
	merged, out := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := c.r.merge(union.parts, out)
		out.CloseWithError(err)
	}()
	count, err := c.r.rules.CountConflicts(merged)
	merged.Close()
	<-done
	return count, err
}
