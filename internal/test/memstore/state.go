package memstore

import (
	"bytes"
	"io"
	"io/fs"
	"sync"

	"github.com/epochseal/epochseal/persistence"
)

// State is a persistence.State. The zero value is empty.
type State struct{ values sync.Map }

type stateKey struct {
	scope, key string
	snapshot   bool
}

// Clone returns a copy, which a test can bring back later as a stale state.
func (s *State) Clone() *State {
	clone := new(State)
	for key, value := range s.values.Range {
		clone.values.Store(key, value)
	}
	return clone
}

// Get implements persistence.State.
func (s *State) Get(scope string, keys ...[]byte) ([][]byte, error) {
	values := make([][]byte, len(keys))
	for i, key := range keys {
		if value, ok := s.values.Load(stateKey{scope: scope, key: string(key)}); ok {
			values[i] = bytes.Clone(value.([]byte))
		}
	}
	return values, nil
}

// Put implements persistence.State.
func (s *State) Put(scope string, pairs ...persistence.Pair) error {
	for _, pair := range pairs {
		s.values.Store(stateKey{scope: scope, key: string(pair.Key)}, append([]byte{}, pair.Value...))
	}
	return nil
}

// SaveSnapshot implements persistence.State.
func (s *State) SaveSnapshot(scope string, write func(io.Writer) error) error {
	var snapshot bytes.Buffer
	err := write(&snapshot)
	if err == nil {
		s.values.Store(stateKey{scope: scope, snapshot: true}, snapshot.Bytes())
	}
	return err
}

// LoadSnapshot implements persistence.State.
func (s *State) LoadSnapshot(scope string, read func(io.Reader) error) error {
	snapshot, ok := s.values.Load(stateKey{scope: scope, snapshot: true})
	if !ok {
		return fs.ErrNotExist
	}
	return read(bytes.NewReader(snapshot.([]byte)))
}

// Forget implements persistence.State.
func (s *State) Forget(scope string) error {
	for key := range s.values.Range {
		if key.(stateKey).scope == scope {
			s.values.Delete(key)
		}
	}
	return nil
}

// Close implements persistence.State.
func (s *State) Close() error { return nil }
