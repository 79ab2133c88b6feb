package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/persistence"
)

// maxRaces bounds how often a rewrite starts over because another process has replaced the object.
const maxRaces = 10

// CheckRewritable fails unless objects of the archive can be replaced.
func CheckRewritable(c archive.Catalog) (persistence.Rewriter, error) {
	store, ok := c.Archive.(persistence.Rewriter)
	if !ok {
		return nil, fault.Usagef("this archive cannot replace its objects; use one in a folder or on S3")
	}
	return store, nil
}

// edit returns an object's new content, or nil to leave it alone. It may change the size and the compression in as.
type edit func(old io.Reader, as *persistence.Object) (io.Reader, error)

// rewrite replaces an object by what change makes of it. It never undoes what another process has made of it meanwhile.
func rewrite(ctx context.Context, store persistence.Rewriter, name string, change edit) (replaced bool, err error) {
	for range maxRaces {
		if replaced, err = rewriteOnce(ctx, store, name, change); !errors.Is(err, persistence.ErrChanged) {
			break
		}
	}
	if err != nil {
		err = fmt.Errorf("rewrite %s: %w", name, err)
	}
	return replaced, err
}

func rewriteOnce(ctx context.Context, store persistence.Rewriter, name string, change edit) (bool, error) {
	object, err := store.Stat(ctx, name)
	if err != nil || object.Size == 0 {
		return false, err
	}
	old, err := store.Open(ctx, name, 0, object.Size)
	if err != nil {
		return false, err
	}
	defer old.Close()
	content, err := change(old, &object)
	if err == nil && content != nil {
		err = store.Replace(ctx, name, content, object)
	}
	if err != nil {
		if now, unknown := store.Stat(ctx, name); unknown == nil && now.Version != object.Version {
			return false, persistence.ErrChanged
		}
	}
	return err == nil && content != nil, err
}
