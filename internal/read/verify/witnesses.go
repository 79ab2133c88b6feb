package verify

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/policy"
	"github.com/epochseal/epochseal/internal/ledger/attest/witness"
)

// maxQuestions bounds how often a witness is asked again because it moved on meanwhile.
const maxQuestions = 4

// askWitnesses compares the register with the newest head of each witness that has a URL. An archive
// that was cut short, or rewritten after its last stored cosignature, shows in no other way.
func (r *Register) askWitnesses(ctx context.Context, p policy.Policy, report *finding.Report) error {
	answers := make([]error, len(p.Witnesses))
	var asking sync.WaitGroup
	var reading sync.Mutex
	for i, w := range p.Witnesses {
		if w.URL != "" {
			asking.Go(func() { answers[i] = r.ask(ctx, w, &reading) })
		}
	}
	asking.Wait()
	silent, why := map[string]bool{}, []string{}
	for i, w := range p.Witnesses {
		if f, found := errors.AsType[finding.Finding](answers[i]); found {
			report.Add(f)
		} else if answers[i] != nil {
			silent[w.Name], why = true, append(why, answers[i].Error())
		}
	}
	if len(silent) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	// If the silent ones are no quorum, then any head that a quorum has cosigned is known to one that answered.
	if p.NeedsWitnesses() && p.Satisfied(func(w policy.Witness) bool { return silent[w.Name] }) {
		report.Add(finding.Newf(finding.NotChecked, format.LogID{}, "a rollback would go unnoticed, since witnesses did not tell their newest head: %s%s",
			strings.Join(why, "; "), fault.CommandOnly("; --offline does without asking")))
	} else {
		report.Add(finding.Newf(finding.NotAttested, format.LogID{}, "not every witness told its newest head: %s", strings.Join(why, "; ")))
	}
	return nil
}

// ask offers a witness the register's head of the size that the witness has. That cannot move the witness,
// and it answers with a cosignature only if the heads are the same.
func (r *Register) ask(ctx context.Context, w policy.Witness, reading *sync.Mutex) (err error) {
	reading.Lock()
	size := r.Size()
	reading.Unlock()
	for range maxQuestions {
		s, err := r.store.Segment(ctx, size-1)
		if err != nil {
			return err
		}
		reading.Lock()
		err = r.Holds(ctx, s.Head.Head, "the archive, read again,")
		reading.Unlock()
		if err == nil {
			_, err = witness.Add(ctx, w, size, nil, s.Head.Note)
		}
		conflict, moved := errors.AsType[*witness.ConflictError](err)
		switch {
		case errors.Is(err, witness.ErrInconsistent), moved && conflict.Size == size:
			return finding.Newf(finding.Forked, format.LogID{}, "witness %s has cosigned a head of the register of size %d that is not the archive's: history was rewritten", w.Name, size)
		case !moved:
			return err
		case conflict.Size == 0:
			return nil
		}
		size = conflict.Size
		reading.Lock()
		err = r.reach(ctx, size, "witness "+w.Name)
		reading.Unlock()
		if err != nil {
			return err
		}
	}
	return errors.New("witness " + w.Name + " kept changing its answer")
}
