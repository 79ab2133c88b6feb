// Package workspace turns locations, such as folders and URLs, into a pipeline's archive, ledger and
// keys. Opening a workspace writes nothing.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/persistence"
)

// Defaults of Options.
const (
	DefaultDir      = "./epochseal-data"
	DefaultPipeline = "weather"
)

// Options are the settings that every command shares. An empty one takes its default.
type Options struct {
	Dir        string
	Archive    string
	Ledger     string // may hold credentials
	SigningKey string
	Pipeline   string
	// Store, if set, is the archive, already open. Archive is then ignored.
	Store persistence.Archive

	// Compress has new packs and segments compressed.
	Compress bool
	// Credentials for a ledger whose URL has none. LedgerConf names a multichain.conf.
	LedgerUser, LedgerPassword, LedgerConf string
}

// Path returns the place of name in the data folder.
func (o Options) Path(name ...string) string {
	return filepath.Join(append([]string{cmp.Or(o.Dir, DefaultDir)}, name...)...)
}

// ArchiveLocation returns the archive's folder or URL.
func (o Options) ArchiveLocation() string { return cmp.Or(o.Archive, o.Path("archive")) }

// SigningKeyPath returns the file of the private key.
func (o Options) SigningKeyPath() string {
	path := o.Path("keys", "signer.key")
	if keyfile.IsRemote(path) {
		path = "./" + path // The data folder's name only looks like that of a key that is kept elsewhere.
	}
	return cmp.Or(o.SigningKey, path)
}

// Workspace is a pipeline's archive, with the options that locate everything else.
type Workspace struct {
	Options Options
	Catalog archive.Catalog
}

// Open returns the workspace of a pipeline that need not exist yet.
func Open(ctx context.Context, o Options) (*Workspace, error) {
	o.Pipeline = cmp.Or(o.Pipeline, DefaultPipeline)
	if err := profile.CheckName(o.Pipeline); err != nil {
		return nil, err
	}
	if info, err := os.Stat(o.Path()); err == nil && !info.IsDir() {
		return nil, fault.Usagef("%s %s is a file; name a folder", fault.Flag("dir"), o.Path())
	}
	if o.Store != nil {
		return &Workspace{o, archive.Catalog{Archive: o.Store, Pipeline: o.Pipeline}}, nil
	}
	if info, err := os.Stat(o.ArchiveLocation()); err == nil && !info.IsDir() {
		return nil, fault.Usagef("%s %s is a file; name a folder or an s3:// URL%s",
			fault.Flag("archive"), o.ArchiveLocation(), fault.CommandOnly(", and give a bundle to `epochseal verify` as its argument"))
	}
	store, err := persistence.OpenArchive(ctx, o.ArchiveLocation())
	if err == nil && o.Compress {
		store, err = persistence.Compressing(store)
	}
	if err != nil {
		return nil, err
	}
	return &Workspace{o, archive.Catalog{Archive: store, Pipeline: o.Pipeline}}, nil
}

// OpenToRead is Open, except that with no pipeline named it takes the archive's only one.
func OpenToRead(ctx context.Context, o Options) (*Workspace, error) {
	w, err := Open(ctx, o)
	if err != nil || o.Pipeline != "" {
		return w, err
	}
	pipelines, err := archive.Pipelines(ctx, w.Catalog.Archive)
	if err != nil {
		return nil, err
	}
	if len(pipelines) == 1 {
		w.Options.Pipeline, w.Catalog.Pipeline = pipelines[0], pipelines[0]
	}
	return w, nil
}

// OpenExisting is OpenToRead for commands that have nothing to do without the pipeline.
func OpenExisting(ctx context.Context, o Options) (*Workspace, error) {
	w, err := OpenToRead(ctx, o)
	if err != nil {
		return nil, err
	}
	pipelines, err := archive.Pipelines(ctx, w.Catalog.Archive)
	switch {
	case err != nil:
		return nil, err
	case len(pipelines) == 0:
		return nil, w.errEmpty()
	case !slices.Contains(pipelines, w.Catalog.Pipeline):
		return nil, fault.Usagef("the archive has no pipeline %q; choose among %s with --pipeline", w.Catalog.Pipeline, strings.Join(pipelines, ", "))
	}
	return w, nil
}

// RequireArchive fails unless the archive has a pipeline.
func (w *Workspace) RequireArchive(ctx context.Context) error {
	pipelines, err := archive.Pipelines(ctx, w.Catalog.Archive)
	if err == nil && len(pipelines) == 0 {
		return w.errEmpty()
	}
	return err
}

func (w *Workspace) errEmpty() error {
	return fault.Usagef("nothing is sealed in %s; check --dir or --archive, or start with `epochseal seal FILE`", w.Options.ArchiveLocation())
}

// StoredProfile returns the pipeline's profile, and whether it has one yet.
func (w *Workspace) StoredProfile(ctx context.Context) (p profile.Profile, exists bool, err error) {
	p, err = w.Catalog.Profile(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return p, false, nil
	}
	return p, err == nil, err
}

// OperatorKeys returns the public keys in the archive and the one in the data folder. The operator
// controls both, so unlike a pinned key they prove nothing against the operator.
func (w *Workspace) OperatorKeys(ctx context.Context) ([]string, error) {
	public, err := w.Catalog.Keys(ctx)
	if err != nil {
		return nil, err
	}
	local, err := keyfile.LoadPublic(keyfile.PublicPath(w.Options.SigningKeyPath()))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, key := range local {
		if !slices.Contains(public, key) {
			public = append(public, key)
		}
	}
	return public, nil
}

// StatedKeys returns OperatorKeys, of which those that the register has handed over are retired.
func (w *Workspace) StatedKeys(ctx context.Context) (trust.Keys, error) {
	public, err := w.OperatorKeys(ctx)
	if err != nil {
		return trust.Keys{}, err
	}
	keys, err := trust.New(public...)
	if err != nil {
		return keys, fault.Evidencef("the archive's %s/keys is damaged: %w", w.Catalog.Pipeline, err)
	}
	return w.Catalog.Register().Apply(ctx, keys)
}
