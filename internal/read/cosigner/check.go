package cosigner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/verify"
)

// view is the register at one moment.
type view struct {
	newest *register.Segment
	// cosigned has the logs as of the last cosigned head, and claims what the entries since then say of them.
	cosigned  register.Logs
	claims    []verify.Claim
	profile   profile.Profile
	decisions *register.Decisions
	removals  *register.Removals
}

// check returns an error unless the view's newest head may be cosigned. It returns the memory's next Entries.
func (c *Cosigner) check(ctx context.Context, v view, verified Verified) (map[string]format.HexHash, error) {
	if err := c.watchLogs(ctx, slices.Concat(verified.Heads, v.cosigned.Heads(), v.logs().Heads())); err != nil {
		return nil, err
	}
	if v.newest == nil || v.newest.Entry.Summary == nil {
		return nil, fault.Haltf("%w: the register does not end in a summary; try again once the operator has written one", ErrNotYet)
	}
	// A statement is read as of its summary's time, so a later time would pass off a part of a period as the whole.
	if dated := v.newest.Entry.Time; dated.After(c.Clock.Now().Add(maxClockAhead)) {
		return nil, fault.Haltf("%w: the newest summary is dated %s, which is in the future; check your clock, and have the operator check theirs", ErrNotYet, dated.Format(time.RFC3339))
	}
	if err := c.checkFresh(v.newest.Logs); err != nil {
		return nil, err
	}
	passed := map[format.LogID]int64{}
	for _, head := range slices.Concat(verified.Heads, v.cosigned.Heads()) {
		passed[head.Log] = max(passed[head.Log], head.Size)
	}
	for _, claim := range v.claims {
		if err := c.checker.Claim(ctx, claim, passed[claim.ID()]); err != nil {
			return nil, err
		}
		passed[claim.ID()] = max(passed[claim.ID()], claim.Size)
	}
	head := v.newest.Head.Head
	if head == c.memory.lastHead().Head {
		return c.memory.Entries, nil
	}
	entries, err := c.checkRemovals(ctx, v)
	if err != nil || head == verified.Index {
		return entries, err
	}
	return entries, c.index.Check(ctx, c.Catalog, v.profile, v.decisions, v.newest)
}

func (v view) logs() register.Logs {
	if v.newest == nil {
		return nil
	}
	return v.newest.OwnLogs()
}

// readRegister checks the register's new entries, and that it extends the last cosigned head.
func (c *Cosigner) readRegister(ctx context.Context) (v view, err error) {
	last := c.memory.lastHead()
	err = c.checker.WithRegister(func(r *verify.Register) error {
		if err := errors.Join(r.CheckUnchanged(ctx), r.Read(ctx)); err != nil {
			return err
		}
		if r.Problem != nil {
			return r.Problem.Classified()
		}
		if last.Size > 0 {
			if _, unknown := r.Keys.NoteSigners(last.Note, last.Text()); unknown != nil && (r.Newest == nil || r.Start().Origin != last.Origin) {
				return fault.Usagef("%s is about a pipeline of this name that another key signs; use an auditor's key of its own for each operator", c.path)
			}
			if err := r.Holds(ctx, last.Head, "this auditor's last cosignature"); err != nil {
				return err
			}
		}
		for _, state := range r.Logs() {
			if was := r.StateOf(state.ID(), last.Size); was.Size > 0 {
				v.cosigned = append(v.cosigned, was)
			}
		}
		v.newest, v.claims, v.removals = r.Newest, r.ClaimsFrom(last.Size), r.Removals()
		if r.Newest != nil && r.Newest.Head.Head != last.Head {
			v.profile, v.decisions = r.Start().Profile, r.DecisionsAt(r.Size())
		}
		return nil
	})
	return v, err
}

// watchLogs checks that each log extends the given heads and those that were seen before, and records its newest.
func (c *Cosigner) watchLogs(ctx context.Context, known []format.Head) error {
	logs, err := c.Catalog.Logs(ctx)
	if err != nil {
		return err
	}
	for _, sightings := range c.memory.Seen {
		known = append(known, sightings[len(sightings)-1].head())
	}
	earlier := map[format.LogID][]format.Head{}
	for _, log := range logs {
		earlier[log] = nil
	}
	for _, head := range known {
		earlier[head.Log] = append(earlier[head.Log], head)
	}
	var newest []format.SignedHead
	for _, log := range slices.SortedFunc(maps.Keys(earlier), format.LogID.Compare) {
		head, err := c.checker.Newest(ctx, log, earlier[log]...)
		if err == nil {
			newest = append(newest, head)
		} else if !errors.Is(err, verify.ErrNoEntry) {
			return err
		}
	}
	return c.record(newest)
}

func (c *Cosigner) record(heads []format.SignedHead) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	next, changed := c.memory, false
	next.Seen = maps.Clone(next.Seen)
	var at time.Time
	if len(next.Seen) > 0 {
		at = c.Clock.Now().UTC()
	}
	for _, head := range heads {
		changed = next.see(head, at, c.MaxLag) || changed
	}
	if !changed {
		return nil
	}
	if err := next.write(c.path); err != nil {
		return err
	}
	c.memory = next
	return nil
}

// checkFresh refuses a summary that lacks a head that was seen too long ago. An operator could otherwise
// have a summary cosigned that stops just short of an excursion.
func (c *Cosigner) checkFresh(summary register.Logs) error {
	for _, origin := range slices.Sorted(maps.Keys(c.memory.Seen)) {
		sightings := c.memory.Seen[origin]
		i := due(sightings, c.Clock.Now(), c.MaxLag)
		if i < 0 {
			continue
		}
		if seen := sightings[i].head(); summary.Of(seen.Log).Head().Compare(seen) < 0 {
			when := "when it began"
			if !sightings[i].Time.IsZero() {
				when = "at " + sightings[i].Time.Format(time.RFC3339)
			}
			return fault.Haltf("%w: the newest summary is stale, since it lacks the head of size %d of log %s, which this auditor saw %s; try again once the operator has written the next",
				ErrNotYet, seen.Size, seen.Log, when)
		}
	}
	return nil
}
