package node_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/persistence"
)

// unconditionalStore accepts every create, as an S3 store does that ignores If-None-Match.
type unconditionalStore struct{ persistence.Archive }

func (s unconditionalStore) Create(ctx context.Context, name string, content io.Reader, size int64) error {
	if err := s.Archive.Create(ctx, name, content, size); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func TestStoreThatCreatesTwiceIsRefused(t *testing.T) {
	w, err := workspace.Open(t.Context(), workspace.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	w.Catalog.Archive = unconditionalStore{w.Catalog.Archive}
	n, err := node.Open(t.Context(), w, node.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close(t.Context())
	if err := n.Establish(t.Context(), fixture.Profile()); fault.ClassOf(err) != fault.Usage || !strings.Contains(err.Error(), "If-None-Match") {
		t.Errorf("got %v", err)
	}
}
