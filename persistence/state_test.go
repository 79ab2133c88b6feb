package persistence_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/persistence"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openState(t *testing.T, dir string) persistence.State {
	t.Helper()
	state, err := persistence.OpenState(dir, slog.New(slog.DiscardHandler))
	check(t, err)
	return state
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func save(state persistence.State, scope string, data []byte, result error) error {
	return state.SaveSnapshot(scope, func(w io.Writer) error {
		_, err := w.Write(data)
		return errors.Join(err, result)
	})
}

func load(state persistence.State, scope string) (data []byte, err error) {
	err = state.LoadSnapshot(scope, func(r io.Reader) error {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

func manyPairs(count int) (pairs []persistence.Pair, keys [][]byte) {
	for i := range count {
		keys = append(keys, fmt.Append(nil, "key", i))
		pairs = append(pairs, persistence.Pair{Key: keys[i], Value: noise(byte(i), 1000)})
	}
	return pairs, keys
}

// The simulation uses the in-memory State, so it must keep the same contract as the Badger one.
func TestStateContract(t *testing.T) {
	for name, state := range map[string]persistence.State{"badger": openState(t, t.TempDir()), "memory": new(memstore.State)} {
		t.Run(name, func(t *testing.T) {
			defer func() { check(t, state.Close()) }()
			pairs, keys := manyPairs(3000) // more than one transaction holds
			check(t, state.Put("log/1", pairs...))
			check(t, state.Put("log/10", pairs[0]))
			values, err := state.Get("log/1", keys[0], []byte("absent"), keys[2999])
			if err != nil || !bytes.Equal(values[0], pairs[0].Value) || values[1] != nil || !bytes.Equal(values[2], pairs[2999].Value) {
				t.Fatalf("Get gives other values, or %v", err)
			}

			for _, data := range [][]byte{noise(1, 3<<20), noise(2, 10), {}, noise(3, 1<<20)} {
				check(t, save(state, "log/1", data, nil))
				if save(state, "log/1", noise(4, 2<<20), io.ErrClosedPipe) == nil {
					t.Fatal("a failed snapshot is not reported")
				}
				if got, err := load(state, "log/1"); err != nil || !bytes.Equal(got, data) {
					t.Fatalf("loaded %d bytes and %v, want the %d last saved whole", len(got), err, len(data))
				}
			}

			check(t, state.Forget("log/1"))
			forgotten, _ := state.Get("log/1", keys[0])
			kept, _ := state.Get("log/10", keys[0])
			if _, err := load(state, "log/1"); !errors.Is(err, fs.ErrNotExist) || forgotten[0] != nil || kept[0] == nil {
				t.Errorf("Forget left its scope or touched another: %v", err)
			}
		})
	}
}

func TestDamagedStateOpensWholeOrEmpty(t *testing.T) {
	sound := t.TempDir()
	pairs, keys := manyPairs(300)
	for _, half := range [][]persistence.Pair{pairs[:150], pairs[150:]} {
		state := openState(t, sound)
		check(t, errors.Join(state.Put("log", half...), state.Close()))
	}
	files, err := os.ReadDir(sound)
	check(t, err)
	for _, file := range files {
		for name, damage := range map[string]func([]byte) []byte{
			"removed":     func([]byte) []byte { return nil },
			"halved":      func(b []byte) []byte { return b[:len(b)/2] },
			"overwritten": func(b []byte) []byte { return noise(9, len(b)) },
			"flipped":     func(b []byte) []byte { b[len(b)/3] ^= 0x10; return b },
		} {
			t.Run(file.Name()+" "+name, func(t *testing.T) {
				dir := filepath.Join(t.TempDir(), "state")
				check(t, os.CopyFS(dir, os.DirFS(sound)))
				path := filepath.Join(dir, file.Name())
				data, err := os.ReadFile(path)
				check(t, errors.Join(err, os.Remove(path)))
				if data = damage(data); data != nil {
					check(t, os.WriteFile(path, data, 0o644))
				}
				state := openState(t, dir)
				defer state.Close()
				values, err := state.Get("log", keys...)
				check(t, err)
				for i, value := range values {
					if value != nil && (!bytes.Equal(value, pairs[i].Value) || i > 0 && values[i-1] == nil) {
						t.Fatalf("pair %d is wrong, or present without the one before", i)
					}
				}
				check(t, state.Put("log", pairs[0]))
			})
		}
	}
}

func TestOldSnapshotsAreReclaimed(t *testing.T) {
	if os.Getenv("EPOCHSEAL_TEST_SIMULATION") == "" {
		t.Skip("writes 600 MiB; run `make test-simulation`")
	}
	dir := t.TempDir()
	state := openState(t, dir)
	data := noise(1, 4<<20)
	for range 150 {
		check(t, save(state, "log", data, nil))
	}
	check(t, state.Close())
	var total int64
	files, err := os.ReadDir(dir)
	check(t, err)
	for _, file := range files {
		info, err := file.Info()
		check(t, err)
		total += info.Size()
	}
	t.Logf("%d MiB remain", total>>20)
	if total > 200<<20 {
		t.Error("old snapshots pile up")
	}
}

func TestAFolderThatCannotBeWrittenIsNotTakenForDamaged(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("permissions do not bind root")
	}
	dir := t.TempDir()
	check(t, os.Chmod(dir, 0o500))
	var log bytes.Buffer
	if _, err := persistence.OpenState(dir, slog.New(slog.NewTextHandler(&log, nil))); !errors.Is(err, fs.ErrPermission) || log.Len() > 0 {
		t.Errorf("%v, after logging %q", err, &log)
	}
}

func TestAStateThatCannotBeOpenedNowIsKept(t *testing.T) {
	dir, quiet := t.TempDir(), slog.New(slog.DiscardHandler)
	state := openState(t, dir)
	check(t, state.Put("scope", persistence.Pair{Key: []byte("key"), Value: []byte("value")}))
	if _, err := persistence.OpenState(dir, quiet); err == nil {
		t.Fatal("it opened twice")
	}
	check(t, state.Close())

	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	probe := testenv.Must(os.Open(dir))
	oneMoreFile := uint64(probe.Fd()) + 1
	check(t, probe.Close())
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: oneMoreFile, Max: limit.Max}))
	_, err := persistence.OpenState(dir, quiet)
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	expect.Fault(t, err, fault.Unfinished, "too many open files")

	state = openState(t, dir)
	defer state.Close()
	expect.Equal(t, "the value", string(testenv.Must(state.Get("scope", []byte("key")))[0]), "value")
}
