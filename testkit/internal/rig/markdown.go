package rig

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/cpuid/v2"
)

// Machine describes the processor, system and Go version in use.
func Machine() string {
	has := map[bool]string{true: "with", false: "without"}
	cpu := &cpuid.CPU
	return fmt.Sprintf("%d cores of %s (family %d, model %d), %s AVX-512 and %s SHA extensions; %s/%s, %s",
		runtime.NumCPU(), cpu.BrandName, cpu.Family, cpu.Model, has[cpu.Has(cpuid.AVX512BW)],
		has[cpu.Has(cpuid.SHA) || cpu.Has(cpuid.SHA2)], runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// Table formats rows as Markdown. The first row is the heading.
func Table(rows [][]string) string {
	var table strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&table, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&table, "%s|\n", strings.Repeat("|---", len(row)))
		}
	}
	return table.String()
}

// Count formats a number with commas.
func Count(n int) string { return humanize.Comma(int64(n)) }

// Figure formats a number with three significant digits, and without an exponent.
func Figure(x float64) string {
	switch {
	case x >= 99.95:
		return Count(int(x + 0.5))
	case x >= 9.995 || x == 0:
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.2f", x)
}

// Duration formats d with three significant digits.
func Duration(d time.Duration) string { return Seconds(d.Seconds()) }

// Seconds formats s seconds with three significant digits, in a suitable unit.
func Seconds(s float64) string {
	for _, unit := range []string{"s", "ms", "µs"} {
		if s >= 1 {
			return Figure(s) + " " + unit
		}
		s *= 1000
	}
	return Figure(s) + " ns"
}

// MiB formats a size in whole mebibytes.
func MiB(bytes int64) string { return Count(int((bytes+1<<19)>>20)) + " MiB" }

// Paste replaces the text of the file page between the lines <!-- name --> and <!-- /name -->.
func Paste(page, name, markdown string) error {
	old, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	begin, end := "<!-- "+name+" -->\n", "<!-- /"+name+" -->\n"
	before, rest, _ := strings.Cut(string(old), begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return fmt.Errorf("%s has no lines %q and %q to paste between", page, begin, end)
	}
	return os.WriteFile(page, []byte(before+begin+markdown+end+after), 0o644)
}
