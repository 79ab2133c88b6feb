package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/read/excluding"
)

// previewedRecords is how many records of a plan people are shown. --json has all.
const previewedRecords = 20

// planOutput shows what correct or seal --supersede changes, before and after it is written.
type planOutput struct {
	*output
	dryRun bool
	// nothing is what to say of an empty plan.
	nothing string

	totals planTotals
}

type planTotals struct {
	Kind     string  `json:"kind"`
	DryRun   bool    `json:"dryRun"`
	Excluded int     `json:"excluded"`
	Restored int     `json:"restored"`
	Standing []int64 `json:"standing"`
	Entries  []int64 `json:"entries"`
}

func (o *planOutput) preview(ctx context.Context, plan *excluding.Plan) error {
	o.totals = planTotals{Kind: "corrected", DryRun: o.dryRun, Standing: plan.Standing()}
	o.totals.Excluded, o.totals.Restored = plan.Counts()
	table, shown := tabwriter.NewWriter(o, 0, 0, 2, ' ', 0), 0
	err := plan.Preview(ctx, func(e excluding.Effect) bool {
		if o.json {
			o.Object(struct {
				Kind string `json:"kind"`
				excluding.Effect
			}{"record", e})
			return o.Err() == nil
		}
		if shown++; shown == 1 {
			printCells(table, []string{"STATION", "TIME", "HASH", "CHANGE", "RECORD"})
		}
		printCells(table, []string{text.Safe(e.Station), e.Time.Format(time.RFC3339Nano), fmt.Sprintf("%x", e.Hash[:6]), changeText(e), shortened(e.Record, 160)})
		return shown < previewedRecords
	})
	if err := cmp.Or(err, table.Flush(), o.Err()); err != nil {
		return err
	}
	if more := o.totals.Excluded + o.totals.Restored - shown; more > 0 {
		o.Linef("... and %s; --json shows all.", text.Count(more, "other record"))
	}
	if len(o.totals.Standing) > 0 {
		o.Linef("What is excluded already, by %s, stays as it is.", entriesText(o.totals.Standing))
	}
	if o.dryRun {
		o.sum("Would exclude", "Would take back the exclusion of")
	}
	return nil
}

func (o *planOutput) written(entries []int64) {
	o.totals.Entries = entries
	o.sum("Excluded", "Took back the exclusion of")
	if len(entries) > 0 {
		o.Linef("The register says so in %s; `epochseal correct --list` shows all corrections.", entriesText(entries))
	}
}

func (o *planOutput) sum(excluded, restored string) {
	o.Object(o.totals)
	if o.totals.Excluded > 0 {
		o.Linef("%s values of %s.", excluded, text.Count(o.totals.Excluded, "record"))
	}
	if o.totals.Restored > 0 {
		o.Linef("%s %s.", restored, text.Count(o.totals.Restored, "record"))
	}
	if o.totals.Excluded+o.totals.Restored == 0 {
		o.Linef("%s", o.nothing)
	}
}

func changeText(e excluding.Effect) string {
	switch {
	case e.Undoes == nil:
		return "exclude " + fieldsText(e.Fields...)
	case e.Remaining != nil:
		return fmt.Sprintf("undo %s, but not %s", entriesText(e.Undoes), entriesText(e.Remaining))
	}
	return "undo " + entriesText(e.Undoes)
}

// fieldsText names the fields of a correction, which means all if it has none.
func fieldsText(fields ...string) string {
	if len(fields) == 0 || fields[0] == "" {
		return "all fields"
	}
	return shortened(listed(fields), 80)
}

// entriesText names the first few of some entries of the register.
func entriesText(entries []int64) string {
	const most = 8
	if len(entries) == 1 {
		return fmt.Sprint("entry ", entries[0])
	}
	numbers := strings.ReplaceAll(strings.Trim(fmt.Sprint(entries[:min(len(entries), most)]), "[]"), " ", ", ")
	if len(entries) > most {
		numbers += fmt.Sprintf(" and %d more", len(entries)-most)
	}
	return "entries " + numbers
}

// shortened makes a user's text safe to print, and cuts it after that many characters.
func shortened(s string, most int) string {
	if cut := fmt.Sprintf("%.*s", most, s); cut != s {
		return text.Safe(cut) + "..."
	}
	return text.Safe(s)
}
