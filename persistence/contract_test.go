package persistence_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/persistence"
)

func TestFolderKeepsTheContract(t *testing.T) {
	archiveContract(t, 1<<20, func(t *testing.T) string { return t.TempDir() })
}

// archiveContract tests what every Archive must do. Each call of fresh returns a new, empty
// location.
func archiveContract(t *testing.T, large int64, fresh func(*testing.T) string) {
	for name, check := range map[string]func(*testing.T, persistence.Archive){
		"a name is created once": createsOnce,
		"ranges":                 readsRanges,
		"missing objects":        reportsMissing,
		"listings":               lists,
		"whole or not at all":    refusesBrokenContent,
		"names stay inside":      refusesEscapes,
		"cancellation":           stopsWhenCanceled,
		"replacing and deleting": replacesAndDeletes,
		"compression":            compresses,
		"a large object":         func(t *testing.T, a persistence.Archive) { storesLarge(t, a, large) },
	} {
		t.Run(name, func(t *testing.T) { check(t, openArchive(t, fresh(t))) })
	}
	t.Run("one of several processes wins each name", func(t *testing.T) { raceProcesses(t, fresh(t)) })
}

func openArchive(t *testing.T, location string) persistence.Archive {
	t.Helper()
	archive, err := persistence.OpenArchive(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

func createText(t *testing.T, a persistence.Archive, name, content string) error {
	return a.Create(t.Context(), name, strings.NewReader(content), int64(len(content)))
}

func mustCreate(t *testing.T, a persistence.Archive, name, content string) {
	t.Helper()
	if err := createText(t, a, name, content); err != nil {
		t.Fatal(err)
	}
}

func readText(t *testing.T, a persistence.Archive, name string, offset, length int64) string {
	t.Helper()
	r, err := a.Open(t.Context(), name, offset, length)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func createsOnce(t *testing.T, a persistence.Archive) {
	for name, content := range map[string]string{"p/=odd name+ü/x": "first", "empty": ""} {
		mustCreate(t, a, name, content)
		for _, again := range []string{content, "second"} {
			if err := createText(t, a, name, again); !errors.Is(err, fs.ErrExist) {
				t.Errorf("creating %s again: %v", name, err)
			}
		}
		size, err := a.Size(t.Context(), name)
		if got := readText(t, a, name, 0, -1) + readText(t, a, name, 0, 100); got != content+content || size != int64(len(content)) || err != nil {
			t.Errorf("%s reads %q, size %d, %v", name, got, size, err)
		}
	}
}

func readsRanges(t *testing.T, a persistence.Archive) {
	const content = "abc"
	mustCreate(t, a, "x", content)
	for offset := range int64(5) {
		for _, length := range []int64{-1, 0, 1, 2, 3, 4, math.MaxInt64} {
			want := content[min(offset, 3):]
			if length >= 0 {
				want = want[:min(length, int64(len(want)))]
			}
			if got := readText(t, a, "x", offset, length); got != want {
				t.Errorf("%d bytes from %d: %q, want %q", length, offset, got, want)
			}
		}
	}
}

func reportsMissing(t *testing.T, a persistence.Archive) {
	for _, length := range []int64{-1, 0, 5} {
		if _, err := a.Open(t.Context(), "no/such", 0, length); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Open: %v", err)
		}
	}
	if _, err := a.Size(t.Context(), "no/such"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Size: %v", err)
	}
}

func lists(t *testing.T, a persistence.Archive) {
	for _, name := range []string{"p/b", "p/a/1", "p/a/2", "p/a-z/1", "p/c/d/e", "pq/x", "p/.hidden"} {
		mustCreate(t, a, name, "x")
	}
	for _, c := range []struct{ folder, after, want string }{
		{"", "", "p pq"}, {"p", "", "a a-z b c"}, {"p", "a", "a-z b c"}, {"p", "b", "c"}, {"p", "c", ""},
		{"p/a", "1", "2"}, {"none", "", ""}, {"p/b", "", ""},
	} {
		if got, err := a.List(t.Context(), c.folder, c.after); err != nil || !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("List(%q, %q) = %q, %v; want %s", c.folder, c.after, got, err, c.want)
		}
	}
}

func refusesBrokenContent(t *testing.T, a persistence.Archive) {
	for name, content := range map[string]io.Reader{
		"short":   strings.NewReader("123"),
		"long":    strings.NewReader("12345"),
		"failing": io.MultiReader(strings.NewReader("12"), iotest.ErrReader(io.ErrClosedPipe)),
	} {
		if err := a.Create(t.Context(), name, content, 4); err == nil || errors.Is(err, fs.ErrExist) {
			t.Errorf("%s content: %v", name, err)
		}
	}
	if names, err := a.List(t.Context(), "", ""); len(names) > 0 || err != nil {
		t.Errorf("left behind: %q, %v", names, err)
	}
}

func refusesEscapes(t *testing.T, a persistence.Archive) {
	for _, name := range []string{"", "../x", "a/../../x", "/x", "a//b"} {
		if err := createText(t, a, name, "x"); err == nil || errors.Is(err, fs.ErrExist) {
			t.Errorf("Create(%q): %v", name, err)
		}
	}
}

func stopsWhenCanceled(t *testing.T, a persistence.Archive) {
	mustCreate(t, a, "x", "x")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, listErr := a.List(ctx, "", "")
	_, openErr := a.Open(ctx, "x", 0, -1)
	_, sizeErr := a.Size(ctx, "x")
	for i, err := range []error{listErr, openErr, sizeErr, a.Create(ctx, "y", strings.NewReader(""), 0)} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func storesLarge(t *testing.T, a persistence.Archive, size int64) {
	noise := func(seed byte) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{seed}), size) }
	want, got := sha256.New(), sha256.New()
	if err := a.Create(t.Context(), "large", io.TeeReader(noise(1), want), size); err != nil {
		t.Fatal(err)
	}
	if err := a.Create(t.Context(), "large", noise(2), size); !errors.Is(err, fs.ErrExist) {
		t.Errorf("second create: %v", err)
	}
	for _, offset := range []int64{0, size/2 + 1} {
		r, err := a.Open(t.Context(), "large", offset, size/2+1)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := io.Copy(got, r); errors.Join(err, r.Close()) != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(got.Sum(nil), want.Sum(nil)) {
		t.Error("the object reads back differently")
	}
}

