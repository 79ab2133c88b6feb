package logwriter

import (
	"encoding/binary"
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/planner"
	"github.com/epochseal/epochseal/persistence"
)

// Revision is a window's latest committed revision. It is zero for a window that was never sealed.
type Revision struct {
	Count                  int64 // how many revisions the window has
	OffsetStart, OffsetEnd int64
	Records                int64
	Payload                format.Payload
	// Removed is set if a removal has taken the window. Only OffsetEnd then matters, and its next revision is 0.
	Removed bool
}

// Latest returns the part of r that the planner needs.
func (r Revision) Latest() planner.Latest {
	return planner.Latest{Revisions: r.Count, OffsetEnd: r.OffsetEnd, PayloadBytes: r.Payload.Bytes}
}

// RevisionOf returns the revision that a window entry commits.
func RevisionOf(entry *format.Entry) Revision {
	w := entry.Window
	return Revision{w.Revision + 1, w.OffsetStart, w.OffsetEnd, w.Records, entry.Payload, false}
}

func (r *Revision) numbers() [6]*int64 {
	return [...]*int64{&r.Count, &r.OffsetStart, &r.OffsetEnd, &r.Records, &r.Payload.Bytes, &r.Payload.Offset}
}

// appendWindowKey puts the start before the station, so a live stream writes keys in rising order.
func appendWindowKey(b []byte, key record.Key) []byte {
	return append(binary.BigEndian.AppendUint64(append(b, 'w'), uint64(key.Start)), key.Station...)
}

func revisionPair(entry *format.Entry) persistence.Pair {
	r := RevisionOf(entry)
	b := appendWindowKey(make([]byte, 0, 80+len(entry.Window.Station)+len(r.Payload.Path)), entry.Window.Key)
	keyBytes := len(b)
	for _, n := range r.numbers() {
		b = binary.AppendUvarint(b, uint64(*n))
	}
	b = append(append(b, r.Payload.SHA256[:]...), r.Payload.Path...)
	return persistence.Pair{Key: slices.Clip(b[:keyBytes]), Value: b[keyBytes:]}
}

func decodeRevision(b []byte) (r Revision, ok bool) {
	for _, n := range r.numbers() {
		value, size := binary.Uvarint(b)
		if size <= 0 {
			return r, false
		}
		*n, b = int64(value), b[size:]
	}
	r.Payload.Path = string(b[copy(r.Payload.SHA256[:], b):])
	return r, r.Payload.Path != ""
}

// Revisions returns the latest committed revision of each window.
func (w *Writer) Revisions(windows ...record.Key) ([]Revision, error) {
	keys := make([][]byte, len(windows))
	for i, window := range windows {
		keys[i] = appendWindowKey(make([]byte, 0, 9+len(window.Station)), window)
	}
	values, err := w.State.Get(w.scope(), keys...)
	if err != nil {
		return nil, err
	}
	revisions := make([]Revision, len(windows))
	for i, value := range values {
		var ok bool
		if revisions[i], ok = decodeRevision(value); !ok && value != nil {
			return nil, errStateDamaged
		}
		if revisions[i], err = w.afterRemovals(windows[i], revisions[i]); err != nil {
			return nil, err
		}
	}
	return revisions, nil
}

var errStateDamaged = fault.Haltf("the state folder is damaged; delete it, and it is rebuilt from the archive")
