package archive

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Attesters lists those who have attested a head of the register.
func (r Register) Attesters(ctx context.Context) (attesters []attestation.Attester, _ error) {
	names, err := r.Archive.List(ctx, attestation.Folder(r.Pipeline), "")
	for _, name := range names {
		if a, ok := attestation.ParseFolder(name); ok {
			attesters = append(attesters, a)
		}
	}
	return attesters, err
}

// Attested lists, in rising order, the sizes above after of the heads that a has attested.
func (r Register) Attested(ctx context.Context, a attestation.Attester, after int64) (sizes []int64, _ error) {
	names, err := r.Archive.List(ctx, a.Folder(r.Pipeline), a.Base(after))
	for _, name := range names {
		if size, ok := a.ParseBase(name); ok {
			sizes = append(sizes, size)
		}
	}
	return sizes, err
}

// AttestationBytes reads a's attestation of the head of the given size, and checks nothing.
func (r Register) AttestationBytes(ctx context.Context, a attestation.Attester, size int64) ([]byte, error) {
	return readObject(ctx, r.Archive, a.Name(r.Pipeline, size), attestation.MaxBytes)
}

// Attestation reads and opens a's attestation of head. If it is not sound, the error holds a finding.
func (r Register) Attestation(ctx context.Context, a attestation.Attester, head register.Head) (opened attestation.Attestation, data []byte, err error) {
	if data, err = r.AttestationBytes(ctx, a, head.Size); err == nil {
		opened, err = attestation.Open(a.Kind, data, head)
	}
	if err == nil && a.Kind != attestation.Timestamp && opened.Key.ID() != a.ID {
		err = Damaged(a.Name(r.Pipeline, head.Size), "is misplaced: it is the cosignature of another key")
	}
	if f, ok := errors.AsType[finding.Finding](err); ok {
		err = f.In(a.Name(r.Pipeline, head.Size)).Classified()
	}
	return opened, data, err
}

// StoreAttestation stores data as a's attestation of head, unless there is one already. It refuses what
// is not sound, so that it never leaves an object that would fail the archive.
func (r Register) StoreAttestation(ctx context.Context, a attestation.Attester, head register.Head, data []byte) error {
	if _, err := attestation.Open(a.Kind, data, head); err != nil {
		return err
	}
	err := r.Archive.Create(ctx, a.Name(r.Pipeline, head.Size), bytes.NewReader(data), int64(len(data)))
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
