package window

import (
	"fmt"
	"io"
	"slices"

	"github.com/epochseal/epochseal/internal/format/record"
)

// Seal merges the records in b with those in previous, and writes the payload to out. previous is
// the payload of the last revision, or nil. b is not modified.
func (r *Rules) Seal(b *Buffer, previous io.Reader, out io.Writer) (Summary, error) {
	w := r.acquire()
	defer r.release(w)
	w.order.sort(b)
	old := r.open(previous)
	defer old.close()

	more := old.next()
	for _, p := range w.order.places {
		t, text, spans := w.order.line(p)
		for ; more && old.line.compare(t, text) < 0; more = old.next() {
			if err := w.emit(old.line.Time, old.line.Text, old.values(), out); err != nil {
				return Summary{}, err
			}
		}
		if more && old.line.compare(t, text) == 0 {
			continue
		}
		if old.err != nil {
			break
		}
		if err := w.findValues(text, spans); err != nil {
			return Summary{}, err
		}
		if err := w.emit(t, text, w.checker.Values, out); err != nil {
			return Summary{}, err
		}
	}
	for ; more; more = old.next() {
		if err := w.emit(old.line.Time, old.line.Text, old.values(), out); err != nil {
			return Summary{}, err
		}
	}
	if old.err != nil {
		return Summary{}, fmt.Errorf("reading the previous revision: %w", old.err)
	}
	return w.finishOutput(out)
}

// Prune removes from b all duplicates, and all records that are in the payload previous, which may
// be nil. It reads only as much of previous as it needs. On an error, b is unchanged.
func (r *Rules) Prune(b *Buffer, previous io.Reader) error {
	w := r.acquire()
	defer r.release(w)
	w.order.sort(b)
	old := r.open(previous)
	defer old.close()

	fresh, more := w.order.places[:0], old.next()
	for _, p := range w.order.places {
		t, text, _ := w.order.line(p)
		for more && old.line.compare(t, text) < 0 {
			more = old.next()
		}
		if !more || old.line.compare(t, text) != 0 {
			fresh = append(fresh, p)
		}
	}
	if old.err != nil {
		return fmt.Errorf("reading the previous revision: %w", old.err)
	}
	if len(fresh) < b.Len() {
		slices.SortFunc(fresh, byArrival)
		b.retain(fresh)
	}
	return nil
}

// findValues sets the checker's Values from a buffered record. It parses the record only if that has
// no spans, or if further fields are aggregated than when it was decoded.
func (w *worker) findValues(text []byte, spans record.Spans) error {
	if values := w.checker.Values; len(spans) == len(values)*record.SpanBytes {
		for i := range values {
			values[i] = spans.Value(i, text)
		}
	} else if err := w.checker.Extract(text); err != nil {
		return fmt.Errorf("a buffered record is damaged: %w", err)
	}
	return nil
}

// emit appends a line to the payload that is being written.
func (w *worker) emit(t record.Instant, text []byte, values [][]byte, out io.Writer) error {
	if len(w.block)+len(text) >= blockBytes {
		if err := w.flush(out); err != nil {
			return err
		}
	}
	start := len(w.block)
	w.block = append(append(w.block, text...), '\n')
	w.count(t, w.block[start:len(w.block)-1], values)
	return nil
}

func (w *worker) flush(out io.Writer) error {
	if len(w.block) == 0 {
		return nil
	}
	w.hash(w.block)
	if _, err := out.Write(w.block); err != nil {
		return fmt.Errorf("writing the payload: %w", err)
	}
	w.block = w.block[:0]
	return nil
}

func (w *worker) finishOutput(out io.Writer) (Summary, error) {
	if err := w.flush(out); err != nil {
		return Summary{}, err
	}
	return w.finish(), nil
}
