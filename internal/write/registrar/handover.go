package registrar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// CheckNotRetired refuses a key that has had its turn in the register. The error is of class fault.Evidence
// if the process's keys do not vouch for the entry that says so.
func (r *Registrar) CheckNotRetired(h register.History, key trust.Key) error {
	switch {
	case !h.Names(key) || h.Key() == key:
		return nil
	case !r.trusts(h):
		return fault.Evidencef("the register has replaced this key with %s, in a head that is not signed by a trusted key; if that was your doing, sign with the new key, and otherwise someone else has written to the archive",
			h.Key().Public("epochseal"))
	}
	return fault.Usagef("this key was retired, and a retired key never returns; the pipeline is now signed with %s; give that key%s",
		h.Key().Public("epochseal"), fault.CommandOnly(" with --signing-key"))
}

// HandOver makes next, whose public key is given, the register's key. First it ends every log with an empty
// segment under that key, on which no holder of the outgoing key will build. If the outgoing key is lost, it is
// nil. HandOver does nothing that it has done before, so it can be called again after a failure.
func (r *Registrar) HandOver(ctx context.Context, outgoing *register.Signer, next register.Signer, public string) error {
	return r.race(ctx, func(h register.History) error {
		if h.Key() == next.Key {
			return nil
		}
		if err := r.CheckHandOver(ctx, h, next.Key); err != nil {
			return err
		}
		logs, err := r.fenceAll(ctx, h.Logs(), next)
		if err != nil {
			return err
		}
		signers := []register.Signer{next}
		if outgoing != nil {
			signers = []register.Signer{*outgoing, next}
		}
		return r.append(ctx, h, register.Entry{Handover: &register.Handover{Key: public, Lost: outgoing == nil}}, logs, register.Lists{}, signers...)
	})
}

// CheckHandOver returns an error unless the process trusts all that the next key would vouch for. It writes nothing.
func (r *Registrar) CheckHandOver(ctx context.Context, h register.History, next trust.Key) error {
	if err := r.CheckNotRetired(h, next); err != nil {
		return err
	}
	seen, err := r.lastSeen(ctx)
	if err != nil {
		return err
	}
	if !r.trusts(h) && seen != h.Newest.Head.Head {
		return fault.Usagef("%w: it ends in a head by a key that this process was not given; %s", ErrNeedsKey, giveOutgoing)
	}
	logs, err := r.sumUp(ctx, h.Logs())
	if logs != nil && fault.ClassOf(err) == fault.Evidence && !r.trusts(h) {
		return fault.Usagef("%w: this process has not seen the last head of every log; %s", ErrNeedsKey, giveOutgoing)
	}
	return err
}

var giveOutgoing = fault.Wording{Command: "give the outgoing public key with --key, together with --replace-key", Library: "add the outgoing key to the earlier keys"}

func (r *Registrar) lastSeen(ctx context.Context) (register.Head, error) {
	if err := r.loading.take(ctx); err != nil {
		return register.Head{}, err
	}
	defer r.loading.release()
	return r.seen()
}

// fenceAll fences the logs until no new one has appeared, and returns them.
func (r *Registrar) fenceAll(ctx context.Context, before register.Logs, next register.Signer) (register.Logs, error) {
	var fenced []format.LogID
	for range maxRaces {
		logs, err := r.sumUp(ctx, before)
		if err != nil {
			return nil, err
		}
		open := slices.DeleteFunc(slices.Clone(logs), func(l register.LogState) bool { return slices.Contains(fenced, l.ID()) })
		if len(open) == 0 {
			return logs, nil
		}
		for _, state := range open {
			if err := r.fence(ctx, r.Catalog.Log(state.ID()), next); err != nil {
				return nil, err
			}
			fenced = append(fenced, state.ID())
		}
		before = logs
	}
	return nil, errors.New("running nodes keep starting new logs; stop them, and try again")
}

// fence makes sure that a log ends in a head that next has signed.
func (r *Registrar) fence(ctx context.Context, log archive.Log, next register.Signer) error {
	for range maxRaces {
		newest, err := log.Latest(ctx)
		if err != nil || next.Key.Signed(newest.Head.Note, newest.Head.Text()) {
			return err
		}
		if err := r.fenceAfter(ctx, log, newest, next); err != nil {
			return err
		}
	}
	return fmt.Errorf("a running node keeps extending log %s; stop it, and try again", log.ID)
}

// Fence makes sure that no commit which is under way can still extend a log.
func (r *Registrar) Fence(ctx context.Context, log archive.Log, signer register.Signer) error {
	newest, err := log.Latest(ctx)
	if err != nil {
		return err
	}
	return r.fenceAfter(ctx, log, newest, signer)
}

// fenceAfter writes an empty segment after newest, unless another writer is first.
func (r *Registrar) fenceAfter(ctx context.Context, log archive.Log, newest format.Header, signer register.Signer) error {
	trusted, err := log.BeforeFences(ctx, newest, r.Guard.Keys)
	if err != nil {
		return err
	}
	last, err := log.Segment(ctx, trusted.Number)
	if err == nil {
		err = r.Guard.CheckHead(r.State, last.Head)
	}
	if err != nil {
		return err
	}
	empty, err := format.Draft{Log: log.ID, Number: newest.Number + 1, Before: last.Tree, Settled: last.Head.Settled, Progress: last.Progress}.Sign(signer)
	if err != nil {
		return fmt.Errorf("sign the fence of log %s: %w", log.ID, err)
	}
	data := empty.Encode()
	if err := log.Archive.Create(ctx, log.ID.SegmentName(empty.Number), bytes.NewReader(data), int64(len(data))); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("fence off log %s: %w", log.ID, err)
	}
	return nil
}
