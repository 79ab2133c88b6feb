package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/corrected"
	"github.com/epochseal/epochseal/internal/read/query"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/messages"
)

func (a *app) windowsCommand() *cobra.Command {
	var chosen selection
	var all bool
	command := &cobra.Command{
		Use:   "windows",
		Short: "List sealed windows",
		Long: `List the latest revision of each sealed window, in order of station and start, with the
minimum, mean and maximum of each aggregated field. Where a station arrived on several
partitions, each part is listed, and then their union. Where corrections exclude values, a
line marked "corrected" follows with what is left. A conflict is a record that disagrees with
another of its instant on a field that both have.

This shows what the archive says. To check it, use verify.`,
		Example: `  epochseal windows --station 433 --from 2020-01-01 --to 2020-01-02
  epochseal windows --all --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			filter, err := chosen.filter()
			if err != nil {
				return err
			}
			w, err := workspace.OpenExisting(command.Context(), a.workspace)
			if err != nil {
				return err
			}
			var heads ledger.Lookup
			if anchors, err := w.FindAnchors(command.Context()); a.noteLedger(command.Context(), w, err) {
				heads = anchors.Covering
			}
			// Without the corrections the sealed values are still listed, but the command does not succeed.
			view, unread := corrected.Load(command.Context(), w.Catalog)
			found, err := w.Catalog.Sort(command.Context(), filter, archive.ByStation)
			if err != nil {
				return err
			}
			defer found.Close()
			var fields []string
			if !a.out.json {
				if fields, err = found.Fields(command.Context(), all); err != nil {
					return err
				}
			}
			table := newWindowTable(a.out, fields, heads != nil, query.NewConflictCounter(command.Context(), w.Catalog))
			defer table.close()
			for rows, err := range query.Windows(command.Context(), w.Catalog, found.Groups(command.Context(), all), heads, view) {
				if err = cmp.Or(err, a.out.Err()); err != nil {
					return err
				}
				table.add(rows)
			}
			if unread != nil {
				return fault.Errorf("only the sealed values are listed, since the corrections cannot be read: %w", unread)
			}
			return nil
		},
	}
	chosen.addRangeFlags(command)
	command.Flags().BoolVar(&all, "all", false, "list every revision")
	return command
}

// headsToShow returns the anchored heads, or nil if the ledger cannot be read.
func (a *app) headsToShow(ctx context.Context, w *workspace.Workspace) *ledger.Heads {
	heads, err := w.ReadHeads(ctx)
	a.noteLedger(ctx, w, err)
	return heads
}

// noteLedger takes the error from reading the ledger, and reports whether there is none. It prints a notice for an
// error, and for the local ledger.
func (a *app) noteLedger(ctx context.Context, w *workspace.Workspace, err error) bool {
	if err != nil {
		a.out.Noticef("Anchors are not shown: %v", err)
	} else if w.OnlyLocalLedger(ctx) {
		a.out.Noticef("Note: %s.", ledger.LocalNotice)
	}
	return err == nil
}

// Columns are aligned over this many windows at a time, which bounds what is buffered.
const alignedWindows = 20_000

// windowTable prints windows as aligned columns, or as JSON.
type windowTable struct {
	out            *output
	buffered       *bufio.Writer
	columns        *tabwriter.Writer
	knowAnchors    bool
	fields         []string
	windows        int
	split, expired int
	conflicts      query.ConflictCounter
	uncounted      error // the first reason why conflicts could not be counted
}

func newWindowTable(out *output, fields []string, knowAnchors bool, conflicts query.ConflictCounter) *windowTable {
	buffered := bufio.NewWriterSize(out, 64<<10)
	return &windowTable{out: out, fields: fields, buffered: buffered, columns: tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0), knowAnchors: knowAnchors, conflicts: conflicts}
}

func (t *windowTable) add(rows []query.Row) {
	t.windows++
	if rows[0].Union != nil {
		t.split++
	}
	if slices.ContainsFunc(rows, func(row query.Row) bool { return row.Removed != 0 }) {
		t.expired++
	}
	if t.out.json {
		for i := range rows {
			_, _ = t.buffered.Write(jsonLine(&rows[i])) // output.Err reports a failure.
		}
		return
	}
	if t.windows == 1 {
		t.header()
	}
	for _, row := range rows {
		revision, conflicts := fmt.Sprint(row.Revision), "-"
		if row.Removed != 0 {
			revision += " (expired)"
		} else {
			conflicts = t.counted(t.conflicts.Row(&row))
		}
		t.line(row.Checkpoint, fmt.Sprintf("%s/%d", row.Topic, row.Partition), revision, conflicts, t.anchored(row))
		t.correctedLine(row.Checkpoint, row.Corrected)
	}
	if c, union := rows[0].Checkpoint, rows[0].Union; union != nil {
		c.RecordCount, c.MerkleRoot, c.Aggregates = union.RecordCount, union.MerkleRoot, union.Aggregates
		t.line(c, "union", "-", t.counted(t.conflicts.Union(union)), "-")
		t.correctedLine(c, union.Corrected)
	}
	if t.windows%alignedWindows == 0 {
		_ = t.columns.Flush()
	}
}

func (t *windowTable) header() {
	cells := []string{"STATION", "START", "LOG", "REV", "RECORDS", "CONFLICTS", "ROOT", "ANCHORED"}
	for _, field := range t.fields {
		cells = append(cells, text.Safe(field)+" MIN/MEAN/MAX")
	}
	printCells(t.columns, cells)
}

func (t *windowTable) line(c messages.Checkpoint, log, revision, conflicts, anchored string) {
	cells := []string{
		text.Safe(c.Station), c.WindowStart.Format(time.RFC3339Nano), text.Safe(log), revision,
		fmt.Sprint(c.RecordCount), conflicts, c.MerkleRoot[:12], anchored,
	}
	printCells(t.columns, t.withAggregates(cells, c.Aggregates))
}

// correctedLine follows the line of c, if corrections touch it.
func (t *windowTable) correctedLine(c messages.Checkpoint, w *corrected.Window) {
	if w == nil {
		return
	}
	cells := []string{text.Safe(c.Station), c.WindowStart.Format(time.RFC3339Nano), "corrected", "-", "-", "-", "-", "-"}
	why := exclusionsText(w, func(words string) string { return shortened(words, 60) })
	printCells(t.columns, append(t.withAggregates(cells, w.Aggregates), why))
}

func (t *windowTable) withAggregates(cells []string, aggregates map[string]messages.Aggregate) []string {
	for _, field := range t.fields {
		cells = append(cells, aggregateText(aggregates[field]))
	}
	return cells
}

func printCells(w io.Writer, cells []string) { fmt.Fprintln(w, strings.Join(cells, "\t")) }

// counted returns the cell for a count of conflicts. A payload that cannot be read hides no checkpoint.
func (t *windowTable) counted(conflicts int64, err error) string {
	if err != nil {
		t.uncounted = cmp.Or(t.uncounted, err)
		return "?"
	}
	return fmt.Sprint(conflicts)
}

func (t *windowTable) anchored(row query.Row) string {
	switch {
	case row.Anchor != nil:
		return "yes"
	case t.knowAnchors:
		return "not yet"
	}
	return "unknown"
}

func (t *windowTable) close() {
	_, _ = t.columns.Flush(), t.buffered.Flush() // output.Err reports a failure.
	if t.windows == 0 {
		t.out.Noticef("No sealed window matches.")
	}
	if t.uncounted != nil {
		t.out.Noticef("Conflicts are not counted where the records cannot be read: %v", t.uncounted)
	}
	if t.expired > 0 {
		t.out.Noticef("The records of %s have expired. The figures are those that were sealed, before any correction.", text.Count(t.expired, "window"))
	}
	if t.split > 0 {
		t.out.Noticef("In %s a station arrived on several partitions, so each has parts and a union. Key the topic by station to avoid that.", text.Count(t.split, "window"))
	}
}
