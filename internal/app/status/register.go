package status

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/write/attesting"
)

// Register is how far the register and its attesters are, as the archive states it.
type Register struct {
	// Key is the current key under the name Origin, as witnesses and a policy's log line need it.
	Origin  string `json:"origin,omitzero"`
	Key     string `json:"key,omitzero"`
	Entries int64  `json:"entries"`
	// Covered counts the entries of the partitions' logs that the newest entry covers.
	Covered int64 `json:"covered,omitzero"`
	// Time is that of the newest entry.
	Time      time.Time  `json:"time,omitzero"`
	Attesters []Attester `json:"attesters,omitempty"`
	// Problem is why no summary is written, or why the register cannot be read.
	Problem string `json:"problem,omitzero"`
}

// Attester is one witness, timestamp authority or auditor.
type Attester struct {
	Kind attestation.Kind `json:"kind"`
	ID   string           `json:"id"`
	Name string           `json:"name"`
	// Attested is the size of the newest head that it has attested, at Time.
	Attested int64     `json:"attested"`
	Time     time.Time `json:"time,omitzero"`
	// Behind counts the later entries, of which the oldest was written at Since.
	Behind int64     `json:"behind"`
	Since  time.Time `json:"since,omitzero"`
	// Asked is set if the running process asks it to attest. Problem is then why it has not.
	Asked   bool   `json:"asked,omitzero"`
	Problem string `json:"problem,omitzero"`
}

// LiveRegister returns what only a running process knows of the register. Read fills in the rest.
func LiveRegister(problem error, asked []attesting.Status) (r Register) {
	if problem != nil {
		r.Problem = problem.Error()
	}
	for _, s := range asked {
		a := Attester{Kind: s.Kind, ID: s.ID, Name: s.Name, Asked: true}
		if s.Problem != nil {
			a.Problem = s.Problem.Error()
		}
		r.Attesters = append(r.Attesters, a)
	}
	return r
}

// Read fills in what the archive says. It lists only the attestations after those that r has. Damage is reported in a Problem, and is no error.
func (r *Register) Read(ctx context.Context, store archive.Register) error {
	// The attestations are listed first, so that none is newer than the register as it is read.
	stored, err := store.Attesters(ctx)
	for i := 0; i < len(stored) && err == nil; i++ {
		var sizes []int64
		if sizes, err = store.Attested(ctx, stored[i], r.attestedBy(stored[i])); len(sizes) > 0 {
			r.attester(stored[i]).Attested = sizes[len(sizes)-1]
		}
	}
	if err != nil {
		return err
	}
	h, err := store.History(ctx)
	if fault.Permanent(err) {
		r.Problem, r.Attesters, err = err.Error(), nil, nil
	} else if h.Newest != nil {
		r.Origin, r.Key, r.Entries, r.Time = h.Start().Origin, h.Key().Public(h.Start().Origin), h.Size(), h.Newest.Entry.Time
		r.Covered = 0
		for _, log := range h.Logs() {
			r.Covered += log.Size
		}
	}
	for i := 0; i < len(r.Attesters) && err == nil; i++ {
		if err = r.Attesters[i].read(ctx, store, r.Entries); fault.Permanent(err) {
			r.Attesters[i].Problem, err = err.Error(), nil
		}
	}
	slices.SortFunc(r.Attesters, func(a, b Attester) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return err
}

func (r *Register) find(id attestation.Attester) int {
	return slices.IndexFunc(r.Attesters, func(a Attester) bool { return a.Kind == id.Kind && a.ID == id.ID })
}

func (r *Register) attestedBy(id attestation.Attester) int64 {
	if i := r.find(id); i >= 0 {
		return r.Attesters[i].Attested
	}
	return 0
}

func (r *Register) attester(id attestation.Attester) *Attester {
	i := r.find(id)
	if i < 0 {
		i, r.Attesters = len(r.Attesters), append(r.Attesters, Attester{Kind: id.Kind, ID: id.ID, Name: id.ID})
	}
	return &r.Attesters[i]
}

func (a *Attester) read(ctx context.Context, store archive.Register, entries int64) error {
	if a.Attested > 0 {
		s, err := store.Known(ctx, a.Attested-1)
		if err != nil {
			return err
		}
		newest, _, err := store.Attestation(ctx, attestation.Attester{Kind: a.Kind, ID: a.ID}, s.Head.Head)
		if err != nil {
			return err
		}
		if a.Time = newest.Time; !a.Asked {
			a.Name = newest.Name
		}
	}
	// Nobody attests the start by itself.
	if next := max(a.Attested, 1); next < entries {
		s, err := store.Known(ctx, next)
		if err != nil {
			return err
		}
		a.Behind, a.Since = entries-next, s.Entry.Time
	}
	return nil
}
