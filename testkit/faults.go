package testkit

import (
	"context"
	"io"

	"github.com/epochseal/epochseal/persistence"
)

// Fault intercepts the operations of a store. It gets an operation's name, such as
// "archive.Create", and a function that performs it. The caller sees the error that Fault returns.
// So it can fail an operation before or after it takes effect, delay it, count it, or panic.
// It may be called from several goroutines.
type Fault func(operation string, perform func() error) error

// FaultyArchive passes each of archive's operations through fault.
func FaultyArchive(archive persistence.Archive, fault Fault) persistence.Archive {
	return faultyArchive{archive, fault}
}

// FaultyState passes each of state's operations except Close through fault. A Put of several
// pairs is two operations, since a real one can fail halfway.
func FaultyState(state persistence.State, fault Fault) persistence.State {
	return faultyState{state, fault}
}

func through[T any](fault Fault, operation string, perform func() (T, error)) (T, error) {
	var result, zero T
	if err := fault(operation, func() (err error) {
		result, err = perform()
		return err
	}); err != nil {
		if opened, ok := any(result).(io.Closer); ok {
			_ = opened.Close() // The caller never gets it, so cannot close it.
		}
		return zero, err
	}
	return result, nil
}

type faultyArchive struct {
	archive persistence.Archive
	fault   Fault
}

func (a faultyArchive) Create(ctx context.Context, name string, content io.Reader, size int64) error {
	return a.fault("archive.Create", func() error { return a.archive.Create(ctx, name, content, size) })
}

func (a faultyArchive) Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	return through(a.fault, "archive.Open", func() (io.ReadCloser, error) { return a.archive.Open(ctx, name, offset, length) })
}

func (a faultyArchive) Size(ctx context.Context, name string) (int64, error) {
	return through(a.fault, "archive.Size", func() (int64, error) { return a.archive.Size(ctx, name) })
}

func (a faultyArchive) List(ctx context.Context, folder, after string) ([]string, error) {
	return through(a.fault, "archive.List", func() ([]string, error) { return a.archive.List(ctx, folder, after) })
}

type faultyState struct {
	persistence.State
	fault Fault
}

func (s faultyState) Get(scope string, keys ...[]byte) ([][]byte, error) {
	return through(s.fault, "state.Get", func() ([][]byte, error) { return s.State.Get(scope, keys...) })
}

func (s faultyState) Put(scope string, pairs ...persistence.Pair) error {
	half := len(pairs) / 2
	if half > 0 {
		if err := s.fault("state.Put", func() error { return s.State.Put(scope, pairs[:half]...) }); err != nil {
			return err
		}
	}
	return s.fault("state.Put", func() error { return s.State.Put(scope, pairs[half:]...) })
}

func (s faultyState) SaveSnapshot(scope string, write func(io.Writer) error) error {
	return s.fault("state.SaveSnapshot", func() error { return s.State.SaveSnapshot(scope, write) })
}

func (s faultyState) LoadSnapshot(scope string, read func(io.Reader) error) error {
	return s.fault("state.LoadSnapshot", func() error { return s.State.LoadSnapshot(scope, read) })
}

func (s faultyState) Forget(scope string) error {
	return s.fault("state.Forget", func() error { return s.State.Forget(scope) })
}
