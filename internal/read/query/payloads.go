package query

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/window"
)

// reader reads one pipeline's payloads.
type reader struct {
	ctx      context.Context
	catalog  archive.Catalog
	payloads *pack.Reader
	rules    *window.Rules
}

func newReader(ctx context.Context, c archive.Catalog) *reader {
	return &reader{ctx: ctx, catalog: c, payloads: pack.NewReader(c.Archive)}
}

func (r *reader) copy(out io.Writer, payload format.Payload) error {
	content, err := r.payloads.OpenChecked(r.ctx, payload)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(out, content)
	return err
}

func (r *reader) loadRules() error {
	if r.rules != nil {
		return nil
	}
	p, err := r.catalog.Profile(r.ctx)
	if err == nil {
		r.rules, err = window.NewRules(p)
	}
	return err
}

func (r *reader) merge(parts []archive.Window, out io.Writer) (window.Summary, error) {
	if err := r.loadRules(); err != nil {
		return window.Summary{}, err
	}
	contents := make([]io.Reader, len(parts))
	for i, part := range parts {
		content, err := r.payloads.OpenChecked(r.ctx, part.Payload)
		if err != nil {
			return window.Summary{}, err
		}
		defer content.Close()
		contents[i] = content
	}
	return window.Union(r.rules.With(archive.Fields(parts)), contents, out)
}

// Place names a window, and optionally a part and a revision of it.
type Place struct {
	Station string
	At      time.Time
	// Log is topic/partition, or empty for all parts.
	Log string
	// Revision is negative for the latest.
	Revision int64
}

// Locate returns the parts of the window at p. It returns an error if there is none.
func Locate(ctx context.Context, c archive.Catalog, p Place) ([]archive.Window, error) {
	revisions, err := c.Find(ctx, archive.At(p.Station, p.At), true)
	if err != nil {
		return nil, err
	}
	if len(revisions) == 0 && wasErased(ctx, c, p) {
		return nil, fault.Usagef("the window of station %q at %s was erased; `epochseal verify` says when and why", p.Station, p.At.Format(time.RFC3339Nano))
	} else if len(revisions) == 0 {
		return nil, fault.Usagef("station %q has no sealed window at %s; `epochseal windows` lists those there are", p.Station, p.At.Format(time.RFC3339Nano))
	}
	var choices []string
	for _, part := range archive.Latest(revisions) {
		choices = append(choices, fmt.Sprintf("--log %s up to --revision %d", part.Log, part.Window.Revision))
	}
	parts := archive.Latest(slices.DeleteFunc(revisions, func(w archive.Window) bool {
		return p.Log != "" && w.Log.String() != p.Log || p.Revision >= 0 && w.Window.Revision != p.Revision
	}))
	if parts = archive.Readable(parts); len(parts) == 0 || len(parts) > 1 && p.Revision >= 0 {
		return nil, fault.Usagef("that names no single revision; the window has %s", strings.Join(choices, ", and "))
	}
	return parts, nil
}

// wasErased only chooses a message, so it takes what cannot be read for a no.
func wasErased(ctx context.Context, c archive.Catalog, p Place) bool {
	removals, _ := c.Register().Removals(ctx)
	stored, err := c.Profile(ctx)
	return err == nil && slices.ContainsFunc(removals.All(), func(s *register.Segment) bool { return archive.At(p.Station, p.At).Erased(s, stored.Window()) != nil })
}

// Cat writes the payload of a window, or the union of its parts.
func Cat(ctx context.Context, c archive.Catalog, parts []archive.Window, out io.Writer) error {
	r := newReader(ctx, c)
	if len(parts) == 1 {
		return r.copy(out, parts[0].Payload)
	}
	_, err := r.merge(parts, out)
	return err
}

// Printed counts the things of a log that were written, and those that a removal has taken.
type Printed struct{ Written, Removed int64 }

// CatRejects writes the rejects of one log, in offset order, and returns their number. It counts those that were removed apart.
func CatRejects(ctx context.Context, c archive.Catalog, log format.LogID, out io.Writer) (count Printed, err error) {
	r := newReader(ctx, c)
	var removals archive.RemovalWatch
	for segment, err := range c.Log(log).Segments(ctx, 0) {
		if err == nil {
			err = removals.Mark(ctx, c.Register(), segment)
		}
		if err != nil {
			return count, err
		}
		for _, entry := range segment.Entries {
			switch {
			case entry.Rejects == nil:
			case entry.Payload.Removal != 0:
				count.Removed += entry.Rejects.RecordCount
			default:
				if err := r.copy(out, entry.Payload); err != nil {
					return count, err
				}
				count.Written += entry.Rejects.RecordCount
			}
		}
	}
	return count, nil
}
