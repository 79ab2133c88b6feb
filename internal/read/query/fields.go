package query

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/profile"
)

// CheckFieldsToIndex refuses fields in which no sealed record has a number, since the register would keep a slip
// of the pen for good. It also refuses to add nothing to a pipeline that has no index.
func CheckFieldsToIndex(ctx context.Context, c archive.Catalog, fields []string) error {
	p, err := c.Profile(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Usagef("nothing of pipeline %s is sealed yet; seal some records first", c.Pipeline)
	} else if err != nil {
		return err
	}
	d, err := c.Register().Decisions(ctx)
	if err != nil {
		return err
	}
	if len(fields)+len(d.Index.Fields) == 0 {
		return fault.Usagef("name the fields to index with %s; the pipeline aggregates %q", fault.Flag("fields"), p.Aggregate)
	}
	unknown := slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
		return slices.Contains(p.Aggregate, field) || slices.Contains(d.Index.Fields, field)
	})
	if unknown, err = withoutValues(ctx, c, p, unknown); err != nil || len(unknown) == 0 {
		return err
	}
	return fault.Usagef(`no sealed record has a number in %q; the pipeline aggregates %q, and a dot inside a name is written \.`, unknown, p.Aggregate)
}

// withoutValues returns those of the fields in which no sealed record has a value that counts.
func withoutValues(ctx context.Context, c archive.Catalog, p profile.Profile, fields []string) ([]string, error) {
	reader, err := index.NewReader(p, slices.Clone(fields), nil)
	if err != nil || len(fields) == 0 {
		return nil, err
	}
	payloads := pack.NewReader(c.Archive)
	for w, err := range c.Windows(ctx, archive.Filter{}) {
		if err != nil {
			return nil, err
		}
		if w.Expired() {
			continue
		}
		payload, err := payloads.Open(ctx, w.Payload)
		if err != nil {
			return nil, err
		}
		err = reader.Read(index.ID{}, []io.Reader{payload}, func(r *index.Record) {
			fields = slices.DeleteFunc(fields, func(field string) bool { return r.Values[slices.Index(reader.Fields, field)].Counts })
		})
		if err = errors.Join(err, payload.Close()); err != nil || len(fields) == 0 {
			return nil, err
		}
	}
	return fields, nil
}
