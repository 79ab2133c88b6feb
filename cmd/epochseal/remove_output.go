package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/lifecycle"
)

// showPlan says what a removal would take. It is a notice, so that whoever confirms sees it with --json too.
func (a *app) showPlan(pipeline string, plan *lifecycle.Plan) {
	if plan.Empty() {
		a.out.Noticef("Nothing matches that is not removed already.")
		return
	}
	a.out.Noticef("To remove from pipeline %s, with %s of payloads:", pipeline, humanize.Bytes(uint64(plan.PayloadBytes)))
	if plan.Revisions > 0 {
		what := "the records"
		if plan.Erases() {
			what = "station " + text.Safe(plan.Erase.Station) + ": the records and checkpoints"
		}
		a.out.Noticef("  %s of %s, from %s to %s", what, text.Count(plan.Windows, "window"), plan.From.Format(time.RFC3339Nano), plan.To.Format(time.RFC3339Nano))
	}
	if plan.Rejects > 0 && plan.Erases() {
		a.out.Noticef("  %s: those of the station, and any others that were sealed with them; see `epochseal cat --rejects` for %s",
			text.Count(plan.Rejects, "reject"), strings.Join(plan.RejectPlaces, ", "))
	} else if plan.Rejects > 0 {
		a.out.Noticef("  %s", text.Count(plan.Rejects, "reject"))
	}
	if plan.Imports > 0 {
		a.out.Noticef("  %s that gave a file the station's name", text.Count(plan.Imports, "import"))
	}
}

// removalLine is what expire and erase print with --json.
type removalLine struct {
	Kind   string `json:"kind"`
	DryRun bool   `json:"dryRun"`
	lifecycle.Counts
	node.Removed
	OutOfReach []string `json:"outOfReach"`
}

func (a *app) showDryRun(ctx context.Context, w *workspace.Workspace, plan *lifecycle.Plan) error {
	unfinished, err := lifecycle.Unfinished(ctx, w.Catalog)
	if unfinished > 0 {
		a.out.Linef("An earlier removal is unfinished, and this would finish it: what it takes is still in %s.", text.Count(unfinished, "object"))
	}
	if err == nil {
		a.showRemoval(w, plan, node.Removed{Objects: unfinished}, true, true)
	}
	return err
}

// showRemoval says what was done, and where copies may remain.
func (a *app) showRemoval(w *workspace.Workspace, plan *lifecycle.Plan, done node.Removed, dryRun, hasState bool) {
	line := removalLine{"expiry", dryRun, plan.Counts, done, outOfReach(w, plan, hasState)}
	if plan.Erases() {
		line.Kind = "erasure"
	}
	switch {
	case dryRun:
		a.out.Linef("This was a dry run. Nothing was written.")
	case len(done.Entries) > 0:
		a.out.Linef("Removed. The register says so in entry %s, and %s changed.", strings.Trim(fmt.Sprint(done.Entries), "[]"), text.Count(done.Objects, "object"))
	case done.Objects > 0:
		a.out.Linef("Finished an earlier removal, which changed %s.", text.Count(done.Objects, "object"))
	}
	if plan.Erases() {
		a.out.Linef("Copies that erase cannot reach:")
		for _, copies := range line.OutOfReach {
			a.out.Linef("  %s", copies)
		}
	}
	a.out.Object(line)
}

func outOfReach(w *workspace.Workspace, plan *lifecycle.Plan, hasState bool) []string {
	copies := []string{"the source: Kafka's topics, and the files that were sealed", "backups, and the receipts, bundles, statements and exports that were handed out"}
	if strings.Contains(w.Options.ArchiveLocation(), "://") {
		copies = append(copies, "old versions of objects, if the bucket keeps them")
	}
	if !plan.Erases() {
		return copies
	}
	state := "the state of other nodes, each of which clears its own when it next starts"
	if !hasState {
		state = "the state of the node that runs in " + text.Safe(w.Options.Path()) + ", and of any other: each clears its own when it next starts"
	}
	return append(append(copies,
		"checkpoint items on the ledger, a local one too, with the station's name and aggregates, unless only heads were anchored",
		"events and verdicts on NATS", "any words about the station in the reason of a correction", state,
		"records of the station that are not sealed yet"), plan.Mentions...)
}
