// Package attesting obtains attestations of a register's heads from witnesses and timestamp authorities,
// and stores those and auditors' cosignatures in the archive.
package attesting

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/policy"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger/attest/rfc3161"
	"github.com/epochseal/epochseal/internal/ledger/attest/witness"
)

// Options name those whom a writer asks to attest. The zero value names nobody.
type Options struct {
	// Witnesses without a URL are not asked.
	Witnesses policy.Policy
	// Authorities are URLs, which may hold credentials.
	Authorities []string
}

// Check refuses options that cannot be met.
func (o Options) Check() error {
	for _, url := range o.Authorities {
		if err := rfc3161.CheckURL(url); err != nil {
			return fault.Usagef("%s: %w", fault.Flag("tsa"), err)
		}
	}
	for _, w := range o.Witnesses.Witnesses {
		if err := witness.CheckURL(w); w.URL != "" && err != nil {
			return fault.Usagef("%s: %w", fault.Flag("policy"), err)
		}
	}
	if !o.Witnesses.Satisfied(func(w policy.Witness) bool { return w.URL != "" }) {
		return fault.Usagef("%s: the witnesses that have a URL are no quorum; add each one's URL at the end of its line", fault.Flag("policy"))
	}
	return nil
}

// attester is a party that attests a head on request. One goroutine at a time uses it.
type attester interface {
	attest(ctx context.Context, h register.History) ([]byte, error)
}

type authority struct{ url string }

func (a authority) attest(ctx context.Context, h register.History) ([]byte, error) {
	return rfc3161.Stamp(ctx, a.url, h.Newest.Head.Text())
}

type cosigner struct {
	policy.Witness
	register archive.Register
	// size is that of the head that the witness is believed to have.
	size int64
}

// maxConflicts bounds how often a witness may correct the size that it has, in one attempt.
const maxConflicts = 4

func (c *cosigner) attest(ctx context.Context, h register.History) ([]byte, error) {
	head := h.Newest.Head
	for range maxConflicts {
		var path tlog.TreeProof
		if c.size < head.Size {
			extension, err := c.register.Extension(ctx, c.size, head.Size)
			if err != nil {
				return nil, err
			}
			path = tlog.TreeProof(extension)
		}
		line, err := witness.Add(ctx, c.Witness, min(c.size, head.Size), path, head.Note)
		conflict, corrected := errors.AsType[*witness.ConflictError](err)
		switch {
		case err == nil:
			c.size = head.Size
			return attestation.NewCosignature(c.Key.Public, head.Note+line).Encode(), nil
		case errors.Is(err, witness.ErrUnknownLog):
			return nil, fault.Haltf("%w; check its URL, and give its operator the origin %s and the key %s", err, head.Origin, h.Key().Public(head.Origin))
		case errors.Is(err, witness.ErrInconsistent), corrected && conflict.Size == c.size && c.size <= head.Size:
			return nil, fault.Evidencef("the archive's register has forked from the one that it cosigned; restore the archive that it saw, or %s", archive.StartAnew)
		case !corrected:
			return nil, err
		case conflict.Size > head.Size:
			return nil, c.explainAhead(ctx, conflict.Size)
		}
		c.size = conflict.Size
	}
	return nil, errors.New("it keeps changing the size that it has")
}

// explainAhead tells a witness that another writer has taken further from one that shows a rollback.
func (c *cosigner) explainAhead(ctx context.Context, ahead int64) error {
	size, err := c.register.Size(ctx, 0)
	if err != nil {
		return err
	}
	if size >= ahead {
		c.size = ahead
		return fmt.Errorf("another writer has taken it to size %d", ahead)
	}
	return fault.Evidencef("the archive is behind it: it has cosigned a register of size %d, and the archive's has size %d; restore the newest copy of the archive, or %s", ahead, size, archive.StartAnew)
}
