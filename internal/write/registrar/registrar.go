// Package registrar appends to a pipeline's register: its start, summaries, handovers and decisions. Any
// process that holds the current key may do so. One that loses the race for a segment tries again.
package registrar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/persistence"
)

// maxRaces bounds how often an append starts over because another writer was first.
const maxRaces = 100

// ErrNeedsKey means that the register cannot be written without a key that the process was not given.
// Sealing can go on all the same.
var ErrNeedsKey = errors.New("the register is not kept up")

// Registrar writes one register. It is safe for concurrent use.
type Registrar struct {
	Catalog archive.Catalog
	State   persistence.State
	// Pinned are the process's own key and those that its operator named. Guard judges the heads of logs.
	Pinned trust.Keys
	Guard  *logwriter.Guard
	Clock  clockwork.Clock

	loading turn // guards history, and is held while the archive is read
	history register.History
	tally   tally

	deciding  turn // guards decisions
	decisions register.Decisions
}

// Load returns the register's chain of keys and its newest entry, which are empty if there is no register.
// It refuses a register that lacks what the process or its state has seen. The history holds in itself; its
// method Trust says whether the process's keys vouch for it.
func (r *Registrar) Load(ctx context.Context) (register.History, error) {
	if err := r.loading.take(ctx); err != nil {
		return register.History{}, err
	}
	defer r.loading.release()
	seen, err := r.seen()
	if err == nil {
		err = r.requireHeld(ctx, seen)
	}
	if err != nil {
		return register.History{}, err
	}
	size, err := r.Catalog.Register().Size(ctx, seen.Size)
	if err != nil || size > 0 && size == r.history.Size() {
		return r.history, err
	}
	h, err := r.read(ctx, seen.Size, size)
	if err != nil {
		return h, err
	}
	return h, r.remember(h)
}

// read returns the register of the given size, which must extend that of size seen.
//
// An excerpt takes each entry's word for where the last handover is, so the thief of a retired key could append one
// that denies its handover. That matters only to a process that trusts a key beside its own, which reads every new entry.
func (r *Registrar) read(ctx context.Context, seen, size int64) (register.History, error) {
	store := r.Catalog.Register()
	if len(r.Pinned.Public()) < 2 {
		_, h, err := store.Excerpt(ctx, seen, size)
		return h, err
	}
	_, h, err := store.Excerpt(ctx, seen)
	for err == nil && h.Size() < size {
		var s *register.Segment
		if s, err = store.Known(ctx, h.Size()); err == nil {
			err = h.Add(s)
		}
	}
	if f, broken := errors.AsType[finding.Finding](err); broken {
		err = f.Classified()
	}
	return h, err
}

// Trusted is Load, but returns an empty history if the process's keys do not vouch for the register.
func (r *Registrar) Trusted(ctx context.Context) (register.History, error) {
	h, err := r.Load(ctx)
	if !r.trusts(h) {
		h = register.History{Pipeline: h.Pipeline}
	}
	return h, err
}

// trusts reports whether the process's keys vouch for h. One without any key cannot tell, and leaves that to auditors.
func (r *Registrar) trusts(h register.History) bool {
	_, untrusted := h.Trust(r.Pinned)
	return untrusted == nil || len(r.Pinned.Public()) == 0
}

var seenKey = []byte("register")

func (r *Registrar) scope() string { return "pipeline/" + r.Catalog.Pipeline }

// seen returns the newest trusted head that the process or its state has seen, or the zero Head.
func (r *Registrar) seen() (register.Head, error) {
	if r.history.Newest != nil {
		return r.history.Newest.Head.Head, nil
	}
	values, err := r.State.Get(r.scope(), seenKey)
	if err != nil {
		return register.Head{}, err
	}
	head, _ := register.ParseHead(string(values[0])) // The state is only a cache.
	return head.Head, nil
}

func (r *Registrar) remember(h register.History) error {
	if _, untrusted := h.Trust(r.Pinned); untrusted != nil || h.Size() <= r.history.Size() {
		return nil //nolint:nilerr // A stranger's register must not bind the process.
	}
	r.history = h
	r.tally.raise(h.Logs()...)
	if len(h.Logs()) == 0 {
		return nil // A data folder that was started on the wrong archive, and has sealed nothing, may still go to the right one.
	}
	return r.State.Put(r.scope(), persistence.Pair{Key: seenKey, Value: []byte(h.Newest.Head.Note)})
}

// requireHeld fails unless the archive holds the register up to head. The error is worth a retry if the
// whole pipeline is absent, as when a mount has dropped.
func (r *Registrar) requireHeld(ctx context.Context, head register.Head) error {
	if head.Size == 0 {
		return nil
	}
	s, err := r.Catalog.Register().Segment(ctx, head.Size-1)
	how := "has forked from"
	if errors.Is(err, fs.ErrNotExist) {
		if err := r.Catalog.RequireMounted(ctx); err != nil {
			return err
		}
		how = "is behind"
	} else if err != nil || s.Head.Head == head {
		return err
	}
	return fault.Evidencef("the archive %s what this writer has seen: its register lacks the head of %s; writing on would fork it for good, so restore the newest copy of the archive, or %s",
		how, text.Count(head.Size, "entry"), archive.StartAnew)
}

var errOvertaken = errors.New("another writer has extended the register")

// append adds an entry to h, which must be the newest history, and holds it to the rules first.
func (r *Registrar) append(ctx context.Context, h register.History, e register.Entry, logs register.Logs, lists register.Lists, signers ...register.Signer) error {
	s, err := r.sign(ctx, func() (*register.Segment, error) { return h.NextWith(e, logs, lists, r.Clock.Now(), signers...) })
	if err != nil {
		return fmt.Errorf("sign entry %d of the register: %w", h.Size(), err)
	}
	if f, broken := errors.AsType[finding.Finding](h.Add(s)); broken {
		return f.Classified()
	}
	name, data := register.SegmentName(h.Pipeline, s.Index()), s.Encode()
	if len(data) > register.MaxSegmentBytes {
		return fault.Haltf("the pipeline has %d logs, which is more than a register can list", len(logs))
	}
	if err := r.Catalog.RequireMounted(ctx); err != nil {
		return err
	}
	if err := r.Catalog.Archive.Create(ctx, name, bytes.NewReader(data), int64(len(data))); errors.Is(err, fs.ErrExist) {
		return errOvertaken
	} else if err != nil {
		return fmt.Errorf("store %s: %w", name, err)
	}
	if err := r.requireHeld(ctx, s.Head.Head); err != nil {
		return err
	}
	if err := r.loading.take(ctx); err != nil {
		return err
	}
	defer r.loading.release()
	return r.remember(h)
}

// sign returns the segment that next signs. A signer cannot be interrupted, so sign stops waiting for it once
// ctx ends. A remote signer's own timeout then ends the call.
func (r *Registrar) sign(ctx context.Context, next func() (*register.Segment, error)) (*register.Segment, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	var s *register.Segment
	signed := make(chan error, 1)
	go func() {
		var err error
		s, err = next()
		signed <- err
	}()
	select {
	case err := <-signed:
		return s, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// race calls try with the newest history, until no other writer overtakes it.
func (r *Registrar) race(ctx context.Context, try func(register.History) error) (err error) {
	for range maxRaces {
		var h register.History
		if h, err = r.Load(ctx); err == nil {
			err = try(h)
		}
		if !errors.Is(err, errOvertaken) {
			break
		}
	}
	return err
}
