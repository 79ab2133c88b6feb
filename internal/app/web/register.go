package web

import (
	"context"
	"errors"

	"github.com/epochseal/epochseal/internal/archive"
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

// check returns an error unless the whole register holds. Call it after an excerpt is made, so that it
// covers all of that excerpt.
func (r registerReader) check(ctx context.Context) error {
	var h register.History
	select {
	case h = <-r.history:
		defer func() { r.history <- h }()
	case <-ctx.Done():
		return errRegisterUnread
	}
	// A listing also shows the entries behind a missing one.
	unread, err := r.Indexes(ctx, h.Size())
	for err == nil && len(unread) > 0 && h.Size() <= unread[len(unread)-1] {
		var s *register.Segment
		if s, err = r.Known(ctx, h.Size()); err == nil {
			err = h.Add(s)
		}
	}
	if f, broken := errors.AsType[finding.Finding](err); broken {
		return f.Classified()
	}
	if err != nil && ctx.Err() != nil {
		return errRegisterUnread
	}
	return err
}

var errRegisterUnread = errors.New("the register is still being read; try again")
