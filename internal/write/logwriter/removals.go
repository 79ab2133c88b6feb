package logwriter

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/persistence"
)

// LearnRemovals reads what the register has removed since the process last looked, as far as a trusted key signed it.
func (w *Writer) LearnRemovals(ctx context.Context) error {
	g := w.Guard
	g.learning.Lock()
	defer g.learning.Unlock()
	removals, err := g.watch.Now(ctx, archive.Register{Archive: w.Archive, Pipeline: w.Log.Pipeline})
	if all := removals.All(); removals != g.removals.Load() {
		head := all[len(all)-1].Head
		if _, untrusted := g.Keys.NoteSigners(head.Note, head.Text()); untrusted == nil {
			g.removals.Store(removals)
		}
	}
	return err
}

func (w *Writer) removals() *register.Removals { return w.Guard.removals.Load() }

// markRemoved is archive.MarkRemoved by the removals that a trusted key signed.
func (w *Writer) markRemoved(ctx context.Context, segment *format.Segment) error {
	return archive.MarkRemoved(segment, w.removals(), func() (*register.Removals, error) {
		err := w.LearnRemovals(ctx)
		return w.removals(), err
	})
}

// ForgetErased deletes the log's state if that is from before an erasure, and so may have the station's name.
func (w *Writer) ForgetErased(ctx context.Context) error {
	if err := w.LearnRemovals(ctx); err != nil || w.removals().LastErasure(w.Log) == 0 {
		return err
	}
	_, err := w.cachedTip(ctx)
	return err
}

// The state has the place in the log at which each pack's segment begins. That tells whether an expiry covers a revision.
func packKey(name string) []byte {
	hash := format.ParsePackName(name)
	return append([]byte{'p'}, hash[:]...)
}

func packPair(segment *format.Segment) persistence.Pair {
	return persistence.Pair{Key: packKey(segment.Pack), Value: binary.AppendUvarint(nil, uint64(segment.First))}
}

// afterRemovals returns what the removals leave of the revision that the state has of a window.
func (w *Writer) afterRemovals(window record.Key, r Revision) (Revision, error) {
	removals, end := w.removals(), w.Profile.WindowEnd(window.Start)
	if through, erased := removals.ErasedThrough(w.Log, window); erased && (r.Count == 0 || r.OffsetEnd <= through) {
		return Revision{Count: 1, OffsetEnd: through, Removed: true}, nil
	}
	if r.Count == 0 || removals.Expiry(w.Log, 0, end) == 0 {
		return r, nil
	}
	values, err := w.State.Get(w.scope(), packKey(r.Payload.Path))
	if err != nil {
		return r, err
	}
	first, _ := binary.Uvarint(values[0]) // It is absent in the state of a release that knew no removals.
	if removals.Expiry(w.Log, int64(first), end) != 0 {
		r = Revision{Count: r.Count, OffsetEnd: r.OffsetEnd, Removed: true}
	}
	return r, nil
}

// A pack is named by its content, so an existing pack of that name has the same bytes, unless a removal has
// taken them. After any removal, a segment whose pack's name is taken therefore gets a pack of its own.

var errPackTaken = errors.New("a pack of the same name exists, and a removal may have emptied it")

// ownPack returns the name of such a pack for a segment, or "" if the usual name will do.
func (w *Writer) ownPack(ctx context.Context, number int64, entries []format.Entry) (string, error) {
	if w.removals() == nil {
		return "", nil
	}
	usual := format.PackName(w.Log.Pipeline, format.PackHash(entries))
	if usual == "" {
		return "", nil
	}
	if _, err := w.Archive.Size(ctx, usual); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return format.PackName(w.Log.Pipeline, sha256.Sum256([]byte(usual+"\n"+w.Log.SegmentName(number)))), nil
}

// reusePack returns an error unless a new segment can name a pack that exists.
func (w *Writer) reusePack(ctx context.Context, segment *format.Segment) error {
	if err := w.LearnRemovals(ctx); err != nil || segment.AfterRemoval || w.removals() == nil {
		return err
	}
	return errPackTaken
}
