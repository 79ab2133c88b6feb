package archive

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Under reads the segment of the entry at index, and proves that head covers it.
func (r Register) Under(ctx context.Context, head register.Head, index int64) (*register.Segment, error) {
	s, err := r.Known(ctx, index)
	if err != nil {
		return nil, err
	}
	var path format.Path
	if s.Head.Size < head.Size {
		if path, err = r.Extension(ctx, s.Head.Size, head.Size); err != nil {
			return nil, err
		}
	}
	if tlog.CheckTree(tlog.TreeProof(path), head.Size, head.Root, s.Head.Size, s.Head.Root) != nil {
		return nil, Damaged(r.name(index), "is not of the register that has the head of size %d; run `epochseal verify`", head.Size)
	}
	return s, nil
}

// ReadDecisions brings d up to the given entry of the register. It reads only the decisions that d lacks.
// After an error, d is of no further use.
func (r Register) ReadDecisions(ctx context.Context, upTo *register.Segment, d *register.Decisions) error {
	var lacking []*register.Segment
	for index := upTo.LastDecision(); index > d.Last; {
		s, err := r.Under(ctx, upTo.Head.Head, index)
		if err == nil && (!s.Entry.IsDecision() || s.Entry.Decision >= index) {
			err = Damaged(r.name(index), "is not the entry of kind index, correction or removal that a later one says it is; run `epochseal verify`")
		}
		if err != nil {
			return err
		}
		lacking, index = append(lacking, s), s.Entry.Decision
	}
	for _, s := range slices.Backward(lacking) {
		if f, broken := errors.AsType[finding.Finding](d.Add(s)); broken {
			return f.Classified()
		}
	}
	return nil
}

// Decisions returns what the register has decided by now, as the archive states it. It is empty if there is no register.
func (r Register) Decisions(ctx context.Context) (*register.Decisions, error) {
	d := new(register.Decisions)
	size, err := r.Size(ctx, 0)
	if err != nil || size == 0 {
		return d, err
	}
	newest, err := r.Known(ctx, size-1)
	if err != nil {
		return d, err
	}
	return d, r.ReadDecisions(ctx, newest, d)
}

// Removals returns what the register has removed by now, as the archive states it.
func (r Register) Removals(ctx context.Context) (*register.Removals, error) {
	return new(RemovalWatch).Now(ctx, r)
}

// RemovalWatch follows the removals of one register, as the archive states them. The zero value has read
// nothing. It is safe for concurrent use.
type RemovalWatch struct {
	mu        sync.Mutex
	read      bool
	size      int64
	decisions register.Decisions
}

// Now returns the removals so far. That takes one request if the register has not grown. A register that does not
// hold removes nothing more, and is left for verify to report.
func (w *RemovalWatch) Now(ctx context.Context, r Register) (*register.Removals, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	size, err := r.Size(ctx, w.size)
	w.read = w.read || err == nil && size == 0
	if err != nil || size == w.size {
		return w.decisions.Removals(), err
	}
	newest, err := r.Known(ctx, size-1)
	if err == nil {
		err = r.ReadDecisions(ctx, newest, &w.decisions)
	}
	if err == nil || fault.Permanent(err) {
		w.read, w.size, err = true, size, nil
	}
	return w.decisions.Removals(), err
}

// Mark makes a segment's entries what the removals leave of them. It reads the register at its first call,
// and then as MarkRemoved needs.
func (w *RemovalWatch) Mark(ctx context.Context, r Register, s *format.Segment) error {
	w.mu.Lock()
	read, removals := w.read, w.decisions.Removals()
	w.mu.Unlock()
	now := func() (*register.Removals, error) { return w.Now(ctx, r) }
	if !read {
		var err error
		if removals, err = now(); err != nil {
			return err
		}
	}
	return MarkRemoved(s, removals, now)
}

// MarkRemoved makes a segment's entries what the removals leave of them. A stub that the known ones cannot explain
// may be of a new erasure, so it then goes by those that now returns.
func MarkRemoved(s *format.Segment, known *register.Removals, now func() (*register.Removals, error)) error {
	if known.MarkAll(s) == nil {
		return nil
	}
	removals, err := now()
	if err != nil {
		return err
	}
	return removals.MarkAll(s)
}

// RemovalsUnder returns what was removed under a head that the caller has checked.
func (r Register) RemovalsUnder(ctx context.Context, head register.Head) (*register.Removals, error) {
	var d register.Decisions
	newest, err := r.Under(ctx, head, head.Size-1)
	if err == nil {
		err = r.ReadDecisions(ctx, newest, &d)
	}
	return d.Removals(), err
}
