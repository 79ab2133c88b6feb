package prove

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Attested is an excerpt of the register for a proof, and the logs as its summary has them.
type Attested struct {
	Excerpt *attestation.Excerpt
	Logs    register.Logs
}

// attester is one who has attested the heads of these sizes, in rising order.
type attester struct {
	attestation.Attester
	sizes []int64
}

// from returns the sizes from size on.
func (a attester) from(size int64) []int64 {
	i, _ := slices.BinarySearch(a.sizes, size)
	return a.sizes[i:]
}

// Attest chooses a summary for a proof that needs so many entries of each log, and collects the
// attestations that cover it. If no attested summary has all of them, it takes the newest that is attested,
// or failing that the newest of all. The excerpt also has the kept heads.
func Attest(ctx context.Context, r archive.Register, needed map[format.LogID]int64, kept []register.Head) (Attested, error) {
	attesters, err := listAttesters(ctx, r)
	if err != nil {
		return Attested{}, err
	}
	h, err := r.History(ctx)
	if err != nil {
		return Attested{}, err
	}
	summary, err := chooseSummary(ctx, r, h.Size(), attesters, needed)
	if err != nil {
		return Attested{}, err
	}
	return attestSummary(ctx, r, h, attesters, summary, kept)
}

// attestSummary returns the excerpt for a summary, which also has the kept heads and those of any further sizes.
func attestSummary(ctx context.Context, r archive.Register, h register.History, attesters []attester, summary *register.Segment, kept []register.Head, sizes ...int64) (_ Attested, err error) {
	x := &attestation.Excerpt{Summary: summary.Head.Size}
	sizes = append(sizes, x.Summary, h.Chain[len(h.Chain)-1].Head.Size)
	for _, a := range attesters {
		carried, err := carry(ctx, r, a, x.Summary)
		if err != nil {
			return Attested{}, err
		}
		if carried != nil && len(x.Attestations) < attestation.MaxCarried {
			x.Attestations, sizes = append(x.Attestations, *carried), append(sizes, carried.Size)
		}
	}
	for _, head := range kept {
		if head.Size > h.Size() {
			return Attested{}, fault.Evidencef("the archive's register ends at size %d, before the kept head of size %d; run `epochseal verify`", h.Size(), head.Size)
		}
		sizes = append(sizes, head.Size)
	}
	x.Steps, _, err = r.Excerpt(ctx, sizes...)
	return Attested{x, summary.Logs}, err
}

func listAttesters(ctx context.Context, r archive.Register) (attesters []attester, _ error) {
	all, err := r.Attesters(ctx)
	for i := 0; i < len(all) && err == nil; i++ {
		var sizes []int64
		if sizes, err = r.Attested(ctx, all[i], 0); len(sizes) > 0 {
			attesters = append(attesters, attester{all[i], sizes})
		}
	}
	return attesters, err
}

// chooseSummary returns the first summary that has what is needed, unless auditors have cosigned a later
// one. Then it returns the one that most of them have.
func chooseSummary(ctx context.Context, r archive.Register, size int64, attesters []attester, needed map[format.LogID]int64) (*register.Segment, error) {
	var attested int64
	for _, a := range attesters {
		attested = max(attested, a.sizes[len(a.sizes)-1])
	}
	if attested > 0 {
		size = min(size, attested)
	}
	newest, err := summaryFrom(ctx, r, size, -1)
	if err != nil {
		return nil, err
	}
	first, err := r.FirstWith(ctx, newest.Head.Size, func(logs register.Logs) bool {
		for log, entries := range needed {
			if logs.Of(log).Size < min(entries, newest.Logs.Of(log).Size) {
				return false
			}
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	votes, best := map[int64]int{}, first
	for _, a := range attesters {
		for _, size := range a.from(first) {
			if a.Kind == attestation.Auditor && size <= newest.Head.Size {
				if votes[size]++; votes[size] > votes[best] || votes[size] == votes[best] && size < best {
					best = size
				}
			}
		}
	}
	return summaryFrom(ctx, r, best, 1)
}

// summaryFrom steps from the head of the given size to the nearest that ends in a summary.
func summaryFrom(ctx context.Context, r archive.Register, size, step int64) (*register.Segment, error) {
	for ; size > 0; size += step {
		if s, err := r.Segment(ctx, size-1); err != nil || s.Entry.Summary != nil {
			return s, err
		}
	}
	return nil, fault.Usagef("the pipeline has no summary in a register yet; `epochseal anchor` writes one, given the signing key")
}

// carry returns a's attestation for a proof under the summary of the given size, or nil if it has none: an
// auditor's of that very head, an authority's first, which says the most, and a witness's newest.
func carry(ctx context.Context, r archive.Register, a attester, summary int64) (*attestation.Carried, error) {
	sizes := a.from(summary)
	if len(sizes) == 0 || a.Kind == attestation.Auditor && sizes[0] != summary {
		return nil, nil
	}
	carried := &attestation.Carried{Kind: a.Kind, Size: sizes[0]}
	if a.Kind == attestation.Witness {
		carried.Size = sizes[len(sizes)-1]
	}
	s, err := r.Known(ctx, carried.Size-1)
	if err != nil {
		return nil, err
	}
	_, data, err := r.Attestation(ctx, a.Attester, s.Head.Head)
	if err != nil || a.Kind == attestation.Timestamp {
		carried.Token = data
		return carried, err
	}
	return carried, json.Unmarshal(data, &carried.Cosignature)
}

// links proves that head is consistent with each step's head of its log. A step's head may be the larger
// one, so prover must have been made after the excerpt, when the archive had all that the steps name.
func (a Attested) links(prover *Prover, head format.Head) (attestation.Links, error) {
	links := make(attestation.Links, len(a.Excerpt.Steps))
	for i, step := range a.Excerpt.Steps {
		older, newer := step.Segment.Logs.Of(head.Log).Head(), head
		if older.Size == 0 {
			continue
		}
		if older.Size > newer.Size {
			older, newer = newer, older
		}
		var err error
		if links[i], err = prover.Extension(older, newer); err != nil {
			return nil, err
		}
	}
	return links, nil
}

// AddTo makes r, a receipt for w, an attested one.
func (a Attested) AddTo(ctx context.Context, c archive.Catalog, r *receipt.Receipt, w archive.Window) error {
	if w.Index >= a.Logs.Of(w.Log).Size {
		return fault.Haltf("the window is newer than the register's last attested summary; try again once the next is written and attested")
	}
	prover, err := NewProver(ctx, c.Log(w.Log))
	if err != nil {
		return err
	}
	head, err := format.ParseHead(r.Head)
	if err == nil {
		r.Version, r.Register = receipt.AttestedVersion, a.Excerpt
		r.Links, err = a.links(prover, head.Head)
	}
	return err
}
