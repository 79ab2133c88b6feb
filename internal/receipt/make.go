package receipt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/epochseal/epochseal/internal/catalog"
	"github.com/epochseal/epochseal/internal/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/merkle"
	"github.com/epochseal/epochseal/internal/record"
	"github.com/epochseal/epochseal/internal/text"
	"github.com/epochseal/epochseal/internal/window"
)

// Make returns the receipt for the record at index, from 0, of w's payload. It leads to
// the head of anchor, which must cover w, or to the log's newest head if anchor is nil.
func Make(ctx context.Context, c catalog.Catalog, w catalog.Window, index int64, anchor *ledger.Anchor) (*Receipt, error) {
	if index < 0 || index >= w.Window.Records {
		return nil, fault.Usagef("the window has %s; choose among those", text.Count(w.Window.Records, "record"))
	}
	prover, err := NewProver(ctx, c.Log(w.Log))
	if err != nil {
		return nil, err
	}
	head := prover.Newest
	if anchor != nil {
		head = anchor.Head
	}
	r := &Receipt{Kind: kind, Version: format.Version, Head: head.Note, Anchor: anchor}
	if r.Profile, err = prover.Leaf(&prover.Profile, head.Head); err != nil {
		return nil, err
	}
	if r.Checkpoint, err = prover.Leaf(&w.Entry, head.Head); err != nil {
		return nil, err
	}
	if r.Record, err = proveRecord(ctx, c, w, index); err != nil {
		return nil, err
	}
	return r, nil
}

func proveRecord(ctx context.Context, c catalog.Catalog, w catalog.Window, index int64) (Leaf, error) {
	payload, err := c.Archive.Open(ctx, w.Payload.Path, w.Payload.Offset, w.Payload.Bytes)
	if err != nil {
		return Leaf{}, explain(w, err)
	}
	defer payload.Close()
	var tree merkle.Prover
	leaf, lines := Leaf{Index: index}, bufio.NewScanner(payload)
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
		return Leaf{}, explain(w, err)
	}
	proof, err := tree.Proof()
	if err != nil || proof.Root != w.Window.Root {
		return Leaf{}, explain(w, fault.Evidencef("it does not give the checkpoint's root"))
	}
	leaf.Path = Path(proof.Path)
	return leaf, nil
}

// explain tells damage to w's payload from a failure to read it.
func explain(w catalog.Window, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, bufio.ErrTooLong) || fault.ClassOf(err) == fault.Evidence {
		return fault.Evidencef("the payload of station %s, window %s is damaged: %w; run `epochseal verify`", text.Safe(w.Window.Station), w.Window.Start, err)
	}
	return fmt.Errorf("read %s: %w", w.Payload.Path, err)
}

// Choice is one record of a window.
type Choice struct {
	Window catalog.Window
	Index  int64
	Time   time.Time
	// Alike counts the window's records that have this time, itself included.
	Alike int64
}

// Nearest chooses among the records of parts, which are those of one window: the one nearest
// to at, and the earlier one of two that are equally near.
func Nearest(ctx context.Context, c catalog.Catalog, parts []catalog.Window, at time.Time) (Choice, error) {
	var best Choice
	for _, w := range parts {
		if err := best.improve(ctx, c, w, at); err != nil {
			return Choice{}, err
		}
	}
	return best, nil
}

func (best *Choice) improve(ctx context.Context, c catalog.Catalog, w catalog.Window, at time.Time) error {
	first, err := profileEntry(ctx, c.Log(w.Log))
	if err != nil {
		return err
	}
	rules, err := window.NewRules(first.Profile.Profile)
	if err != nil {
		return err
	}
	payload, err := c.Archive.Open(ctx, w.Payload.Path, w.Payload.Offset, w.Payload.Bytes)
	if err != nil {
		return explain(w, err)
	}
	defer payload.Close()
	var index int64
	for line, err := range rules.Lines(payload) {
		if err != nil {
			return explain(w, err)
		}
		t := line.Time.Time()
		distance, least := t.Sub(at).Abs(), best.Time.Sub(at).Abs()
		if best.Alike == 0 || distance < least || distance == least && t.Before(best.Time) {
			*best = Choice{w, index, t, 1}
		} else if t.Equal(best.Time) {
			best.Alike++
		}
		index++
	}
	if index == 0 {
		return explain(w, fault.Evidencef("its pack ends before it"))
	}
	return nil
}
