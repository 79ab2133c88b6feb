package registrar

import (
	"cmp"
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// Start creates the register, or else checks that it has the origin and the predecessor that were asked
// for. Start.Origin may be empty, and Start.EarlierKeys is filled in. If an earlier key of the pipeline is not
// among the pinned ones, the error wraps ErrNeedsKey.
func (r *Registrar) Start(ctx context.Context, start register.Start, signer register.Signer) error {
	return r.race(ctx, func(h register.History) (err error) {
		if h.Newest != nil {
			return Confirm(h, start.Origin, start.Continues)
		}
		entry := start
		entry.Origin = cmp.Or(entry.Origin, register.DefaultOrigin(h.Pipeline, signer.Key))
		var logs register.Logs
		if entry.Continues != nil {
			logs, err = r.predecessorLogs(ctx, entry.Continues.Pipeline, signer.Key)
		} else {
			logs, entry.EarlierKeys, err = r.existingLogs(ctx, signer.Key)
		}
		if err != nil && r.started(ctx) {
			return errOvertaken
		} else if err != nil {
			return err
		}
		return r.append(ctx, h, register.Entry{Start: &entry}, logs, register.Lists{}, signer)
	})
}

// Confirm returns an error if the register has another origin or predecessor than those that are given.
func Confirm(h register.History, origin string, continues *register.Predecessor) error {
	switch {
	case h.Newest == nil:
	case origin != "" && origin != h.Start().Origin:
		return fault.Usagef("the register's origin is fixed: it is %s; leave out %s", h.Start().Origin, fault.Flag("origin"))
	case continues != nil && (h.Start().Continues == nil || h.Start().Continues.Pipeline != continues.Pipeline):
		return errNotNew(h.Pipeline)
	}
	return nil
}

func errNotNew(pipeline string) error {
	return fault.Usagef("pipeline %s exists, and only a new one can continue another; give a new name with %s", pipeline, fault.Flag("pipeline"))
}

// existingLogs returns the logs that were sealed before there was a register, and the pinned keys other
// than own that signed any of their segments.
func (r *Registrar) existingLogs(ctx context.Context, own trust.Key) (logs register.Logs, earlier []string, _ error) {
	signed := map[trust.Key]bool{}
	logs, err := readLogs(ctx, r.Catalog, func(s *format.Segment) error {
		signers, err := r.Pinned.Signers(s.Head)
		if err != nil {
			return fault.Usagef("%w: a key that this process was not given signed %s; to start the register, %s", ErrNeedsKey,
				s.Head.Log.SegmentName(s.Number), fault.Wording{Command: "give each earlier public key with --key", Library: "add each earlier key to the earlier keys"})
		}
		signed[signers[0]] = signed[signers[0]] || !slices.Contains(signers, own)
		return nil
	})
	for _, public := range r.Pinned.Public() {
		if key, _ := trust.ParseKey(public); signed[key] {
			earlier = append(earlier, public)
		}
	}
	return logs, earlier, err
}

// CheckSuccession returns the error that Start would about continuing a pipeline, and writes nothing.
func (r *Registrar) CheckSuccession(ctx context.Context, old *register.Predecessor, own trust.Key) error {
	h, err := r.Load(ctx)
	if old == nil || err != nil || h.Newest != nil {
		return err
	}
	if _, err = r.predecessorLogs(ctx, old.Pipeline, own); err != nil && r.started(ctx) {
		return nil
	}
	return err
}

// started reports whether there is a register. Another node may start it, and then its logs, at any time.
func (r *Registrar) started(ctx context.Context) bool {
	size, _ := r.Catalog.Register().Size(ctx, 0)
	return size > 0
}

// predecessorLogs returns the logs of the named pipeline, each of which must end in a trusted head.
func (r *Registrar) predecessorLogs(ctx context.Context, pipeline string, key trust.Key) (register.Logs, error) {
	if own, err := r.Catalog.Logs(ctx); err != nil || len(own) > 0 {
		return nil, cmp.Or(err, errNotNew(r.Catalog.Pipeline))
	}
	old := archive.Catalog{Archive: r.Catalog.Archive, Pipeline: pipeline}
	h, err := old.Register().History(ctx)
	if err != nil && !fault.Permanent(err) {
		return nil, err
	}
	if h.After(key) != nil {
		return nil, fault.Usagef("pipeline %s has retired this key, and a retired key never returns; continue it with its current key, %s", pipeline, h.Key().Public("epochseal"))
	}
	keys, _ := h.Trust(r.Pinned) // A register that does not hold may be the very reason to start anew.
	newest := map[format.LogID]format.SignedHead{}
	logs, err := readLogs(ctx, old, func(s *format.Segment) error {
		newest[s.Head.Log] = s.Head
		return nil
	})
	for _, state := range logs {
		if _, untrusted := keys.Signers(newest[state.ID()]); untrusted != nil {
			return nil, fault.Usagef("log %s of pipeline %s ends in a head that none of this process's keys signed; sign with that pipeline's key, or %s; if no key of yours signed it, restore that log from a backup",
				state.ID(), pipeline, fault.Wording{Command: "give its public half with --key", Library: "add it to the earlier keys"})
		}
	}
	return logs, err
}

// readLogs counts every log of a pipeline from its first segment.
func readLogs(ctx context.Context, c archive.Catalog, visit func(*format.Segment) error) (logs register.Logs, _ error) {
	ids, err := c.Logs(ctx)
	for i := 0; i < len(ids) && err == nil; i++ {
		var state register.LogState
		if state, err = count(ctx, c.Log(ids[i]), register.EmptyLog(ids[i]), visit); state.Segments > 0 {
			logs = append(logs, state)
		}
	}
	if err != nil {
		return nil, err
	}
	return logs, nil
}
