package window

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/epochseal/epochseal/internal/format/record"
)

// These causes of violations have a fixed text.
const (
	causeEmpty    = "the payload has no records"
	causeUnended  = "the last line has no newline"
	causeTooLong  = "the line is over 1 MiB"
	causeRepeated = "the record repeats the one before it"
	causeUnsorted = "the record belongs before the one that precedes it"
)

// Lines yields the records of a payload, each valid until the next. It ends with an error if
// reading fails, or at a record that is not canonical or not in order.
func (r *Rules) Lines(payload io.Reader) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		c := r.open(payload)
		defer c.close()
		for c.next() {
			if !yield(c.line, nil) {
				return
			}
		}
		if c.err != nil {
			yield(Line{}, c.err)
		}
	}
}

// cursor reads a payload line by line, checking the form and order of its records.
type cursor struct {
	line    Line // the current line; its Text is nil after the last one
	station []byte
	number  int64 // the number of the current line, from 1
	err     error

	rules  *Rules
	worker *worker   // provides the checker and the buffers
	input  io.Reader // nil once it has ended
	unread []byte
}

// open returns a cursor before the first line of payload, which may be nil.
func (r *Rules) open(payload io.Reader) cursor {
	if payload == nil {
		return cursor{}
	}
	return cursor{rules: r, worker: r.acquire(), input: payload}
}

func (c *cursor) close() {
	if c.worker != nil {
		c.rules.release(c.worker)
	}
}

// values returns the aggregated fields of the current line.
func (c *cursor) values() [][]byte { return c.worker.checker.Values }

// next moves to the next line, and reports whether there is one. If not, err says why.
func (c *cursor) next() bool {
	if c.advance() || c.err == nil && c.fill() && c.advance() {
		return true
	}
	c.line = Line{}
	return false
}

// advance moves to the next line if c.unread holds all of it.
func (c *cursor) advance() bool {
	end := bytes.IndexByte(c.unread, '\n')
	if end < 0 {
		return false
	}
	text := c.unread[:end]
	fields, err := c.worker.checker.Check(text)
	if err != nil {
		return c.fail(err.Error())
	}
	if c.number > 0 {
		if order := c.line.compare(fields.Time, text); order == 0 {
			return c.fail(causeRepeated)
		} else if order > 0 {
			return c.fail(causeUnsorted)
		}
	}
	c.line.Time, c.line.Text, c.station, c.unread = fields.Time, text, fields.Station, c.unread[end+1:]
	c.number++
	return true
}

// fill reads until c.unread holds a complete line, and reports whether it does.
func (c *cursor) fill() bool {
	if c.input != nil {
		w := c.worker
		w.last = append(w.last[:0], c.line.Text...)
		c.line.Text = w.last
		w.block = append(w.block[:0], c.unread...)
		for found := false; !found && c.input != nil && len(w.block) <= record.MaxBytes; {
			found = bytes.IndexByte(c.read(), '\n') >= 0
		}
		c.unread = w.block
	}
	switch {
	case c.err != nil:
		c.unread = nil
		return false
	case len(c.unread) == 0:
		return false
	case bytes.IndexByte(c.unread, '\n') >= 0:
		return true
	case len(c.unread) > record.MaxBytes:
		return c.fail(causeTooLong)
	}
	return c.fail(causeUnended)
}

// read appends input to the worker's block, and returns the new bytes.
func (c *cursor) read() []byte {
	w, start := c.worker, len(c.worker.block)
	w.block = slices.Grow(w.block, max(blockBytes-start, blockBytes/2))
	n, err := 0, error(nil)
	// io.ReadFull would hide a reader's own io.ErrUnexpectedEOF.
	for ; err == nil && len(w.block) < cap(w.block); w.block = w.block[:len(w.block)+n] {
		n, err = c.input.Read(w.block[len(w.block):cap(w.block)])
	}
	if err != nil {
		c.input = nil
		if !errors.Is(err, io.EOF) {
			c.err = err
		}
	}
	return w.block[start:]
}

// fail ends the cursor with a violation in the line after the current one.
func (c *cursor) fail(cause string) bool {
	c.err, c.input, c.unread = violation(c.number+1, cause), nil, nil
	return false
}
