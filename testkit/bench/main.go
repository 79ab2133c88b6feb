// Command bench runs epochseal and its peers in turn on generated records, fails unless they
// give the same roots, and prints what each cost as Markdown. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/testkit/internal/rig"
)

// A row is one benchmark that -rows can name. It may give several results.
type row func(*bench, context.Context) ([]result, error)

var rows = map[string]row{
	"seal":     func(b *bench, ctx context.Context) ([]result, error) { return b.seal(ctx, b.largeWindows(), 8) },
	"verify":   (*bench).verifyLarge,
	"seal-12":  func(b *bench, ctx context.Context) ([]result, error) { return b.seal(ctx, b.smallWindows(), 3) },
	"kafka":    (*bench).kafka,
	"decode":   (*bench).decode,
	"cores":    (*bench).cores,
	"records":  (*bench).moreRecords,
	"stations": (*bench).moreStations,
	"history":  (*bench).moreHistory,
	"lookup":   (*bench).lookup,
	"heads":    (*bench).manyHeads,

	"memory":     (*bench).sealMemory,
	"listing":    (*bench).listing,
	"compressed": (*bench).compressed,
	"memory-run": (*bench).runMemory,

	"index":     (*bench).indexHistory,
	"keep-up":   (*bench).keepUp,
	"statement": (*bench).makeStatement,
	"ten-years": (*bench).tenYears,
	"zk":        (*bench).zeroKnowledge,

	"baseline":       (*bench).sealAgainstBaseline,
	"baseline-kafka": (*bench).runAgainstBaseline,
}

// A table is a part of the report, and a section of docs/performance.md. Its name stands for its rows in -rows.
type table struct {
	name string
	rows []string
}

var tables = []table{
	{"release", []string{"baseline", "baseline-kafka"}},
	{"plain-go", []string{"seal", "verify", "seal-12"}},
	{"streams", []string{"kafka", "decode"}},
	{"scaling", []string{"cores", "records", "stations", "history", "lookup"}},
	{"statements", []string{"index", "keep-up", "statement", "ten-years", "zk"}},
	{"compression", []string{"compressed"}},
	{"bound", []string{"memory", "memory-run"}},
	{"listing", []string{"listing"}},
	{"heads", []string{"heads"}},
}

const defaultRows = "release,plain-go,streams,scaling,compression,statements,listing,heads"

// choose returns the tables that names select, each with only the rows that they select.
func choose(names []string, whole bool) (chosen []table, _ error) {
	var known []string
	for _, t := range tables {
		known = append(append(known, t.name), t.rows...)
		selected := slices.DeleteFunc(slices.Clone(t.rows), func(row string) bool { return !slices.Contains(names, row) && !slices.Contains(names, t.name) })
		if len(selected) == 0 {
			continue
		}
		if whole && len(selected) < len(t.rows) {
			return nil, fmt.Errorf("-paste replaces whole tables; put %s in -rows", t.name)
		}
		chosen = append(chosen, table{t.name, selected})
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(known, name) }); i >= 0 {
		return nil, fmt.Errorf("-rows: there is no row %q; choose among %s", names[i], strings.Join(slices.Compact(known), ","))
	}
	return chosen, nil
}

type options struct {
	tables    []table
	size      float64
	repeat    int
	memoryMiB int64
	product   []string
	baseline  string
	profiles  string
	page      string
	strict    bool
}

func main() { rig.Main("bench", run) }

func parse(args []string, stderr io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	names := flags.String("rows", defaultRows, "`rows` or whole tables to run; bound is one more table")
	flags.Float64Var(&o.size, "size", 1, "`fraction` of the full number of records")
	flags.IntVar(&o.repeat, "repeat", 3, "`runs` of each program, of which the median counts; squared where epochseal races itself")
	flags.Int64Var(&o.memoryMiB, "memory", 1024, "--memory for the memory rows, in `MiB`")
	product := flags.String("epochseal", "", "`command` that starts the product (default: build it)")
	flags.StringVar(&o.baseline, "baseline", "", "`binary` that the baseline rows compare with (default: build the last release)")
	flags.StringVar(&o.profiles, "profiles", "", "`folder` for a CPU profile of each result, taken in a further run")
	flags.StringVar(&o.page, "paste", "", "also paste each table into its place on this `page`, as in docs/performance.md")
	flags.BoolVar(&o.strict, "strict", false, "fail if a target is missed")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.product = strings.Fields(*product)
	if o.tables, err = choose(strings.Split(*names, ","), o.page != ""); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || !(o.size > 0 && o.size <= 100) || o.repeat < 1 || o.memoryMiB < 1 {
		return o, errors.New("give only flags, -size above 0 and up to 100, and -repeat and -memory of at least 1")
	}
	return o, nil
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stderr)
	if err != nil {
		return err
	}
	r, err := rig.New(ctx, o.product...)
	if err != nil {
		return err
	}
	defer r.Close()
	b := &bench{Rig: r, options: o, log: stderr}
	missed := false
	for _, t := range o.tables {
		results, err := b.runTable(ctx, t)
		if err != nil {
			return err
		}
		missed = missed || slices.ContainsFunc(results, result.missed)
		markdown := b.report(results)
		fmt.Fprintln(stdout, markdown+profilesOfMissed(results))
		if o.page != "" {
			if err := rig.Paste(o.page, t.name, markdown); err != nil {
				return err
			}
		}
	}
	if o.strict && missed {
		return errors.New("a target is missed")
	}
	return nil
}
