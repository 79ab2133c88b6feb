package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
)

// Scope is what a check has looked at. For each log, it has the entries from the first window up to but
// excluding End.
type Scope map[format.LogID]Span

// Span is a range of a log's entries.
type Span struct{ FirstWindow, End int64 }

// coverage says how much of what v asks about lies under the register's head of the given size.
func (r *Register) coverage(v Vouching, size int64) attestation.Coverage {
	all, some := size >= v.Decided, false
	for log, span := range v.Scope {
		covered := r.StateOf(log, size).Size
		all, some = all && covered >= span.End, some || covered > span.FirstWindow && span.FirstWindow < span.End
	}
	switch {
	case all:
		return attestation.Everything
	case some:
		return attestation.Part
	}
	return attestation.Nothing
}

// Vouching is a request to judge a register by a verifier's policy.
type Vouching struct {
	Policy attestation.Policy
	Scope  Scope
	// Decided is the size of the register up to the last correction or removal that belongs with the scope, or 0.
	Decided int64
	// Size is that of the register's newest head that the logs were compared with.
	Size int64
	// EveryAttestation asks to check each one that the policy's attesters have stored, and not only those that
	// the verdict rests on.
	EveryAttestation, RequireAll, Offline bool
}

// Vouch adds to report whether the policy is met, and by whom. It returns the sizes of the register's heads
// that this rests on.
func (r *Register) Vouch(ctx context.Context, v Vouching, report *finding.Report) (sizes []int64, err error) {
	note := func(err error) error { return report.AddError(format.LogID{}, err) }
	for _, kept := range v.Policy.Heads {
		if err := note(r.Holds(ctx, kept, "the verifier")); err != nil {
			return nil, err
		}
		sizes = append(sizes, min(kept.Size, v.Size))
	}
	if r.Problem != nil {
		return nil, nil //nolint:nilerr // The problem is a finding that the report has already.
	}
	held, err := r.readAttestations(ctx, v, note)
	if err != nil {
		return nil, err
	}
	if r.Newest == nil {
		if !v.Policy.IsZero() && len(v.Policy.Heads) == 0 {
			report.Add(finding.Newf(finding.NotAttested, format.LogID{}, "the archive has no register, so nobody but the operator can vouch for it").Failing())
		}
		return nil, nil
	}
	for _, h := range held {
		sizes = append(sizes, h.Head.Size)
	}
	if first := r.firstCovering(v); first <= v.Size {
		report.SummaryTime = r.entries[v.Size-1-r.passed].time
	}
	v.Policy.CheckLog(r.History, report)
	v.Policy.Judge(held, v.RequireAll, report)
	if !v.Offline {
		err = r.askWitnesses(ctx, v.Policy.Witnesses, report)
	}
	return sizes, err
}

// firstCovering returns the size of the first head that covers everything, or one above v.Size.
func (r *Register) firstCovering(v Vouching) int64 {
	return 1 + int64(sort.Search(int(v.Size), func(i int) bool { return r.coverage(v, int64(i)+1) == attestation.Everything }))
}

// readAttestations returns, for each attester that the policy names, its newest attestation up to v.Size,
// and for an authority also its first that covers everything.
func (r *Register) readAttestations(ctx context.Context, v Vouching, note func(error) error) (held []attestation.Held, _ error) {
	if !v.Policy.NeedsAttesters() {
		return nil, nil
	}
	attesters, err := r.store.Attesters(ctx)
	if err != nil {
		return nil, err
	}
	for _, attester := range slices.DeleteFunc(attesters, func(a attestation.Attester) bool { return !v.Policy.Names(a) }) {
		sizes, err := r.store.Attested(ctx, attester, 0)
		if err != nil {
			return nil, err
		}
		compared, _ := slices.BinarySearch(sizes, v.Size+1)
		oldest, _ := slices.BinarySearch(sizes, r.firstCovering(v))
		for i, size := range sizes {
			used := i == compared-1 || attester.Kind == attestation.Timestamp && i == oldest && i < compared
			if !used && !v.EveryAttestation && i < len(sizes)-1 {
				continue
			}
			a, err := r.openAttestation(ctx, attester, size)
			if err == nil && used {
				held = append(held, attestation.Held{Attestation: a, Covers: r.coverage(v, size)})
			} else if err := note(err); err != nil && !errors.Is(err, errPastProblem) {
				return nil, err
			}
		}
	}
	return held, nil
}

var errPastProblem = errors.New("the register does not hold up to this head")

func (r *Register) openAttestation(ctx context.Context, attester attestation.Attester, size int64) (attestation.Attestation, error) {
	if err := r.reach(ctx, size, fmt.Sprintf("its own %s", attester.Name(r.Pipeline, size))); err != nil {
		return attestation.Attestation{}, err
	}
	if size > r.Size() {
		return attestation.Attestation{}, errPastProblem
	}
	a, _, err := r.store.Attestation(ctx, attester, r.Head(size))
	return a, err
}
