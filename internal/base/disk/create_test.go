package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
)

// site is a path whose folder does not exist yet, and a staging folder that does not either.
type site struct{ path, staging string }

func newSite(t *testing.T) site {
	root := t.TempDir()
	return site{filepath.Join(root, "a", "b", "object"), filepath.Join(root, "staging")}
}

func (s site) create(content string) error {
	return Create(s.path, s.staging, strings.NewReader(content), int64(len(content)), 0o644)
}

func (s site) expectContent(t *testing.T, want string) {
	t.Helper()
	if got, err := os.ReadFile(s.path); err != nil || string(got) != want {
		t.Errorf("the file holds %.20q (%d bytes, %v), want %.20q (%d bytes)", got, len(got), err, want, len(want))
	}
	expectEmpty(t, s.staging)
}

func expectEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("%s holds %v (%v), want nothing", dir, left, err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func permissions(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	check(t, err)
	return info.Mode().Perm()
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestCreateShowsTheFileOnlyWhenItIsWhole(t *testing.T) {
	for _, size := range []int{0, 1, 64 << 10, 200<<10 + 1} {
		s, want := newSite(t), strings.Repeat("0123456", size)[:size]
		content := strings.NewReader(want)
		watched := readerFunc(func(p []byte) (int, error) {
			expectEmpty(t, filepath.Dir(s.path))
			return content.Read(p[:min(len(p), 10_000)])
		})
		check(t, Create(s.path, s.staging, watched, int64(size), 0o644))
		s.expectContent(t, want)
	}
}

func TestCreateLeavesAnExistingFileAlone(t *testing.T) {
	s := newSite(t)
	check(t, s.create("first"))
	for _, content := range []string{"second", "first"} {
		if err := s.create(content); !errors.Is(err, fs.ErrExist) {
			t.Errorf("%s: got %v, want fs.ErrExist", content, err)
		}
		s.expectContent(t, "first")
	}
}

func TestRacingCreatesHaveOneWinner(t *testing.T) {
	const racers, size = 8, 1000
	s := newSite(t)
	content := func(racer int) string { return strings.Repeat(fmt.Sprint(racer), size) }
	var errs [racers]error
	var writing, done sync.WaitGroup
	writing.Add(racers)
	for racer := range racers {
		done.Go(func() {
			// No racer finishes its content before all have begun to write.
			arrive := sync.OnceFunc(writing.Done)
			defer arrive()
			barrier := readerFunc(func([]byte) (int, error) {
				arrive()
				writing.Wait()
				return 0, io.EOF
			})
			errs[racer] = Create(s.path, s.staging, io.MultiReader(strings.NewReader(content(racer)), barrier), size, 0o644)
		})
	}
	done.Wait()
	winners := 0
	for racer, err := range errs {
		if err == nil {
			winners++
			s.expectContent(t, content(racer))
		} else if !errors.Is(err, fs.ErrExist) {
			t.Errorf("racer %d: got %v, want fs.ErrExist", racer, err)
		}
	}
	if winners != 1 {
		t.Errorf("%d racers won", winners)
	}
}

func TestBadContentLeavesNothingBehind(t *testing.T) {
	failingAfter := func(text string) io.Reader {
		return io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrClosedPipe))
	}
	for name, c := range map[string]struct {
		content io.Reader
		want    string
	}{
		"short":              {strings.NewReader("123"), "got 3 bytes of 4"},
		"long":               {strings.NewReader("12345"), "got 5 bytes of 4"},
		"failing midway":     {failingAfter("12"), io.ErrClosedPipe.Error()},
		"failing at its end": {failingAfter("1234"), io.ErrClosedPipe.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			if err := Create(s.path, s.staging, c.content, 4, 0o644); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			expectEmpty(t, filepath.Dir(s.path))
			expectEmpty(t, s.staging)
		})
	}
}

// A caller takes fs.ErrExist to mean that the object is stored.
func TestAFileInAFoldersPlaceIsNotReportedAsTheObject(t *testing.T) {
	for name, folder := range map[string]func(site) string{
		"parent":      func(s site) string { return filepath.Dir(s.path) },
		"grandparent": func(s site) string { return filepath.Dir(filepath.Dir(s.path)) },
		"staging":     func(s site) string { return s.staging },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			check(t, os.MkdirAll(filepath.Dir(folder(s)), 0o755))
			check(t, os.WriteFile(folder(s), nil, 0o644))
			if err := s.create("content"); err == nil || errors.Is(err, fs.ErrExist) {
				t.Errorf("Create: got %v, want an error other than fs.ErrExist", err)
			}
			if MkdirAll(folder(s), 0o755) == nil {
				t.Error("MkdirAll took the file for a folder")
			}
		})
	}
}

func TestCreateSetsThePermissionsWhateverTheUmask(t *testing.T) {
	for _, want := range []fs.FileMode{0o400, 0o600, 0o666} {
		s := newSite(t)
		check(t, Create(s.path, s.staging, strings.NewReader("x"), 1, want))
		if got := permissions(t, s.path); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestMkdirAllGivesItsPermissionsOnlyToANewLastFolder(t *testing.T) {
	root := t.TempDir()
	usual, private := filepath.Join(root, "usual"), filepath.Join(root, "parent", "private")
	check(t, os.Mkdir(usual, 0o755))
	want := permissions(t, usual) // 0o755 under the umask
	check(t, errors.Join(MkdirAll(private, 0o700), MkdirAll(usual, 0o700)))
	for dir, want := range map[string]fs.FileMode{private: 0o700, filepath.Dir(private): want, usual: want} {
		if got := permissions(t, dir); got != want {
			t.Errorf("%s: got %v, want %v", dir, got, want)
		}
	}
}

func TestSyncDirReportsAMissingFolder(t *testing.T) {
	dir := t.TempDir()
	check(t, SyncDir(dir))
	if err := SyncDir(filepath.Join(dir, "absent")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
}

// A folder that can be written but not read accepts new names, but cannot be opened for a sync.
func TestAFolderThatCannotBeSyncedFailsTheWrite(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root ignores permissions")
	}
	s := newSite(t)
	dir := filepath.Dir(s.path)
	check(t, MkdirAll(dir, 0o300))
	t.Cleanup(func() { check(t, os.Chmod(dir, 0o700)) })
	for step, err := range map[string]error{
		"Create":                  s.create("content"),
		"Create of the same name": s.create("content"),
		"MkdirAll":                MkdirAll(filepath.Join(dir, "inner"), 0o755),
	} {
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s: got %v, want fs.ErrPermission", step, err)
		}
	}
}
