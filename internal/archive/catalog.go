// Package archive reads an archive: its pipelines, logs, segments, windows and proofs. It needs no
// state and only read access, so it works beside a running pipeline. Its sub-packages read the other
// things that a pipeline stores: packs and key files.
//
// It checks each segment by itself, and reports damage as an error of class fault.Evidence. Callers
// check the signatures.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// maxSmallObjectBytes bounds the objects that are neither segments nor packs.
const maxSmallObjectBytes = 8 << 20

// StartAnew is the way out for a writer whose archive cannot be restored.
var StartAnew = fault.Wording{Command: "start anew under another --pipeline, with --continues and --reason", Library: "start anew under another pipeline"}

// Store holds an archive's objects. It has the methods of persistence.Archive, which documents
// them. Declaring them here keeps Badger and the S3 client out of code that only reads.
type Store interface {
	Create(ctx context.Context, name string, content io.Reader, size int64) error
	Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error)
	Size(ctx context.Context, name string) (int64, error)
	List(ctx context.Context, folder, after string) ([]string, error)
}

// Catalog is one pipeline in an archive. It is safe for concurrent use.
type Catalog struct {
	Archive  Store
	Pipeline string

	registerSize *atomic.Int64 // as last found; nil unless it is remembered
}

// RememberRegisterSize has c, and its copies from now on, search for the register's end only once, and later only
// for new entries. They then miss a register that is cut short meanwhile, so it is for a brief lookup.
func (c *Catalog) RememberRegisterSize() { c.registerSize = new(atomic.Int64) }

// Pipelines lists the pipelines that have anything in archive.
func Pipelines(ctx context.Context, archive Store) ([]string, error) {
	names, err := archive.List(ctx, "", "")
	return slices.DeleteFunc(names, func(name string) bool { return profile.CheckName(name) != nil || stray(ctx, archive, name) }), err
}

// stray reports whether a file or folder at the top of an archive is known not to be a pipeline.
// An auditor may be barred from listing the pipelines of others.
func stray(ctx context.Context, archive Store, name string) bool {
	parts, err := archive.List(ctx, name, "")
	return err == nil && !slices.Contains(parts, path.Base(format.ProfileName(name))) && !slices.Contains(parts, path.Base(format.LogsFolder(name)))
}

// StoredProfile is the content of the object that format.ProfileName names.
type StoredProfile struct {
	Version int             `json:"version"`
	Profile profile.Profile `json:"profile"`
}

// Profile returns the profile that writers agreed on, or an error that wraps fs.ErrNotExist.
// It is not signed: what counts as evidence is entry 0 of each log.
func (c Catalog) Profile(ctx context.Context) (profile.Profile, error) {
	name := format.ProfileName(c.Pipeline)
	data, err := c.ReadSmall(ctx, name)
	if err != nil {
		return profile.Profile{}, err
	}
	var stored StoredProfile
	err = json.Unmarshal(data, &stored)
	if err == nil && !profile.KnownVersion(stored.Version) {
		return profile.Profile{}, fault.Haltf("%s: version %d: %w", name, stored.Version, format.ErrVersion)
	}
	if err == nil {
		err = stored.Profile.Validate()
	}
	if err == nil && stored.Version != stored.Profile.Version() {
		err = fmt.Errorf("its members are not those of version %d", stored.Version)
	}
	if err != nil {
		return profile.Profile{}, fault.Evidencef("%s is damaged: %w; restore it from a backup", name, err)
	}
	return stored.Profile, nil
}

// RequireMounted fails, with an error that is worth a retry, if the archive has lost the whole pipeline.
func (c Catalog) RequireMounted(ctx context.Context) error {
	_, err := c.Archive.Size(ctx, format.ProfileName(c.Pipeline))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the archive no longer has %s; see that it is mounted", format.ProfileName(c.Pipeline))
	}
	return err
}

