package persistence

import "io"

// State is a node's cache. Everything in it can be rebuilt from the archive and the source. It is
// safe for concurrent use. Each caller uses its own scope, which is a namespace for keys.
type State interface {
	// Get returns the value of each key, or nil where there is none.
	Get(scope string, keys ...[]byte) ([][]byte, error)
	// Put stores pairs durably. They are stored in order, so that after a failure or a crash
	// a pair is present only if all before it are.
	Put(scope string, pairs ...Pair) error
	// SaveSnapshot atomically replaces the scope's snapshot with the output of write, of any size.
	SaveSnapshot(scope string, write func(io.Writer) error) error
	// LoadSnapshot reads the scope's snapshot. The error wraps fs.ErrNotExist if there is none.
	LoadSnapshot(scope string, read func(io.Reader) error) error
	// Forget removes everything in the scope.
	Forget(scope string) error
	// Close releases the store.
	Close() error
}

// Pair is a key and its value.
type Pair struct{ Key, Value []byte }
