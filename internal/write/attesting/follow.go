package attesting

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/policy"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger/attest/rfc3161"
)

// Status is how far one attester is.
type Status struct {
	attestation.Attester
	Name string
	// Tried is the size of the last head that it was asked for. Problem is nil if it has attested that head.
	Tried   int64
	Problem error
}

// Set is the attesters of one pipeline. Each is followed by itself, so that none delays another.
type Set struct {
	Followers []*Follower

	witnesses policy.Policy
	register  archive.Register
	load      func(context.Context) (register.History, error)

	mu      sync.Mutex
	changed chan struct{} // closed when a status changes
}

// Follower keeps one attester up to date.
type Follower struct {
	set      *Set
	attester attester
	status   Status // guarded by set.mu
}

// NewSet returns the attesters that o names. Load returns the register as far as it may be attested.
func NewSet(o Options, r archive.Register, load func(context.Context) (register.History, error)) *Set {
	s := &Set{witnesses: o.Witnesses, register: r, load: load, changed: make(chan struct{})}
	add := func(id attestation.Attester, name string, a attester) {
		if !slices.ContainsFunc(s.Followers, func(f *Follower) bool { return f.status.Attester == id }) {
			s.Followers = append(s.Followers, &Follower{s, a, Status{Attester: id, Name: name}})
		}
	}
	for _, w := range o.Witnesses.Witnesses {
		if w.URL != "" {
			add(attestation.Cosigner(attestation.Witness, w.Key), w.Key.Name, &cosigner{Witness: w, register: r})
		}
	}
	for _, url := range o.Authorities {
		add(attestation.Authority(rfc3161.Name(url)), rfc3161.Name(url), authority{url})
	}
	return s
}

// Step has the register's newest head attested, if it ends in a summary and is not yet.
func (f *Follower) Step(ctx context.Context) error {
	s := f.set
	s.mu.Lock()
	status := f.status
	s.mu.Unlock()
	h, err := s.load(ctx)
	if err == nil && (h.Newest == nil || h.Newest.Entry.Summary == nil || status.Tried == h.Size() && status.Problem == nil) {
		return nil
	}
	if err == nil {
		status.Tried, err = h.Size(), f.obtain(ctx, status.Attester, h)
	}
	if status.Problem = nil; err != nil {
		status.Problem = fault.Errorf("%s %s: %w", status.Kind, status.Name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f.status = status
	close(s.changed)
	s.changed = make(chan struct{})
	return status.Problem
}

func (f *Follower) obtain(ctx context.Context, id attestation.Attester, h register.History) error {
	if _, _, err := f.set.register.Attestation(ctx, id, h.Newest.Head.Head); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	data, err := f.attester.attest(ctx, h)
	if err != nil {
		return err
	}
	return f.set.register.StoreAttestation(ctx, id, h.Newest.Head.Head, data)
}

// Statuses returns how far each attester is, and a channel that is closed when that changes.
func (s *Set) Statuses() (statuses []Status, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.Followers {
		statuses = append(statuses, f.status)
	}
	return statuses, s.changed
}

// Outcome says whether to wait any longer for the head of the given size. That is so while an attester has
// yet to answer, and while one that is needed may still come back. The error says what is lacking: every
// authority is needed, and a quorum of witnesses.
func (s *Set) Outcome(statuses []Status, size int64) (wait bool, lacking error) {
	enough := func(has func(Status) bool) bool {
		lacks := func(st Status) bool { return st.Kind == attestation.Timestamp && !has(st) }
		return !slices.ContainsFunc(statuses, lacks) && s.witnesses.Satisfied(func(w policy.Witness) bool {
			return slices.ContainsFunc(statuses, func(st Status) bool { return st.ID == w.Key.ID() && has(st) })
		})
	}
	var problems []error
	for _, st := range statuses {
		switch {
		case fault.ClassOf(st.Problem) == fault.Evidence:
			return false, st.Problem
		case st.Problem != nil:
			problems = append(problems, st.Problem)
		case st.Tried < size:
			problems = append(problems, fault.Errorf("%s %s has not answered", st.Kind, st.Name))
		}
		wait = wait || st.Tried < size
	}
	if enough(func(st Status) bool { return st.Tried >= size && st.Problem == nil }) {
		return wait, nil
	}
	return wait || enough(func(st Status) bool { return !fault.Permanent(st.Problem) }), errors.Join(problems...)
}
