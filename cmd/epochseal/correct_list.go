package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/read/excluding"
	"github.com/epochseal/epochseal/internal/workspace"
)

func (a *app) listCorrections(ctx context.Context, station string) error {
	w, err := workspace.OpenExisting(ctx, a.workspace)
	if err != nil {
		return err
	}
	list, err := excluding.List(ctx, w.Catalog, station)
	if err != nil {
		return err
	}
	if len(list) == 0 {
		a.out.Noticef("There is no correction to list.")
	}
	if a.out.json || len(list) == 0 {
		for _, l := range list {
			a.out.Object(struct {
				Kind string `json:"kind"`
				excluding.Listed
			}{"correction", l})
		}
		return nil
	}
	buffered := bufio.NewWriter(a.out)
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	printCells(table, []string{"ENTRY", "TIME", "STATION", "FIELD", "FIRST", "LAST", "IN FORCE", "BY", "REASON"})
	for _, l := range list {
		printCells(table, []string{
			fmt.Sprint(l.Entry), l.Time.Format(time.RFC3339), cmp.Or(text.Safe(l.Station), fmt.Sprintf("(hash %x)", l.StationHash[:6])), fieldsText(l.Field),
			l.First.Format(time.RFC3339Nano), l.Last.Format(time.RFC3339Nano), inForceText(l), text.Safe(l.By), text.Safe(l.Reason),
		})
	}
	return cmp.Or(table.Flush(), buffered.Flush())
}

func inForceText(l excluding.Listed) string {
	records := text.Count(l.Records, "record")
	switch {
	case l.Undoes > 0:
		return fmt.Sprintf("undoes entry %d for %s", l.Undoes, records)
	case l.Superseded:
		records += ", superseded"
	}
	return fmt.Sprintf("%d of %s", l.InForce, records)
}
