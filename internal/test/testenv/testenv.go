// Package testenv holds what all of this module's tests share: the switch for slow tests, the
// outside data, a fixed seed, and golden files.
package testenv

import (
	"flag"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// Thorough reports whether EPOCHSEAL_TEST_SLOW is set, as it is by make test-slow. A test can
// use it to choose a larger number of cases.
func Thorough() bool { return os.Getenv("EPOCHSEAL_TEST_SLOW") != "" }

// Slow skips the test unless Thorough is true, or golden files are to be written.
func Slow(t testing.TB) {
	t.Helper()
	if !Thorough() && os.Getenv("EPOCHSEAL_UPDATE_GOLDEN") == "" {
		t.Skip("slow: run make test-slow, or set EPOCHSEAL_TEST_SLOW=1")
	}
}

// ZK skips a test that runs a setup for zero-knowledge proofs, which is too slow under the race detector.
func ZK(t testing.TB) {
	t.Helper()
	if os.Getenv("EPOCHSEAL_TEST_ZK") == "" {
		t.Skip("it runs a setup: run make test-zk")
	}
}

// Analysis skips a test that needs DuckDB or Prometheus, or tries too many exports for the race detector.
func Analysis(t testing.TB) {
	t.Helper()
	if os.Getenv("EPOCHSEAL_TEST_ANALYSIS") == "" {
		t.Skip("run make test-analysis")
	}
}

// Must returns v, and panics if err is not nil. It is for calls that only prepare a test.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Data returns the path of name among the outside test data, and skips the test without it.
func Data(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv("EPOCHSEAL_TESTDATA")
	if root == "" {
		t.Skip("set EPOCHSEAL_TESTDATA to the folder that holds data/ and vectors/")
	}
	path := filepath.Join(root, name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("EPOCHSEAL_TESTDATA: %v", err)
	}
	return path
}

var seed = sync.OnceValue(func() error {
	if f := flag.Lookup("rapid.seed"); f.Value.String() == "0" {
		return f.Value.Set("20240101")
	}
	return nil
})

// Check runs a property with a fixed seed, unless -rapid.seed gives another.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if err := seed(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}

// CheckSlow is Check for a property whose cases take long. Unless Thorough is true, it tries only so many of them.
func CheckSlow(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	failed := false
	Check(t, func(t *rapid.T) {
		if cases > 0 || failed || Thorough() {
			defer func() { failed = failed || t.Failed() }()
			property(t)
			cases--
		}
	})
}

// Golden compares got with the file at path. EPOCHSEAL_UPDATE_GOLDEN=1 writes the file
// instead. Never do that to the file of a released format.
func Golden(t testing.TB, path string, got []byte) {
	t.Helper()
	if os.Getenv("EPOCHSEAL_UPDATE_GOLDEN") != "" {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s differs (-golden +got):\n%s", path, diff)
	}
}
