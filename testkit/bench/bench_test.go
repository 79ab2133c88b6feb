package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit/internal/rig"
	"github.com/epochseal/epochseal/testkit/internal/workload"
)

func TestEveryGoRowRuns(t *testing.T) {
	testenv.Slow(t)
	names, want := "seal,verify,seal-12,records,stations,history,lookup,memory,listing,index,keep-up,statement,ten-years", 25
	if runtime.GOOS == "linux" && runtime.NumCPU() > 1 {
		names, want = names+",cores", want+2
	}
	page := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(page, []byte("before\n<!-- speed -->\nold\n<!-- /speed -->\nafter\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := run(t.Context(), []string{"-rows", names, "-size", "0.001", "-repeat", "1", "-paste", page + "#speed"}, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(out.String(), ": met") + strings.Count(out.String(), "missed by"); got != want {
		t.Errorf("%d verdicts, want %d:\n%s", got, want, &out)
	}
	if got, _ := os.ReadFile(page); string(got) != "before\n<!-- speed -->\n"+out.String()+"<!-- /speed -->\nafter\n" {
		t.Errorf("the page is now:\n%s", got)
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
	if results, err := b.runRow(t.Context(), "baseline"); err != nil || len(results) != 2 || results[1].against.usage.CPU == 0 {
		t.Errorf("got %v, %v", results, err)
	}
	b.baseline = filepath.Join(t.TempDir(), "absent")
	if _, err := b.runRow(t.Context(), "baseline"); err == nil {
		t.Error("the row ran without the baseline's binary")
	}
}

func TestVerdicts(t *testing.T) {
	for want, g := range map[string]goal{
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
