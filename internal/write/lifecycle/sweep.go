package lifecycle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/forest"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/persistence"
)

// Sweep brings the archive's objects in line with the register's removals. It goes by those alone, so it
// also finishes any that was interrupted.
type Sweep struct {
	// Objects counts those that were rewritten or deleted.
	Objects atomic.Int64
	// dryRun has Run only count them.
	dryRun bool

	catalog  archive.Catalog
	store    persistence.Rewriter
	removals *register.Removals
	read     map[format.LogID]int64 // how many segments
	packs    map[format.Hash]*packUse
}

// packUse is what the segments that name a pack leave of it.
type packUse struct {
	size int64
	// blanks are the places of removed payloads, in order.
	blanks []place
}

type place struct{ start, end int64 }

// NewSweep returns a sweep for removals that the caller trusts.
func NewSweep(c archive.Catalog, removals *register.Removals) (*Sweep, error) {
	store, err := CheckRewritable(c)
	return &Sweep{catalog: c, store: store, removals: removals, read: map[format.LogID]int64{}, packs: map[format.Hash]*packUse{}}, err
}

// Unfinished counts the segments and packs that still have something which the register has removed. It writes nothing.
func Unfinished(ctx context.Context, c archive.Catalog) (int64, error) {
	removals, err := c.Register().Removals(ctx)
	if err != nil || removals == nil {
		return 0, err
	}
	s, err := NewSweep(c, removals)
	if err != nil {
		return 0, err
	}
	s.dryRun = true
	err = s.Run(ctx)
	return s.Objects.Load(), err
}

