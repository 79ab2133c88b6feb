package verify

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// Register checks every entry of a register that may be growing, and keeps what the other checks need of
// them: the keys that count, and what the entries claim of each log. One goroutine at a time uses it.
type Register struct {
	register.History
	// Keys are those that count for the verifier who pinned the keys that NewRegister got.
	Keys trust.Keys
	// Problem is why the register does not hold from some entry on, or nil.
	Problem *finding.Finding

	store   archive.Register
	pinned  trust.Keys
	passed  int64 // how many entries come before those in entries, which is 0 unless the register was skimmed
	entries []registered
	claims  map[format.LogID][]Claim // each differs from the one before
	listed  bool
	// decided has the entries of kind index, correction and removal, and decisions what they add up to.
	decided   []*register.Segment
	decisions register.Decisions
	summary   *register.Segment // the newest, or nil
	// untrusted says where trust ends. Reading goes on past that, since a later key may be pinned.
	untrusted error
}

type registered struct {
	root format.Hash
	time time.Time
}

// Claim is what the register's entry at Index says of a log.
type Claim struct {
	Index int64
	register.LogState
}

// NewRegister returns a Register that has read nothing yet.
func NewRegister(c archive.Catalog, pinned trust.Keys) *Register {
	return &Register{
		History: register.History{Pipeline: c.Pipeline}, Keys: pinned,
		store: c.Register(), pinned: pinned, claims: map[format.LogID][]Claim{},
	}
}

// Read takes the entries that are new, as far as they hold. It sets Problem, and returns only the errors
// that are worth a retry.
func (r *Register) Read(ctx context.Context) error {
	end, err := r.end(ctx)
	for err == nil && r.Size() < end {
		err = r.readBatch(ctx, min(end-r.Size(), aheadSegments))
	}
	r.Problem = nil
	if f, found := finding.FromError(format.LogID{}, cmp.Or(err, r.untrusted)); found {
		r.Problem, r.listed = &f, err == nil
		return nil
	}
	return err
}

// end returns the register's size. The first call lists the segments, so as to notice a hole.
func (r *Register) end(ctx context.Context) (int64, error) {
	if r.listed {
		return r.store.Size(ctx, r.Size())
	}
	indexes, err := r.store.Indexes(ctx, r.Size())
	if r.listed = err == nil; len(indexes) == 0 {
		return r.Size(), err
	}
	return indexes[len(indexes)-1] + 1, err
}

