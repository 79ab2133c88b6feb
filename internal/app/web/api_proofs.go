package web

import (
	"cmp"
	"context"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/prove"
)

// attested parses the parameters attested and kept. Of a kept head, only the size is known.
func (p *params) attested() (attested bool, kept []register.Head) {
	attested = p.flag("attested")
	if size := p.number("kept", 0, 1, maxCount); size > 0 {
		kept = append(kept, register.Head{Size: size})
	}
	if kept != nil && !attested {
		p.failf("kept goes only with attested=true")
	}
	return attested, kept
}

// attest returns the excerpt of the register for a proof of w. Its error is of class fault.Usage if there
// is no summary yet.
func (p *Page) attest(ctx context.Context, w archive.Window, kept []register.Head) (prove.Attested, error) {
	attested, err := prove.Attest(ctx, p.register.Register, map[format.LogID]int64{w.Log: w.Index + 1}, kept)
	if err == nil {
		err = p.register.check(ctx)
	}
	return attested, err
}

// keyChain returns the steps to the register's newest entry, or none if there is no register.
func (p *Page) keyChain(ctx context.Context) ([]register.Step, error) {
	size, err := p.register.Size(ctx, 0)
	if err != nil {
		return nil, err
	}
	steps, _, err := p.register.Excerpt(ctx, size)
	if err != nil {
		return nil, err
	}
	return steps, p.register.check(ctx)
}

// proofAnswer is a receipt without its record.
type proofAnswer struct {
	Checkpoint receipt.Leaf         `json:"checkpoint"`
	Profile    receipt.Leaf         `json:"profile"`
	Head       string               `json:"head"`
	Anchor     *ledger.Anchor       `json:"anchor,omitzero"`
	Register   *attestation.Excerpt `json:"register,omitzero"`
	Links      attestation.Links    `json:"links,omitzero"`
	// Chain stands in for Register and Links while no attested summary covers the checkpoint.
	Chain []register.Step `json:"chain,omitempty"`
	// Damage is why the proof leads only to the head of the checkpoint's own segment.
	Damage string `json:"damage,omitempty"`
}

func (p *Page) proof(ctx context.Context, args *params) (any, error) {
	attested, kept := args.attested()
	w, anchor, err := p.chooseOne(ctx, args)
	if err != nil {
		return nil, err
	}
	if !attested {
		return p.plainProof(ctx, w, anchor)
	}
	excerpt, err := p.attest(ctx, w, kept)
	if err != nil && fault.ClassOf(err) != fault.Usage {
		return nil, err
	}
	if w.Index >= excerpt.Logs.Of(w.Log).Size {
		return p.proofWithChain(ctx, w, anchor)
	}
	answer, err := p.plainProof(ctx, w, anchor)
	if err != nil {
		return nil, err
	}
	linked := receipt.Receipt{Head: answer.Head}
	if err = excerpt.AddTo(ctx, p.Workspace.Catalog, &linked, w); fault.ClassOf(err) == fault.Evidence {
		// The register names a head that lies behind damage, so nothing ties the checkpoint to its attestations.
		answer.Damage = cmp.Or(answer.Damage, err.Error())
		answer.Chain, err = p.keyChain(ctx)
		return answer, err
	}
	answer.Register, answer.Links = linked.Register, linked.Links
	return answer, err
}

// proofWithChain is for a checkpoint that no summary covers. If there is a register, it leads to the log's
// newest head, since nothing would tie an older head by a retired key to its handover.
func (p *Page) proofWithChain(ctx context.Context, w archive.Window, anchor *ledger.Anchor) (proofAnswer, error) {
	answer, err := p.plainProof(ctx, w, nil)
	if err != nil {
		return answer, err
	}
	// The chain is read after the head, so that it has every handover from before that head.
	if answer.Chain, err = p.keyChain(ctx); err == nil && len(answer.Chain) == 0 {
		return p.plainProof(ctx, w, anchor)
	}
	return answer, err
}

// aroundDamage calls use with a prover of w's whole log. If that fails on damage, it tries once more with the log as it was
// after w's own segment, and without an anchor. It then also returns the damage.
func (p *Page) aroundDamage(ctx context.Context, w archive.Window, anchor *ledger.Anchor, use func(*prove.Prover, *ledger.Anchor) error) (damage string, _ error) {
	log := p.Workspace.Catalog.Log(w.Log)
	prover, err := prove.NewProver(ctx, log)
	if err == nil {
		err = use(prover, anchor)
	}
	if fault.ClassOf(err) != fault.Evidence {
		return "", err
	}
	damage = err.Error()
	if prover, err = prove.NewProverUpTo(ctx, log, w.Segment); err == nil {
		err = use(prover, nil)
	}
	return damage, err
}

// plainProof leads to the head of anchor, or to the log's newest head if anchor is nil.
func (p *Page) plainProof(ctx context.Context, w archive.Window, anchor *ledger.Anchor) (answer proofAnswer, _ error) {
	damage, err := p.aroundDamage(ctx, w, anchor, func(prover *prove.Prover, anchor *ledger.Anchor) (err error) {
		answer, err = proofOf(prover, w, anchor)
		return err
	})
	answer.Damage = damage
	return answer, err
}

func proofOf(prover *prove.Prover, w archive.Window, anchor *ledger.Anchor) (answer proofAnswer, err error) {
	head := prover.Newest
	if anchor != nil {
		head = anchor.Head
	}
	answer = proofAnswer{Head: head.Note, Anchor: anchor}
	if answer.Profile, err = prover.Leaf(&prover.Profile, head.Head); err == nil {
		answer.Checkpoint, err = prover.Leaf(&w.Entry, head.Head)
	}
	return answer, err
}

func (p *Page) receipt(ctx context.Context, args *params) (any, error) {
	record := args.number("record", 0, 0, maxCount)
	attested, kept := args.attested()
	w, anchor, err := p.chooseOne(ctx, args)
	if err != nil {
		return nil, err
	}
	if _, err := p.newPayloadReader().locate(ctx, w.Log, &w.Entry); err != nil {
		return nil, err
	}
	var made *receipt.Receipt
	_, err = p.aroundDamage(ctx, w, anchor, func(prover *prove.Prover, anchor *ledger.Anchor) (err error) {
		made, err = prover.Receipt(ctx, p.Workspace.Catalog, w, record, anchor)
		return err
	})
	if err != nil {
		return nil, err
	}
	if attested {
		excerpt, err := p.attest(ctx, w, kept)
		if err == nil {
			err = excerpt.AddTo(ctx, p.Workspace.Catalog, made, w)
		}
		if err != nil {
			return nil, err
		}
	}
	return file("receipt.json", made.Encode()), nil
}
