package node_test

import (
	"context"
	"io"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/persistence"
)

// racingStore holds each node's first attempt to store the profile until all have come that far.
type racingStore struct {
	persistence.Archive
	arrive func()
}

func (s racingStore) Create(ctx context.Context, name string, content io.Reader, size int64) error {
	if name == format.ProfileName(workspace.DefaultPipeline) {
		s.arrive()
	}
	return s.Archive.Create(ctx, name, content, size)
}

func TestNodesThatRaceToSaltAgreeOnOneSecret(t *testing.T) {
	shared, signer, p := new(memstore.Archive), archives.Key(1), fixture.Profile()
	p.Salt = profile.SaltPending
	var nodes [3]*node.Node
	var arrived sync.WaitGroup
	var racing errgroup.Group
	arrived.Add(len(nodes))
	for i := range nodes {
		store := racingStore{shared, sync.OnceFunc(func() { arrived.Done(); arrived.Wait() })}
		w := testenv.Must(workspace.Open(t.Context(), workspace.Options{Dir: t.TempDir(), Store: store}))
		nodes[i] = testenv.Must(node.Open(t.Context(), w, node.Options{Signer: &signer, State: new(memstore.State)}))
		defer nodes[i].Close(t.Context())
		racing.Go(func() error { return nodes[i].Establish(t.Context(), p) })
	}
	expect.NoError(t, racing.Wait())

	c := nodes[0].Catalog
	expect.Equal(t, "the secrets that were proposed", len(testenv.Must(shared.List(t.Context(), c.Pipeline+"/salt", ""))), len(nodes))
	started := testenv.Must(c.Register().History(t.Context())).Start().Profile
	expect.Equal(t, "the start names a secret of the archive", testenv.Must(c.SaltSecret(t.Context(), &started)) != nil, true)
	for _, n := range nodes {
		expect.Equal(t, "a node's salt", n.Profile.Salt, started.Salt)
	}
}
