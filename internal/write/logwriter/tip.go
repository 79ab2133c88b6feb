package logwriter

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/persistence"
)

// stateVersion numbers the layout of keys, values and snapshots. State of another version
// is forgotten and rebuilt from the archive.
const stateVersion = 1

// mappedStateVersion is that of a log with decodings. A release that knows none must not go on from its state, as if
// messages were plain JSON. It reads the archive instead, and halts there.
const mappedStateVersion = 2

var tipKey = []byte("tip")

// Tip is what a writer must know of a log to extend it. It is zero for a log that does not exist.
type Tip struct {
	Version int `json:"version"`
	// Profile is the hash of the profile under which the state was built.
	Profile  format.Hash     `json:"profile"`
	Segments int64           `json:"segments"`
	Tree     format.Tree     `json:"tree"`
	Settled  int64           `json:"settled"`
	Progress format.Progress `json:"progress"`
	// OffsetBase is added to a Kafka offset to give a log offset.
	OffsetBase int64 `json:"offsetBase"`
	// RejectsThrough is the offset after the last committed reject.
	RejectsThrough int64 `json:"rejectsThrough"`
	// NewestStart is the latest start of any sealed window. Windows that start later need no lookup.
	NewestStart *record.Millis `json:"newestStart"`
	// Unfinished is the import that is still in progress, or nil.
	Unfinished *format.Import `json:"unfinished"`
	// Decodings counts the entries of kind mapping and schema.
	Decodings int64 `json:"decodings,omitzero"`
	// Erasure is the place in the register of the log's last erasure when the state was begun, or 0.
	Erasure int64 `json:"erasure,omitzero"`
}

// Head returns the log's newest head, without its signature.
func (t Tip) Head(log format.LogID) format.Head {
	return format.Head{Log: log, Size: t.Tree.Size, Root: t.Tree.Root(), Settled: t.Settled}
}

func (t Tip) version() int {
	if t.Decodings > 0 {
		return mappedStateVersion
	}
	return stateVersion
}

// MayHold reports whether the log can have a revision of the window.
func (t Tip) MayHold(key record.Key) bool { return t.NewestStart != nil && key.Start <= *t.NewestStart }

func (t *Tip) hold(start record.Millis) {
	if !t.MayHold(record.Key{Start: start}) {
		t.NewestStart = new(start)
	}
}

func (w *Writer) profileHash() format.Hash { return sha256.Sum256(format.Canonical(w.Profile)) }

// storedTip returns the log's tip in the state. It is zero if there is none that this version can read.
func storedTip(state persistence.State, log format.LogID) (tip Tip, _ error) {
	values, err := state.Get(logScope(log), tipKey)
	if err != nil || json.Unmarshal(values[0], &tip) != nil || tip.Version != tip.version() {
		return Tip{}, err
	}
	return tip, nil
}

// cachedTip checks that the archive holds all that the state and the process have seen, and returns
// the state's tip. If that cannot be used, cachedTip deletes the log's state.
func (w *Writer) cachedTip(ctx context.Context) (Tip, error) {
	tip, err := storedTip(w.State, w.Log)
	if err != nil {
		return Tip{}, err
	}
	cached := mark{tip.Segments, tip.Head(w.Log)}
	header, err := w.requireHeld(ctx, cached)
	if seen := w.Guard.seen(w.Log); err == nil && seen.segments > 0 && seen != cached {
		_, err = w.requireHeld(ctx, seen)
	}
	if err != nil {
		return Tip{}, err
	}
	w.Guard.remember(cached)
	erasure := w.removals().LastErasure(w.Log)
	if tip.Segments > 0 && tip.Profile == w.profileHash() && header.Progress == tip.Progress && tip.Erasure >= erasure {
		return tip, nil
	}
	return Tip{Erasure: erasure}, w.State.Forget(w.scope())
}

// apply adds a durable segment to the state. It writes the tip last, so that Recover applies the
// segment again after a crash.
func (w *Writer) apply(tip Tip, segment *format.Segment) (Tip, error) {
	pairs := make([]persistence.Pair, 0, len(segment.Entries)+3)
	if segment.Pack != "" {
		pairs = append(pairs, packPair(segment))
	}
	for i := range segment.Entries {
		switch entry := &segment.Entries[i]; entry.Kind {
		case format.KindWindow:
			pairs = append(pairs, revisionPair(entry))
			tip.hold(entry.Window.Start)
		case format.KindErased:
			if erased, _ := w.removals().Erased(w.Log, entry.Index); erased.Window != nil {
				tip.hold(record.MillisOf(erased.Window.Start))
			} else if erased.Import != nil {
				tip.Unfinished = erased.Import.File()
			}
		case format.KindRejects:
			tip.RejectsThrough = entry.Rejects.OffsetEnd + 1
		case format.KindGap:
			tip.OffsetBase, tip.Unfinished = entry.Gap.OffsetBase, nil
		case format.KindImport:
			tip.Unfinished = entry.Import
		case format.KindMapping, format.KindSchema:
			pairs = append(pairs, persistence.Pair{Key: decodingKey(tip.Decodings), Value: entry.Raw})
			tip.Decodings++
		}
	}
	if tip.Unfinished != nil && !segment.Importing {
		pairs, tip.Unfinished = append(pairs, persistence.Pair{Key: importKey(tip.Unfinished), Value: []byte{1}}), nil
	}
	tip.Version, tip.Segments, tip.Tree = tip.version(), segment.Number+1, segment.Tree
	tip.Profile, tip.Settled, tip.Progress = w.profileHash(), segment.Head.Settled, segment.Progress
	w.Guard.remember(mark{tip.Segments, segment.Head.Head})
	encoded, err := json.Marshal(tip)
	if err != nil {
		return Tip{}, err
	}
	return tip, w.State.Put(w.scope(), append(pairs, persistence.Pair{Key: tipKey, Value: encoded})...)
}

func importKey(file *format.Import) []byte {
	return fmt.Appendf(nil, "i%s/%d", file.SHA256, file.Member)
}

// Imported reports whether the log holds a finished import of the file.
func (w *Writer) Imported(file *format.Import) (bool, error) {
	values, err := w.State.Get(w.scope(), importKey(file))
	return err == nil && values[0] != nil, err
}
