// Package portable checks the whole product for other processors and systems.
package portable

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/testkit/internal/rig"
	"github.com/epochseal/epochseal/testkit/internal/workload"
)

const (
	variable = "EPOCHSEAL_TEST_PORTABLE"
	product  = "github.com/epochseal/epochseal/cmd/epochseal"
)

type platform struct {
	name string
	env  []string
	// runs is true if linux/amd64 can run the platform's programs, directly or through emulator.
	runs     bool
	emulator []string
}

var platforms = []platform{
	{name: "purego", env: []string{"GOFLAGS=" + os.Getenv("GOFLAGS") + " -buildvcs=false -tags=purego"}, runs: true},
	{name: "linux-386", env: []string{"GOOS=linux", "GOARCH=386", "CGO_ENABLED=0"}, runs: true},
	{name: "linux-arm64", env: []string{"GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0"}, runs: true, emulator: []string{"qemu-aarch64"}},
	{name: "darwin-arm64", env: []string{"GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0"}},
}

func onEachPlatform(t *testing.T, test func(*testing.T, platform)) {
	if os.Getenv(variable) == "" {
		t.Skipf("set %s=1, or run make test-portable", variable)
	}
	for _, p := range platforms {
		t.Run(p.name, func(t *testing.T) { test(t, p) })
	}
}

// build builds the product for p, and returns the command that starts it.
func (p platform) build(t *testing.T) []string {
	program := filepath.Join(t.TempDir(), "program")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, product)
	build.Env = append(os.Environ(), p.env...)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return append(p.emulator, program)
}

// A type check finds the same errors as a build, such as a missing system call or a constant that
// overflows, in a fraction of the time.
func TestProductTypeChecks(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, p platform) {
		config := &packages.Config{Mode: packages.LoadAllSyntax &^ packages.NeedTypesInfo, Env: append(os.Environ(), p.env...)}
		loaded, err := packages.Load(config, product)
		expect.NoError(t, err)
		if len(loaded) != 1 || loaded[0].Types.Scope().Lookup("main") == nil {
			t.Errorf("loaded %v, want the product", loaded)
		}
		for pkg := range packages.Postorder(loaded) {
			for _, err := range pkg.Errors {
				t.Error(err)
			}
		}
	})
}

func TestWholeProductGivesTheSameRoots(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, p platform) {
		program := p.build(t)
		if !p.runs || runtime.GOOS+"/"+runtime.GOARCH != "linux/amd64" {
			t.Skip("it builds, but this system cannot run it")
		}
		r, err := rig.New(t.Context(), program...)
		expect.NoError(t, err)
		defer r.Close()
		file, dir := r.Path("generated.ndjson"), r.Path("sealed")
		// These windows are in 2052, when the seconds since 1970 no longer fit an int32.
		expect.NoError(t, workload.Spec{Stations: 2, Windows: 2, PerWindow: 2100, First: 125_000}.WriteFile(file))
		want, _, err := r.Plain(t.Context(), file)
		expect.NoError(t, err)
		for _, args := range [][]string{{"seal", file}, {"verify"}} {
			_, err := r.Run(t.Context(), r.Epochseal(dir, args...))
			expect.NoError(t, err)
		}
		roots, _, err := r.Sealed(t.Context(), dir)
		expect.NoError(t, err)
		expect.NoError(t, roots.Check(want))
	})
}
