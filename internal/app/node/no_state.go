package node

import (
	"io"
	"io/fs"

	"github.com/epochseal/epochseal/persistence"
)

// noState is the state of a node that works beside the one that has the data folder. The state is only
// a cache, so such a node does with one that keeps nothing.
type noState struct{}

func (noState) Get(_ string, keys ...[]byte) ([][]byte, error)   { return make([][]byte, len(keys)), nil }
func (noState) Put(string, ...persistence.Pair) error            { return nil }
func (noState) SaveSnapshot(string, func(io.Writer) error) error { return nil }
func (noState) LoadSnapshot(string, func(io.Reader) error) error { return fs.ErrNotExist }
func (noState) Forget(string) error                              { return nil }
func (noState) Close() error                                     { return nil }