const (
	racerVariable = "EPOCHSEAL_TEST_RACER"
	racedNames    = 40
)

func racerContent(racer string) string { return strings.Repeat(racer, 20_000) }

// TestRacer runs in the child processes of raceProcesses. It starts when its standard input closes,
// and prints the names that it created.
func TestRacer(t *testing.T) {
	racer, location, found := strings.Cut(os.Getenv(racerVariable), " ")
	if !found {
		t.Skip("runs only as a child process")
	}
	a := openArchive(t, location)
	fmt.Println("ready")
	_, _ = io.ReadAll(os.Stdin)
	for n := range racedNames {
		if err := createText(t, a, fmt.Sprint("log/", n), racerContent(racer)); err == nil {
			fmt.Printf("won log/%d\n", n)
		} else if !errors.Is(err, fs.ErrExist) {
			t.Fatal(err)
		}
	}
}

func raceProcesses(t *testing.T, location string) {
	var group errgroup.Group
	var starts []io.Closer
	outputs := make([][]byte, 3)
	for i := range outputs {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestRacer$")
		child.Env = append(os.Environ(), fmt.Sprintf("%s=%d %s", racerVariable, i, location))
		start, inErr := child.StdinPipe()
		output, outErr := child.StdoutPipe()
		if err := errors.Join(inErr, outErr, child.Start()); err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadFull(output, make([]byte, len("ready"))); err != nil {
			t.Fatal(err)
		}
		starts = append(starts, start)
		group.Go(func() (err error) {
			outputs[i], err = io.ReadAll(output)
			return errors.Join(err, child.Wait())
		})
	}
	for _, start := range starts {
		start.Close()
	}
	if err := group.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, outputs)
	}
	a, wins := openArchive(t, location), 0
	for i, output := range outputs {
		for line := range strings.SplitSeq(string(output), "\n") {
			if name, won := strings.CutPrefix(line, "won "); won {
				wins++
				if readText(t, a, name, 0, -1) != racerContent(fmt.Sprint(i)) {
					t.Errorf("racer %d was told that it won %s, which holds other bytes", i, name)
				}
			}
		}
	}
	if wins != racedNames {
		t.Errorf("%d wins for %d names", wins, racedNames)
	}
}
