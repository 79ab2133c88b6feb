// Package forest computes a pipeline's index from its payloads, and keeps it in files that are never changed.
// Writers and checkers both use it. A writer's files go into the archive, and a checker's stay in memory.
//
// Of each station's trees it stores only the units, which are the nodes that span a few windows, and the
// nodes where two stored ones meet. All others are computed when they are needed: those below a unit from
// its payloads, which it lists. An update adds one file, with the nodes that have changed and references to the rest.
package forest

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Forest is the index of one pipeline under one set of decisions. One goroutine at a time uses it.
type Forest struct {
	catalog archive.Catalog
	files   *files
	reader  *index.Reader
	secret  []byte
	fields  []index.ID
	// isZK tells for each field whether it is indexed for zero knowledge.
	isZK     []bool
	profile  profile.Profile
	removals *register.Removals
	// unitHeight weighs the nodes that are stored against the payloads that are read again when a unit changes.
	unitHeight int
}

const windowsPerUnit = 4

// Open returns the index that the decisions call for, with its nodes in store.
func Open(ctx context.Context, c archive.Catalog, store Files, p profile.Profile, d *register.Decisions) (_ *Forest, err error) {
	f := &Forest{catalog: c, files: newFiles(store, generationFolder(c.Pipeline, d.Removals().Last())), profile: p, removals: d.Removals()}
	for index.SlotLength<<f.unitHeight < windowsPerUnit*p.Window() {
		f.unitHeight++
	}
	for _, field := range d.Index.Fields {
		f.fields, f.isZK = append(f.fields, index.IDOf(field)), append(f.isZK, slices.Contains(d.Index.ZK, field))
	}
	if f.reader, err = index.NewReader(p, d.Index.Fields, &d.Excluded); err != nil {
		return nil, fault.Evidencef("the register indexes a field that the profile does not allow: %w", err)
	}
	f.secret, err = secrets(c).Read(ctx, d.Index.SecretHash)
	return f, err
}

func folder(pipeline string) string { return pipeline + "/index" }

func secrets(c archive.Catalog) archive.Secrets {
	return archive.Secrets{Catalog: c, Folder: folder(c.Pipeline), IfLost: fault.Errorf("and the index cannot be computed without it; restore it from a backup%s",
		fault.CommandOnly(", or run `epochseal index --rebuild`"))}
}

// NewSecret stores a random secret for an index, and returns its hash.
func NewSecret(ctx context.Context, c archive.Catalog) (format.HexHash, error) {
	return secrets(c).New(ctx)
}

// Memory keeps files of nodes for a checker. The zero Memory is empty.
type Memory struct {
	files map[string][]byte
	// Bytes is the size of all files.
	Bytes int64
}

// Create implements Files.
func (m *Memory) Create(_ context.Context, name string, content io.Reader, size int64) error {
	if m.files == nil {
		m.files = map[string][]byte{}
	}
	m.files[name], m.Bytes = make([]byte, size), m.Bytes+size
	_, err := io.ReadFull(content, m.files[name])
	return err
}

// Open implements Files.
func (m *Memory) Open(_ context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(m.files[name]), offset, length)), nil
}
