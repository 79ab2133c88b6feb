// Package expect holds the assertions that tests share. Each one ends the test if it fails.
package expect

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/test/testproc"
)

// NoError requires err to be nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal requires got to equal want. An empty slice or map equals a nil one.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	NoError(t, difference(what, got, want))
}

// Becomes waits until get returns want.
func Becomes[T any](t testing.TB, what string, want T, get func() T) {
	t.Helper()
	testproc.Eventually(t, what, func(context.Context) error { return difference(what, get(), want) })
}

// Fault requires an error of the given class whose message has each phrase.
func Fault(t testing.TB, err error, class fault.Class, phrases ...string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != class {
		t.Fatalf("got %v, of class %d; want class %d", err, fault.ClassOf(err), class)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("%q lacks %q", err, phrase)
		}
	}
}

func difference[T any](what string, got, want T) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
	return nil
}
