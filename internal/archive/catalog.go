// Package archive reads an archive: its pipelines, logs, segments, windows and proofs.
// It needs no state and only read access, so it works beside a running pipeline.
//
// It checks that each segment is sound in itself, and reports damage as an error of class
// fault.Evidence. Signatures are left to package verify.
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

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/persistence"
)

// Bounds on the small objects beside the logs.
const (
	maxSmallObjectBytes = 8 << 20
	MaxKeys             = 1000
)

// Catalog is one pipeline in an archive. It is safe for concurrent use.
type Catalog struct {
	Archive  persistence.Archive
	Pipeline string
}

// Pipelines lists the pipelines that have anything in archive.
func Pipelines(ctx context.Context, archive persistence.Archive) ([]string, error) {
	names, err := archive.List(ctx, "", "")
	return slices.DeleteFunc(names, func(name string) bool { return profile.CheckName(name) != nil || stray(ctx, archive, name) }), err
}

// stray reports whether a file or folder at the top of an archive is known not to be a pipeline.
// An auditor may be barred from listing the pipelines of others.
func stray(ctx context.Context, archive persistence.Archive, name string) bool {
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
	if err == nil && stored.Version != format.Version {
		return profile.Profile{}, fault.Haltf("%s: version %d: %w", name, stored.Version, format.ErrVersion)
	}
	if err == nil {
		err = stored.Profile.Validate()
	}
	if err != nil {
		return profile.Profile{}, fault.Evidencef("%s is damaged: %w; restore it from a backup", name, err)
	}
	return stored.Profile, nil
}

// Keys returns the public keys that the operator says the pipeline was signed with, oldest first.
func (c Catalog) Keys(ctx context.Context) ([]string, error) {
	var keys []string
	for len(keys) < MaxKeys {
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

func readObject(ctx context.Context, archive persistence.Archive, name string, limit int64) ([]byte, error) {
	size, err := archive.Size(ctx, name)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, fault.Evidencef("%s has %d bytes, more than the %d that the format allows", name, size, limit)
	}
	return ReadRange(ctx, archive, name, 0, make([]byte, size))
}

// ReadRange fills as much of buffer as the object has from offset on.
func ReadRange(ctx context.Context, archive persistence.Archive, name string, offset int64, buffer []byte) ([]byte, error) {
	r, err := archive.Open(ctx, name, offset, int64(len(buffer)))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	// Not io.ReadFull, whose error for a short object is also that of a broken connection.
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
