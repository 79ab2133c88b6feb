// Package prove makes receipts and bundles from an archive. Packages receipt and bundle check them.
package prove

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/merkle"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Receipt returns the receipt for the record at index, from 0, of w's payload. It leads to
// the head of anchor, which must cover w, or to the log's newest head if anchor is nil.
func Receipt(ctx context.Context, c archive.Catalog, w archive.Window, index int64, anchor *ledger.Anchor) (*receipt.Receipt, error) {
	prover, err := NewProver(ctx, c.Log(w.Log))
	if err != nil {
		return nil, err
	}
	return prover.Receipt(ctx, c, w, index, anchor)
}

// Receipt is the function Receipt, for the log as p has it.
func (p *Prover) Receipt(ctx context.Context, c archive.Catalog, w archive.Window, index int64, anchor *ledger.Anchor) (_ *receipt.Receipt, err error) {
	if index < 0 || index >= w.Window.Records {
		return nil, fault.Usagef("the window has %s; choose among those", text.Count(w.Window.Records, "record"))
	}
	r, head := &receipt.Receipt{Kind: receipt.Kind, Version: format.Version}, p.Newest
	if anchor != nil {
		head, r.Anchor = anchor.Head, new(anchor.Anchor)
	}
	r.Head = head.Note
	if r.Profile, err = p.Leaf(&p.Profile, head.Head); err != nil {
		return nil, err
	}
	if r.Checkpoint, err = p.Leaf(&w.Entry, head.Head); err != nil {
		return nil, err
	}
	if r.Record, err = proveRecord(ctx, c, w, index); err != nil {
		return nil, err
	}
	return r, nil
}

func proveRecord(ctx context.Context, c archive.Catalog, w archive.Window, index int64) (receipt.Leaf, error) {
	payload, err := pack.Exact{Store: c.Archive}.Open(ctx, w.Payload)
	if err != nil {
		return receipt.Leaf{}, explain(w, err)
	}
	defer payload.Close()
	var tree merkle.Prover
	leaf, lines := receipt.Leaf{Index: index}, bufio.NewScanner(payload)
	lines.Buffer(nil, record.MaxBytes+1)
	for n := int64(0); lines.Scan(); n++ {
		if n == index {
			leaf.Text = lines.Text()
			tree.AddChosen(lines.Bytes())
		} else {
			tree.Add(lines.Bytes())
		}
	}
	if err := lines.Err(); err != nil {
		return receipt.Leaf{}, explain(w, err)
	}
	proof, err := tree.Proof()
	if err != nil || proof.Root != w.Window.Root {
		return receipt.Leaf{}, explain(w, fault.Evidencef("it does not give the checkpoint's root"))
	}
	leaf.Path = format.Path(proof.Path)
	return leaf, nil
}

// explain returns an error of class fault.Evidence if w's payload is damaged, and a plain error if it
// could not be read.
func explain(w archive.Window, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, bufio.ErrTooLong) || fault.ClassOf(err) == fault.Evidence {
		return fault.Evidencef("the payload of station %s, window %s is damaged: %w; run `epochseal verify`", text.Safe(w.Window.Station), w.Window.Start, err)
	}
	return fmt.Errorf("read %s: %w", w.Payload.Path, err)
}
