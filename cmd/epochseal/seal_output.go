package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/app/seal"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

// sealOutput is the seal.Observer of the seal command.
type sealOutput struct {
	*output
	workspace   *workspace.Workspace
	dryRun      bool
	supersede   bool
	showVouched func()
}

func (o *sealOutput) Planned(plan seal.Plan) {
	for _, notice := range plan.Notices {
		o.Noticef("%s", notice)
	}
	o.printFiles(plan.Files)
	p, state := plan.Profile, "Pipeline"
	if plan.New {
		state = "New pipeline"
	}
	o.Linef("%s %s: windows of %s, grace %s\n  aggregates %s\n  missing %s", state, o.workspace.Catalog.Pipeline, p.Window(), p.Grace(), listed(p.Aggregate), listed(p.Missing))
	if len(p.Drop) > 0 {
		o.Linef("  drops %s", listed(p.Drop))
	}
	if p.Salted() {
		o.Linef("  salts each record")
	}
	o.Object(struct {
		Kind     string          `json:"kind"`
		Pipeline string          `json:"pipeline"`
		New      bool            `json:"new"`
		Profile  profile.Profile `json:"profile"`
	}{"profile", o.workspace.Catalog.Pipeline, plan.New, p})
}

// printFiles says how each file is read.
func (o *output) printFiles(files []*file.File) {
	var previous *file.File
	for _, f := range files {
		name := text.Safe(f.Name)
		if previous != nil && slices.Equal(f.Detected, previous.Detected) {
			o.Linef("%s: the same", name)
		} else {
			o.Linef("%s: %s", name, strings.Join(f.Detected, "\n  "))
		}
		for _, notice := range f.Notices {
			o.Noticef("%s: %s", name, notice)
		}
		previous = f
	}
}

func listed(names []string) string {
	var safe []string
	for _, name := range names {
		safe = append(safe, text.Safe(name))
	}
	return cmp.Or(strings.Join(safe, ", "), "nothing")
}

func (o *sealOutput) Working(label string) (progress func(done, total int64), end func()) {
	bar := o.Progress(label)
	return bar.Set, bar.Close
}

func (o *sealOutput) Finished(f seal.SealedFile) {
	name, file := text.Safe(f.Name), f.Import()
	object := struct {
		Kind          string             `json:"kind"`
		File          string             `json:"file"`
		SHA256        string             `json:"sha256"`
		Member        int                `json:"member"`
		Reading       jsontext.Value     `json:"reading"`
		AlreadySealed bool               `json:"alreadySealed"`
		Totals        control.Totals     `json:"totals"`
		Rejects       []seal.RejectGroup `json:"rejects"`
		Preview       []jsontext.Value   `json:"preview,omitempty"`
	}{"file", f.Name, file.SHA256, file.Member, file.Reading, f.AlreadySealed, f.Totals, f.Rejects, nil}

	if f.AlreadySealed {
		o.Linef("%s: sealed before, so nothing changes", name)
	} else {
		o.Linef("%s: %s read, %s rejected", name, text.Count(f.Totals.Read, "record"), humanize.Comma(f.Totals.Rejected))
	}
	for _, group := range f.Rejects {
		lines := strings.ReplaceAll(strings.Trim(fmt.Sprint(group.Lines), "[]"), " ", ", ")
		if group.Count > int64(len(group.Lines)) {
			lines += ", ..."
		}
		noun := strings.Fields(text.Count(group.Count, "line"))[1]
		o.Linef("  %s %s (%s %s): %s", humanize.Comma(group.Count), group.Reason, noun, lines, group.Reason.Explain())
	}
	if o.dryRun {
		for _, record := range f.Preview {
			o.Linef("  %s", record)
			object.Preview = append(object.Preview, record)
		}
	}
	o.Object(object)
	if f.Touched {
		o.Noticef("%s was written to meanwhile. It is sealed as it was at the start; seal it again for what is new.", name)
	}
}

func (o *sealOutput) Summed(totals control.Totals, conflicts seal.Conflicts) {
	if conflicts.Count > 0 {
		o.printConflicts(conflicts)
	}
	o.Object(totals)
	if o.dryRun {
		o.Linef("Dry run: nothing was written.")
		return
	}
	o.Linef("Sealed %s from %s: %s accepted, %s, %s rejected.", text.Count(totals.Windows, "window"), text.Count(totals.Read, "record"),
		humanize.Comma(totals.Accepted), text.Count(totals.Duplicates, "duplicate"), humanize.Comma(totals.Rejected))
	if totals.Rejected > 0 {
		o.Linef("The rejects are kept with their bytes; `epochseal cat --rejects` shows them.")
	}
}

func (o *sealOutput) printConflicts(conflicts seal.Conflicts) {
	o.Object(struct {
		Kind string `json:"kind"`
		seal.Conflicts
	}{"conflicts", conflicts})
	if conflicts.Disagreeing.Count > 0 {
		o.printDisagreements(conflicts.Disagreeing)
	}
	if conflicts.Uncompared > 0 {
		o.Linef("Records that share an instant were not compared in %s; `epochseal windows` shows whether they disagree.", text.Count(conflicts.Uncompared, "further window"))
	}
}

func (o *sealOutput) printDisagreements(conflicts seal.Pairs) {
	o.Linef("%s in %s: records that differ but have the same station and time.",
		text.Count(conflicts.Count, "conflict"), text.Count(conflicts.Windows, "window"))
	if o.supersede {
		o.Linef("Both records stay sealed. Statements and corrected values leave out what is excluded.")
	} else {
		o.Linef("Both records stay, and both values now count in the aggregates.")
	}
	others := conflicts.Count
	for _, group := range conflicts.Groups {
		others -= group.Count
		o.Linef("  %s in %.200s", text.Count(group.Count, "conflict"), listed(group.Fields))
		for _, c := range group.Examples {
			o.Linef("    station %s at %s: %s", text.Safe(c.Station), c.Time, differencesText(c))
		}
		if !group.Aggregated && len(group.Fields) == 1 {
			o.Linef("    A pipeline created with --drop %s takes such records for duplicates.", listed(group.Fields))
		}
	}
	if others > 0 {
		o.Linef("  %s more; `epochseal windows` counts them per window", humanize.Comma(others))
	}
	if !o.supersede {
		o.Noticef("To let only the newer values count, seal the newer file again with --supersede --reason TEXT.")
	}
}

func differencesText(c seal.Conflict) string {
	const most = 4
	phrase := "%s is both %.40s and %.40s"
	if c.Revised {
		phrase = "%s went from %.40s to %.40s"
	}
	var phrases []string
	for _, d := range c.Differences[:min(len(c.Differences), most)] {
		phrases = append(phrases, fmt.Sprintf(phrase, text.Safe(d.Field), cmp.Or(string(d.First), "absent"), cmp.Or(string(d.Second), "absent")))
	}
	if len(c.Differences) > most {
		phrases = append(phrases, "...")
	}
	return strings.Join(phrases, ", ")
}

func (o *sealOutput) Anchored() {
	o.Linef("Anchored.")
	o.showVouched()
}
