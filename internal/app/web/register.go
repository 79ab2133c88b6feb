package web

import (
	"context"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
)

// registerReader reads every entry of the register, once. An excerpt finds the handovers through each
// entry's own claim, so by itself it would miss one that a later entry by the retired key passes over.
type registerReader struct {
	archive.Register
	// history holds what has been read, except while a request is reading on.
	history chan register.History
}

func newRegisterReader(r archive.Register) registerReader {
	reader := registerReader{r, make(chan register.History, 1)}
	reader.history <- register.History{Pipeline: r.Pipeline}
	return reader
}

// check returns an error unless the whole register holds, and has at least so many entries.
func (r registerReader) check(ctx context.Context, least int64) error {
	var h register.History
	select {
	case h = <-r.history:
		defer func() { r.history <- h }()
	case <-ctx.Done():
		return errRegisterUnread
	}
	for {
		s, err := r.Segment(ctx, h.Size())
		switch {
		case errors.Is(err, fs.ErrNotExist) && h.Size() >= least:
			return nil
		case errors.Is(err, fs.ErrNotExist):
			return fault.Evidencef("%s is missing; run `epochseal verify`", register.SegmentName(r.Pipeline, h.Size()))
		case ctx.Err() != nil:
			return errRegisterUnread
		case err != nil:
			return err
		}
		if f, broken := errors.AsType[finding.Finding](h.Add(s)); broken {
			return f.Classified()
		}
	}
}

var errRegisterUnread = errors.New("the register is still being read; try again")
