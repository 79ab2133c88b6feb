package window

import (
	"fmt"
	"io"

	"github.com/epochseal/epochseal/internal/format/record"
)

// Union merges payloads, which are one window's parts in several partitions. It writes the payload
// of all their distinct records to out.
func Union(rules *Rules, payloads []io.Reader, out io.Writer) (Summary, error) {
	w := rules.acquire()
	defer rules.release(w)
	err := rules.Merge(payloads, func(t record.Instant, text []byte, values [][]byte) error { return w.emit(t, text, values, out) })
	if err != nil {
		return Summary{}, err
	}
	return w.finishOutput(out)
}

// Merge calls visit with each distinct record of a window's parts, in order, and with the text of each
// field that the profile aggregates. Both are valid only during the call. It reads each part to its end.
func (r *Rules) Merge(payloads []io.Reader, visit func(t record.Instant, text []byte, values [][]byte) error) error {
	parts := make([]cursor, len(payloads))
	defer func() {
		for i := range parts {
			parts[i].close()
		}
	}()
	for i, payload := range payloads {
		parts[i] = r.open(payload)
		parts[i].next()
	}
	for {
		var least *cursor
		for i := range parts {
			part := &parts[i]
			if least != nil && part.line.Text != nil && part.line.Compare(least.line) == 0 {
				part.next()
			}
			if part.err != nil {
				return fmt.Errorf("reading part %d of the window: %w", i+1, part.err)
			}
			if part.line.Text != nil && (least == nil || part.line.Compare(least.line) < 0) {
				least = part
			}
		}
		if least == nil {
			return nil
		}
		if err := visit(least.line.Time, least.line.Text, least.values()); err != nil {
			return err
		}
		least.next()
	}
}
