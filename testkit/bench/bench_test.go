package main

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit/internal/rig"
	"github.com/epochseal/epochseal/testkit/internal/workload"
)

func TestEveryGoRowRuns(t *testing.T) {
	testenv.Slow(t)
	names, want := "records,stations,history,lookup,bound,listing,index,keep-up,statement,ten-years", 26
	if runtime.GOOS == "linux" && runtime.NumCPU() > 1 {
		names, want = names+",cores", want+2
	}
	var out strings.Builder
	if err := run(t.Context(), []string{"-rows", names, "-size", "0.001", "-repeat", "1"}, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(out.String(), ": met") + strings.Count(out.String(), "missed by"); got != want {
		t.Errorf("%d verdicts, want %d:\n%s", got, want, &out)
	}
}

func TestPasteReplacesATableAndLeavesProfilesOut(t *testing.T) {
	testenv.Slow(t)
	page := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(page, []byte("before\n<!-- plain-go -->\nold\n<!-- /plain-go -->\nafter\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	// At this size starting the process weighs most, so targets are missed.
	var out strings.Builder
	if err := run(t.Context(), []string{"-rows", "plain-go", "-size", "0.001", "-repeat", "1", "-paste", page, "-profiles", t.TempDir()}, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	report, _, hasProfiles := strings.Cut(out.String(), "\nCPU profile of")
	if got, _ := os.ReadFile(page); !hasProfiles || string(got) != "before\n<!-- plain-go -->\n"+report+"<!-- /plain-go -->\nafter\n" {
		t.Errorf("after printing\n%s\nthe page is now:\n%s", &out, got)
	}
}

func TestEveryRowHasATableOnThePage(t *testing.T) {
	page, listed := string(testenv.Must(os.ReadFile("../../docs/performance.md"))), 0
	for _, table := range tables {
		listed += len(table.rows)
		if !strings.Contains(page, "<!-- /"+table.name+" -->\n") || slices.ContainsFunc(table.rows, func(name string) bool { return rows[name] == nil }) {
			t.Errorf("table %s has no place on the page, or a row that does not exist", table.name)
		}
	}
	if listed != len(rows) {
		t.Errorf("the tables have %d rows of %d", listed, len(rows))
	}
	if _, err := choose([]string{"seal"}, true); err == nil {
		t.Error("part of a table can be pasted")
	}
}

func TestOtherRootsFail(t *testing.T) {
	testenv.Slow(t)
	r, err := rig.New(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	b, spec := &bench{Rig: r, options: options{repeat: 1}, log: t.Output()}, workload.Spec{Stations: 2, Windows: 2, PerWindow: 3}
	_, dir, err := b.archive(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	for want, other := range map[string]workload.Spec{
		"the roots differ":                  {Stations: 2, Windows: 2, PerWindow: 4},
		"ours has 4 windows and the peer 6": {Stations: 3, Windows: 2, PerWindow: 3},
	} {
		file, err := b.generate(other)
		if err == nil {
			err = b.checkFile(t.Context(), file, []string{dir})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", other, err, want)
		}
	}
}

func TestBaselineRowRacesTwoBinaries(t *testing.T) {
	testenv.Slow(t)
	r, err := rig.New(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	b := &bench{Rig: r, options: options{size: 0.001, repeat: 1, baseline: r.Product[0]}, log: t.Output()}
	if results, err := b.runRow(t.Context(), "baseline"); err != nil || len(results) != 4 || results[1].against.usage.CPU == 0 {
		t.Errorf("got %v, %v", results, err)
	}
	b.baseline = filepath.Join(t.TempDir(), "absent")
	if _, err := b.runRow(t.Context(), "baseline"); err == nil {
		t.Error("the row ran without the baseline's binary")
	}
}

func TestVerdicts(t *testing.T) {
	for want, g := range map[string]goal{
		"none":                         {figure: 2},
		"≥ 8×: met":                    {figure: 8, target: 8, unit: "×"},
		"≥ 8×: **missed by 25%**":      {figure: 6, target: 8, unit: "×"},
		"≥ 1.7×: **missed by 1%**":     {figure: 1.699, target: 1.7, unit: "×"},
		"≤ 100 MiB: met":               {figure: 99, target: 100, atMost: true, unit: " MiB"},
		"≤ 100 MiB: **missed by 50%**": {figure: 150, target: 100, atMost: true, unit: " MiB"},
	} {
		if got := g.verdict(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