// Run rewrites the segments and the packs.
func (s *Sweep) Run(parent context.Context) error {
	if err := s.readLogs(parent); err != nil {
		return err
	}
	var damage atomic.Pointer[error] // One damaged pack must not keep the others from being rewritten.
	workers, ctx := newWorkers(parent)
	for hash, use := range s.packs {
		if len(use.blanks) == 0 {
			continue
		}
		workers.Go(func() error {
			err := s.blank(ctx, format.PackName(s.catalog.Pipeline, hash), use)
			if _, damaged := errors.AsType[archive.Damage](err); damaged {
				damage.Store(&err)
				return nil
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil || damage.Load() == nil {
		return err
	}
	return *damage.Load()
}

// readLogs erases entries in the segments that it has not read yet, and notes what they leave of their packs.
func (s *Sweep) readLogs(ctx context.Context) error {
	logs, err := s.catalog.Logs(ctx)
	if err != nil {
		return err
	}
	for _, id := range logs {
		for segment, err := range s.catalog.Log(id).Segments(ctx, s.read[id]) {
			if err == nil {
				err = s.takeSegment(ctx, segment)
			}
			if err != nil {
				return err
			}
			s.read[id]++
		}
	}
	return nil
}

func (s *Sweep) takeSegment(ctx context.Context, segment *format.Segment) error {
	erases, err := s.mark(segment)
	if err != nil {
		return err
	}
	if segment.Pack != "" {
		s.notePack(segment)
	}
	if !erases {
		return nil
	}
	log := s.catalog.Log(segment.Head.Log)
	return s.rewrite(ctx, log.ID.SegmentName(segment.Number), func(old io.Reader, as *persistence.Object) (io.Reader, error) {
		data, err := io.ReadAll(io.LimitReader(old, format.MaxSegmentBytes))
		if err != nil {
			return nil, err
		}
		now, err := log.Parse(segment.Number, data)
		if err != nil {
			return nil, err
		}
		if erases, err := s.mark(now); !erases || err != nil {
			return nil, err
		}
		data = now.WithStubs().Encode()
		as.Size = int64(len(data))
		return bytes.NewReader(data), nil
	})
}

// mark makes a segment's entries what the removals leave of them, and reports whether that has erased any.
func (s *Sweep) mark(segment *format.Segment) (erases bool, _ error) {
	for i := range segment.Entries {
		e := &segment.Entries[i]
		if e.Erased() {
			// A stub is left as it is, since it may be of an erasure that another process is making.
			if erased, known := s.removals.Erased(segment.Head.Log, e.Index); known {
				e.Payload.Removal = erased.Entry
			}
			continue
		}
		if f, broken := finding.FromError(segment.Head.Log, s.removals.Mark(segment.Head.Log, e)); broken {
			return false, f.Classified()
		}
		erases = erases || e.Erased()
	}
	return erases, nil
}

func (s *Sweep) notePack(segment *format.Segment) {
	hash, use := format.ParsePackName(segment.Pack), &packUse{size: segment.PackBytes()}
	// Segments with the same payloads share a pack, and what one of them keeps must stay.
	shared := s.packs[hash]
	for i := range segment.Entries {
		p := &segment.Entries[i].Payload
		at, last := place{p.Offset, p.Offset + p.Bytes}, len(use.blanks)-1
		switch {
		case p.Removal == 0 || p.Bytes == 0:
		case shared != nil && !slices.ContainsFunc(shared.blanks, func(b place) bool { return b.start <= at.start && at.end <= b.end }):
		case last >= 0 && use.blanks[last].end == at.start:
			use.blanks[last].end = at.end
		default:
			use.blanks = append(use.blanks, at)
		}
	}
	s.packs[hash] = use
}

// blank overwrites a pack's removed payloads, so that the others keep their offsets. A pack with no other becomes
// empty. It is not deleted, since its name must stay taken.
func (s *Sweep) blank(ctx context.Context, name string, use *packUse) error {
	err := s.rewrite(ctx, name, func(old io.Reader, as *persistence.Object) (io.Reader, error) {
		if use.blanks[0] == (place{0, use.size}) {
			as.Size = 0
			return strings.NewReader(""), nil
		}
		if as.Size != use.size {
			return nil, archive.Damaged(name, "has %d bytes, not %d, so what is to be removed cannot be found in it; restore it from a backup, and run this again", as.Size, use.size)
		}
		if done, err := s.isBlank(ctx, name, use.blanks); done || err != nil {
			return nil, err
		}
		return &blanking{old, use.blanks, 0}, nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (s *Sweep) isBlank(ctx context.Context, name string, blanks []place) (bool, error) {
	first, end := blanks[0].start, blanks[len(blanks)-1].end
	content, err := s.store.Open(ctx, name, first, end-first)
	if err != nil {
		return false, err
	}
	defer content.Close()
	stored, wanted := sha256.New(), sha256.New()
	_, err = io.Copy(wanted, &blanking{io.TeeReader(content, stored), blanks, first})
	return bytes.Equal(stored.Sum(nil), wanted.Sum(nil)), err
}

// blanking reads a pack from an offset on, with blanks in place of what it has there.
type blanking struct {
	pack   io.Reader
	blanks []place
	offset int64
}

func (b *blanking) Read(p []byte) (int, error) {
	n, err := b.pack.Read(p)
	start, end := b.offset, b.offset+int64(n)
	for len(b.blanks) > 0 && b.blanks[0].start < end {
		blank := p[max(b.blanks[0].start, start)-start : min(b.blanks[0].end, end)-start]
		_, _ = pack.Blank(int64(len(blank))).Read(blank) // It fills all that it is given.
		if b.blanks[0].end > end {
			break
		}
		b.blanks = b.blanks[1:]
	}
	b.offset = end
	return n, err
}

func (s *Sweep) rewrite(ctx context.Context, name string, change edit) error {
	replaced, err := rewrite(ctx, s.store, name, func(old io.Reader, as *persistence.Object) (io.Reader, error) {
		content, err := change(old, as)
		if s.dryRun && content != nil {
			s.Objects.Add(1)
			return nil, err
		}
		return content, err
	})
	if replaced {
		s.Objects.Add(1)
	}
	return err
}

func (s *Sweep) delete(ctx context.Context, name string) error {
	s.Objects.Add(1)
	return s.store.Delete(ctx, name)
}

// DropOldIndex deletes the index's nodes from before the last erasure, which have the station's figures. After an
// expiry it keeps those since the removal before, for statements from summaries that are already attested.
func (s *Sweep) DropOldIndex(ctx context.Context) error {
	var from int64
	for i, removal := range s.removals.All() {
		if removal.Entry.Removal.Erases() || i < len(s.removals.All())-1 {
			from = removal.Index()
		}
	}
	return forest.FilesBefore(ctx, s.catalog, from, func(name string) error { return s.delete(ctx, name) })
}

// DropMarkers says that the removals are finished, after an erasure of station or, for "", an expiry. The erasures of other
// stations keep their markers, since it takes the name to find the packs that interrupted commits have left.
func (s *Sweep) DropMarkers(ctx context.Context, station string) error {
	r := s.catalog.Register()
	markers, err := r.Markers(ctx)
	for i := 0; i < len(markers) && markers[i] <= s.removals.Last() && err == nil; i++ {
		erasesOther := func(removal *register.Segment) bool {
			return removal.Index() == markers[i] && removal.Entry.Removal.Erases() && removal.Removed.Station != index.IDOf(station)
		}
		if !slices.ContainsFunc(s.removals.All(), erasesOther) {
			err = s.store.Delete(ctx, r.MarkerName(markers[i]))
		}
	}
	return err
}
