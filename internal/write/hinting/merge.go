package hinting

import (
	"iter"

	"github.com/epochseal/epochseal/internal/format/hint"
)

// batchRows is how many rows a merge takes from a part at once, since each switch between iterators costs more than a row does.
const batchRows = 1024

// merge yields the rows of all parts in order.
func merge(parts []sortedRows) sortedRows {
	return func(yield func(hint.Row, error) bool) {
		cursors := make([]cursor, len(parts))
		for i, part := range parts {
			next, stop := iter.Pull2(inBatches(part))
			defer stop()
			cursors[i].next = next
		}
		for {
			var first *cursor
			for i := range cursors {
				c := &cursors[i]
				if err := c.fill(); err != nil {
					yield(hint.Row{}, err)
					return
				}
				if len(c.rows) > 0 && (first == nil || c.rows[0].Compare(first.rows[0]) < 0) {
					first = c
				}
			}
			if first == nil || !yield(first.rows[0], nil) {
				return
			}
			first.rows = first.rows[1:]
		}
	}
}

// cursor holds the next rows of one part.
type cursor struct {
	rows []hint.Row
	next func() ([]hint.Row, error, bool)
}

// fill leaves the cursor without rows only at the end of its part.
func (c *cursor) fill() (err error) {
	if len(c.rows) == 0 {
		c.rows, err, _ = c.next()
	}
	return err
}

// inBatches yields rows in batches, each valid until the next. Only the last can be empty.
func inBatches(rows sortedRows) iter.Seq2[[]hint.Row, error] {
	return func(yield func([]hint.Row, error) bool) {
		batch := make([]hint.Row, 0, batchRows)
		for row, err := range rows {
			if err != nil {
				yield(nil, err)
				return
			}
			if batch = append(batch, row); len(batch) == batchRows {
				if !yield(batch, nil) {
					return
				}
				batch = batch[:0]
			}
		}
		yield(batch, nil)
	}
}
