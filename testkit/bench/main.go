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
	"memory":   (*bench).memory,
	"listing":  (*bench).listing,

	"index":     (*bench).indexHistory,
	"keep-up":   (*bench).keepUp,
	"statement": (*bench).makeStatement,
	"ten-years": (*bench).tenYears,
	"zk":        (*bench).zeroKnowledge,

	"baseline":       (*bench).sealAgainstBaseline,
	"baseline-kafka": (*bench).runAgainstBaseline,
}

const speedRows = "seal,verify,seal-12,kafka,decode,cores,records,stations,history,lookup,listing,index,keep-up,statement,ten-years,zk"

type options struct {
	rows      []string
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
	names := flags.String("rows", speedRows, "`rows` to run; memory, baseline and baseline-kafka are more")
	flags.Float64Var(&o.size, "size", 1, "`fraction` of the full number of records")
	flags.IntVar(&o.repeat, "repeat", 3, "`runs` of each program, of which the median counts; squared where epochseal races itself")
	flags.Int64Var(&o.memoryMiB, "memory", 1024, "--memory for the memory row, in `MiB`")
	product := flags.String("epochseal", "", "`command` that starts the product (default: build it)")
	flags.StringVar(&o.baseline, "baseline", "", "`binary` of an earlier version, for the rows baseline and baseline-kafka")
	flags.StringVar(&o.profiles, "profiles", "", "`folder` for a CPU profile of each result, taken in a further run")
	flags.StringVar(&o.page, "paste", "", "also paste the report into `page#section`, as in docs/performance.md#speed")
	flags.BoolVar(&o.strict, "strict", false, "fail if a target is missed")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.rows, o.product = strings.Split(*names, ","), strings.Fields(*product)
	if i := slices.IndexFunc(o.rows, func(name string) bool { return rows[name] == nil }); i >= 0 {
		return o, fmt.Errorf("-rows: there is no row %q; choose among %s,memory,baseline,baseline-kafka", o.rows[i], speedRows)
	}
	if o.baseline == "" && strings.Contains(*names, "baseline") {
		return o, errors.New("-rows: a baseline row needs the earlier version's binary; name it with -baseline")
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
	var results []result
	for _, name := range o.rows {
		more, err := b.runRow(ctx, name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		results = append(results, more...)
	}
	markdown := b.report(results)
	fmt.Fprint(stdout, markdown)
	if o.strict && slices.ContainsFunc(results, result.missed) {
		return errors.New("a target is missed")
	}
	if page, section, _ := strings.Cut(o.page, "#"); page != "" {
		return rig.Paste(page, section, markdown)
	}
	return nil
}