// Keys returns the public keys that the archive lists for the pipeline, oldest first. Whoever can
// write to the archive can add one.
func (c Catalog) Keys(ctx context.Context) ([]string, error) {
	var keys []string
	for len(keys) < trust.MaxKeys {
		data, err := c.ReadSmall(ctx, format.KeyName(c.Pipeline, len(keys)))
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return nil, err
		}
		keys = append(keys, strings.TrimSpace(string(data)))
	}
	return keys, nil
}

// WithListedKeys returns keys together with those that the archive lists.
func (c Catalog) WithListedKeys(ctx context.Context, keys trust.Keys) (trust.Keys, error) {
	listed, err := c.Keys(ctx)
	if err != nil {
		return trust.Keys{}, err
	}
	if keys, err = keys.With(listed...); err != nil {
		return trust.Keys{}, fault.Evidencef("the archive's %s/keys is damaged: %w", c.Pipeline, err)
	}
	return keys, nil
}

// Logs lists the pipeline's logs in order.
func (c Catalog) Logs(ctx context.Context) ([]format.LogID, error) {
	folder := format.LogsFolder(c.Pipeline)
	topics, err := c.Archive.List(ctx, folder, "")
	if err != nil {
		return nil, err
	}
	var logs []format.LogID
	for _, topic := range topics {
		partitions, err := c.Archive.List(ctx, folder+"/"+topic, "")
		if err != nil {
			return nil, err
		}
		for _, partition := range partitions {
			if id, err := format.ParseFolder(c.Pipeline, topic, partition); err == nil {
				logs = append(logs, id)
			}
		}
	}
	slices.SortFunc(logs, format.LogID.Compare)
	return logs, nil
}

// Log returns a reader of one log, which need not exist.
func (c Catalog) Log(id format.LogID) Log { return Log{c.Archive, id} }

// ReadSmall returns a whole object that is not a segment or pack.
func (c Catalog) ReadSmall(ctx context.Context, name string) ([]byte, error) {
	return readObject(ctx, c.Archive, name, maxSmallObjectBytes)
}

func readObject(ctx context.Context, archive Store, name string, limit int64) ([]byte, error) {
	size, err := archive.Size(ctx, name)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, Damaged(name, "has %d bytes, more than the %d that the format allows", size, limit)
	}
	return ReadRange(ctx, archive, name, 0, make([]byte, size))
}

// Damage says what is wrong with one object of an archive.
type Damage struct {
	Object string
	// Problem continues a sentence that starts with the object's name.
	Problem error
}

// Damaged returns a Damage as an error of class fault.Evidence.
func Damaged(object, problem string, args ...any) error {
	return fault.Evidencef("%w", Damage{object, fmt.Errorf(problem, args...)})
}

func (d Damage) Error() string { return d.Object + " " + d.Problem.Error() }
func (d Damage) Unwrap() error { return d.Problem }

// Opener is the part of a Store that reads objects.
type Opener interface {
	Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error)
}

// ReadRange fills as much of buffer as the object has from offset on.
func ReadRange(ctx context.Context, archive Opener, name string, offset int64, buffer []byte) ([]byte, error) {
	r, err := archive.Open(ctx, name, offset, int64(len(buffer)))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	// io.ReadFull would report a short object with the same error as a broken connection.
	filled := 0
	for filled < len(buffer) && err == nil {
		var n int
		n, err = r.Read(buffer[filled:])
		filled += n
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return buffer[:filled], nil
}

// Walk calls visit with the name of each object that lies so many folders below folder.
func (c Catalog) Walk(ctx context.Context, folder string, depth int, visit func(name string) error) error {
	names, err := c.Archive.List(ctx, folder, "")
	for i := 0; i < len(names) && err == nil; i++ {
		if depth == 0 {
			err = visit(folder + "/" + names[i])
		} else {
			err = c.Walk(ctx, folder+"/"+names[i], depth-1, visit)
		}
	}
	return err
}
