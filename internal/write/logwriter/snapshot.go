package logwriter

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// Snapshot holds the records below the offset Next that the log does not account for yet.
type Snapshot struct {
	Next    int64
	Windows []OpenWindow // oldest first
	Rejects []record.Reject
	// Decodings is how many the log had when the snapshot was taken.
	Decodings int64
}

// OpenWindow is one window of a snapshot.
type OpenWindow struct {
	record.Key
	planner.History
	Buffer *window.Buffer
	// Latest is not saved. LoadSnapshot looks it up, because later commits may have changed it.
	Latest planner.Latest
}

func (w *OpenWindow) numbers() [6]*int64 {
	return [...]*int64{(*int64)(&w.Start), &w.First, &w.Last, &w.Records, (*int64)(&w.Opened), (*int64)(&w.Touched)}
}

// SaveSnapshot replaces the log's snapshot. Everything that was sealed below s.Next must be
// committed, so that the state is never ahead of the archive.
func (w *Writer) SaveSnapshot(s *Snapshot) error {
	return w.State.SaveSnapshot(w.scope(), func(out io.Writer) error {
		e := encoder{bufio.NewWriter(out)}
		e.numbers(s.Next, int64(len(s.Windows)), int64(len(s.Rejects)))
		for i := range s.Windows {
			open := &s.Windows[i]
			e.bytes([]byte(open.Station))
			for _, n := range open.numbers() {
				e.numbers(*n)
			}
			e.numbers(int64(open.Buffer.Len()))
			for t, line := range open.Buffer.All() {
				e.numbers(t.Sec, int64(t.Nsec))
				e.bytes(line)
			}
		}
		for _, reject := range s.Rejects {
			e.bytes(format.EncodeReject(reject))
		}
		if s.Decodings > 0 {
			e.numbers(s.Decodings)
		}
		return e.Flush()
	})
}

// LoadSnapshot returns the snapshot to resume from. If none was saved, or the log has overtaken
// it, the result is an empty snapshot at tip.Settled. An error also comes with that empty snapshot.
func (w *Writer) LoadSnapshot(tip Tip) (*Snapshot, error) {
	var s Snapshot
	err := w.State.LoadSnapshot(w.scope(), func(r io.Reader) error {
		d := &decoder{Reader: bufio.NewReader(r)}
		if s.Next = d.number(); s.Next > tip.Settled {
			d.snapshot(&s)
		}
		return d.err
	})
	if err == nil {
		err = w.fillLatest(s.Windows)
	}
	var decodings []format.Entry
	if err == nil {
		decodings, err = w.Decodings(tip)
	}
	if err == nil && s.Next > tip.Settled && !outdates(decodings, &s) {
		return &s, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return &Snapshot{Next: tip.Settled}, err
}

func (w *Writer) fillLatest(windows []OpenWindow) error {
	for part := range slices.Chunk(windows, 4096) {
		keys := make([]record.Key, len(part))
		for i := range part {
			keys[i] = part[i].Key
		}
		revisions, err := w.Revisions(keys...)
		if err != nil {
			return err
		}
		for i := range part {
			part[i].Latest = revisions[i].Latest()
		}
	}
	return nil
}

// encoder ignores write errors, because Flush reports the first one.
type encoder struct{ *bufio.Writer }

func (e encoder) numbers(numbers ...int64) {
	for _, n := range numbers {
		_, _ = e.Write(binary.AppendVarint(e.AvailableBuffer(), n))
	}
}

func (e encoder) bytes(b []byte) {
	e.numbers(int64(len(b)))
	_, _ = e.Write(b)
}

// decoder keeps its first error, and returns zeros from then on.
type decoder struct {
	*bufio.Reader
	scratch []byte
	err     error
}

func (d *decoder) snapshot(s *Snapshot) {
	windows, rejects := d.number(), d.number()
	for ; windows > 0 && d.err == nil; windows-- {
		open := OpenWindow{Key: record.Key{Station: string(d.bytes())}, Buffer: new(window.Buffer)}
		for _, n := range open.numbers() {
			*n = d.number()
		}
		for lines := d.number(); lines > 0 && d.err == nil; lines-- {
			t := record.Instant{Sec: d.number(), Nsec: int32(d.number())}
			line := d.bytes()
			if d.err == nil {
				open.Buffer.AddLine(t, line)
			}
		}
		s.Windows = append(s.Windows, open)
	}
	for ; rejects > 0 && d.err == nil; rejects-- {
		line := d.bytes()
		if d.err == nil {
			var reject record.Reject
			reject, d.err = format.ParseReject(line)
			s.Rejects = append(s.Rejects, reject)
		}
	}
	if more, _ := d.Peek(1); len(more) > 0 {
		s.Decodings = d.number()
	}
}

func (d *decoder) number() (n int64) {
	if d.err == nil {
		n, d.err = binary.ReadVarint(d)
	}
	return n
}

// bytes returns a slice that is valid until the next call.
func (d *decoder) bytes() []byte {
	size := d.number()
	if d.err == nil && (size < 1 || size > format.MaxRejectLineBytes) {
		d.err = errors.New("the snapshot is malformed")
	}
	if d.err != nil {
		return nil
	}
	d.scratch = slices.Grow(d.scratch[:0], int(size))[:size]
	_, d.err = io.ReadFull(d, d.scratch)
	return d.scratch
}