func (r *Register) readBatch(ctx context.Context, count int64) error {
	first, segments, errs := r.Size(), make([]*register.Segment, count), make([]error, count)
	var reads sync.WaitGroup
	for i := range count {
		reads.Go(func() { segments[i], errs[i] = r.store.Segment(ctx, first+i) })
	}
	reads.Wait()
	for i, s := range segments {
		err := errs[i]
		if errors.Is(err, fs.ErrNotExist) {
			err = register.Findingf(finding.Missing, r.Pipeline, first+int64(i), "the segment is gone, though later ones exist")
		} else if err == nil {
			next := r.History
			if err = next.Add(s); err == nil {
				err = r.take(next, s)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// take records s, which next has accepted as its newest entry.
func (r *Register) take(next register.History, s *register.Segment) error {
	if err := r.decisions.Add(s); err != nil {
		return err
	}
	if s.Entry.IsDecision() {
		r.decided = append(r.decided, s)
	} else if s.Entry.Summary != nil {
		r.summary = s
	}
	if len(next.Chain) > len(r.Chain) {
		r.Keys, r.untrusted = next.Trust(r.pinned)
	}
	before := r.Logs()
	for _, state := range next.Logs() {
		if state != before.Of(state.ID()) {
			r.claims[state.ID()] = append(r.claims[state.ID()], Claim{s.Index(), state})
		}
	}
	r.History, r.entries = next, append(r.entries, registered{s.Head.Root, s.Entry.Time})
	return nil
}

// Removals returns what the entries that were read have removed.
func (r *Register) Removals() *register.Removals { return r.decisions.Removals() }

// Head returns the register's head of the given size, which must not be above Size.
func (r *Register) Head(size int64) register.Head {
	return register.Head{Origin: r.Start().Origin, Size: size, Root: r.entries[size-1-r.passed].root}
}

// StateOf returns what the register's head of the given size says of a log.
func (r *Register) StateOf(log format.LogID, size int64) register.LogState {
	claims := r.claims[log]
	if i := sort.Search(len(claims), func(i int) bool { return claims[i].Index >= size }); i > 0 {
		return claims[i-1].LogState
	}
	return register.EmptyLog(log)
}

// ClaimsFrom returns, log by log and in order, what the entries from index on say that is new.
func (r *Register) ClaimsFrom(index int64) (claims []Claim) {
	for _, state := range r.Logs() {
		all := r.claims[state.ID()]
		claims = append(claims, all[sort.Search(len(all), func(i int) bool { return all[i].Index >= index }):]...)
	}
	return claims
}

// named returns the log's heads at each change of key and in the newest entry, if the register holds.
func (r *Register) named(log format.LogID) (heads []format.Head) {
	if r.Newest == nil || r.untrusted != nil {
		return nil
	}
	for _, s := range append(slices.Clip(r.Chain), r.Newest) {
		if state := s.Logs.Of(log); state.Size > 0 {
			heads = append(heads, state.Head())
		}
	}
	return heads
}

// Holds checks that the register has a head that was seen elsewhere, which holder names. If it does not,
// the error holds a finding.
func (r *Register) Holds(ctx context.Context, head register.Head, holder string) error {
	if err := r.reach(ctx, head.Size, holder); err != nil || r.Size() < head.Size {
		return err
	}
	own, err := r.anyHead(ctx, head.Size)
	if err != nil {
		return err
	}
	if own.Origin != head.Origin {
		return finding.Newf(finding.Forked, format.LogID{}, "%s has a head of the register %s, and the archive's register is %s", holder, head.Origin, own.Origin)
	} else if own != head {
		return finding.Newf(finding.Forked, format.LogID{}, "%s has a head of the register of size %d whose root is not that of the archive's: history was rewritten", holder, head.Size)
	}
	return nil
}

// reach reads up to the given size. The error holds a finding if the register ends before it, and is nil
// if Problem already says why.
func (r *Register) reach(ctx context.Context, size int64, holder string) error {
	if size > r.Size() && r.Problem == nil {
		if err := r.Read(ctx); err != nil {
			return err
		}
	}
	if size > r.Size() && r.Problem == nil {
		return finding.Newf(finding.RolledBack, format.LogID{}, "the archive's register ends at size %d, but %s has a head of size %d", r.Size(), holder, size)
	}
	return nil
}

// CheckUnchanged checks that the archive still has the newest entry that was read.
func (r *Register) CheckUnchanged(ctx context.Context) error {
	if r.Newest == nil {
		return nil
	}
	s, err := r.store.Segment(ctx, r.Newest.Index())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return register.Findingf(finding.RolledBack, r.Pipeline, r.Newest.Index(), "the segment was there, and is gone")
	case err == nil && s.Head.Head != r.Newest.Head.Head:
		return register.Findingf(finding.Forked, r.Pipeline, r.Newest.Index(), "the segment was replaced by another")
	}
	return err
}

// compareClaim returns the finding, if any, about a claim that names the log's segment with the given
// header. Actual is the log's state up to that segment, or nil if it was not counted.
func compareClaim(c Claim, h *format.Header, actual *register.LogState) (_ finding.Finding, broken bool) {
	switch {
	case c.Head() != h.Head.Head:
		return finding.Newf(finding.Forked, c.ID(), "entry %d of the register has a head of size %d that is not that of the archive's segment %d", c.Index, c.Size, h.Number), true
	case actual != nil && actual.Mappings != c.Mappings:
		return finding.Newf(finding.Invalid, c.ID(), "entry %d of the register counts %s; the log has %d", c.Index, text.Count(c.Mappings, "mapping"), actual.Mappings), true
	case actual != nil && *actual != c.LogState:
		return finding.Newf(finding.Invalid, c.ID(), "entry %d of the register counts %d gaps and %d rejects, with offset base %d; the log has %d, %d and %d",
			c.Index, c.Gaps, c.Rejects, c.OffsetBase, actual.Gaps, actual.Rejects, actual.OffsetBase), true
	}
	return finding.Finding{}, false
}

// checkStart returns the findings about a log's entry 0 in the light of the register's start.
func (r *Register) checkStart(log format.LogID, first *format.ProfileEntry) (findings []finding.Finding) {
	if r.Newest == nil || first == nil {
		return nil
	}
	if differences := profile.Differences(r.Start().Profile, first.Profile); differences != nil {
		findings = append(findings, finding.Newf(finding.Invalid, log, "its profile is not the one in the register's start: %s", differences))
	}
	if old := r.Start().Continues; old != nil && log.Topic != format.FilesTopic {
		ended := r.Chain[0].Logs.Of(format.LogID{Pipeline: old.Pipeline, Topic: log.Topic, Partition: log.Partition})
		if ended.Size > 0 && first.FirstOffset > ended.SourceOffset() {
			findings = append(findings, finding.Newf(finding.Invalid, log, "it starts at offset %d, and pipeline %s, which it continues, had settled only up to %d", first.FirstOffset, old.Pipeline, ended.SourceOffset()))
		}
	}
	return findings
}
