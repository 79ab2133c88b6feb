package registrar

import (
	"context"
	"errors"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Summarize appends a summary of all logs and their index, unless the newest entry already is one of the same heads. A log
// that the process does not trust stays as the last entry has it, and is reported after the others are summed up.
func (r *Registrar) Summarize(ctx context.Context, signer register.Signer) error {
	return r.decide(ctx, signer, func(h register.History, d *register.Decisions) error {
		logs, refused := r.sumUp(ctx, h.Logs())
		if logs == nil || h.Newest.Entry.Summary != nil && slices.Equal(logs, h.Logs()) {
			return refused
		}
		root, err := r.index(ctx, h, d, logs)
		if err == nil {
			err = r.append(ctx, h, register.Entry{Summary: new(logs.Summary(root, d))}, logs, register.Lists{}, signer)
		}
		return errors.Join(err, refused)
	})
}

// sumUp brings a list up to date. With an error about one log that is not worth a retry, the list has that
// log as it was. With any other error, the list is nil.
func (r *Registrar) sumUp(ctx context.Context, before register.Logs) (logs register.Logs, refused error) {
	ids, err := r.Catalog.Logs(ctx)
	if err != nil {
		return nil, err
	}
	for _, state := range before {
		ids = append(ids, state.ID())
	}
	slices.SortFunc(ids, format.LogID.Compare)
	ids = slices.Compact(ids)
	// An entry in an older copy of the archive would fork the register.
	if err := r.Guard.RequireHeld(ctx, r.Catalog.Archive, r.State, ids); err != nil {
		return nil, err
	}
	for _, id := range ids {
		state, err := r.advance(ctx, r.Catalog.Log(id), before.Of(id))
		if err != nil && !fault.Permanent(err) {
			return nil, err
		}
		if err != nil {
			state, refused = before.Of(id), err
		}
		if state.Segments > 0 {
			logs = append(logs, state)
		}
	}
	return logs, refused
}

// advance returns the state of a log at its newest head, which the process must trust. That head vouches
// for all segments before it.
func (r *Registrar) advance(ctx context.Context, log archive.Log, before register.LogState) (register.LogState, error) {
	counted, newest := r.tally.skip(ctx, log, before)
	state, err := count(ctx, log, counted, func(s *format.Segment) error {
		newest = s.Header
		return nil
	})
	if err != nil || state == before {
		return state, err
	}
	if newest, err = log.BeforeFences(ctx, newest, r.Guard.Keys); err != nil {
		return state, err
	}
	state.Segments = max(newest.Number+1, before.Segments)
	return state, r.Guard.CheckHead(r.State, newest.Head)
}

// count adds the log's further segments to state, and calls visit with each.
func count(ctx context.Context, log archive.Log, state register.LogState, visit func(*format.Segment) error) (register.LogState, error) {
	for segment, err := range log.Segments(ctx, state.Segments) {
		if err == nil && !state.Continues(segment) {
			err = fault.Evidencef("%s does not continue the log that the register sums up; run `epochseal verify`", log.ID.SegmentName(segment.Number))
		}
		if err == nil {
			err = visit(segment)
		}
		if err != nil {
			return state, err
		}
		state = state.After(segment)
	}
	return state, nil
}
