package workspace

import (
	"context"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Predecessor returns the catalog of the pipeline that this one continues, and the profile that this one
// inherits from it, with the given settings in place of the old ones. It inherits salting, but not the secret,
// whose loss may be the reason to start anew.
func (w *Workspace) Predecessor(ctx context.Context, old register.Predecessor, given profile.Settings) (archive.Catalog, profile.Profile, error) {
	c := archive.Catalog{Archive: w.Catalog.Archive, Pipeline: old.Pipeline}
	if err := old.Check(w.Catalog.Pipeline); err != nil {
		return c, profile.Profile{}, err
	}
	p, err := c.Profile(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Usagef("%s: the archive has no pipeline %s; a pipeline continues one in the same archive", fault.Flag("continues"), old.Pipeline)
	}
	if p.Salted() {
		p.Salt = profile.SaltPending
	}
	if err == nil {
		p, err = given.Apply(p)
	}
	return c, p, err
}
