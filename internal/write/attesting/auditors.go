package attesting

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/cosign"
	"github.com/epochseal/epochseal/internal/format/finding"
)

// maxAuditors bounds the auditors whose cosignatures are stored although the operator has not named them.
const maxAuditors = 32

// Inbox stores auditors' cosignatures.
type Inbox struct {
	Register archive.Register
	// Auditors are those whose cosignatures are wanted. If there are none, any is, up to a bound.
	Auditors []cosign.Key
}

// Store checks a cosignature and stores it beside the head that it is of. Storing it again changes nothing.
// An error that has a class means that it never will be stored.
func (in Inbox) Store(ctx context.Context, data []byte) (attestation.Attestation, error) {
	a, err := attestation.ParseCosignature(attestation.Auditor, data)
	switch {
	case errors.Is(err, attestation.ErrNoCosignature):
		return a, fault.Usagef("%w; give the file that `epochseal verify --cosign` wrote", err)
	case errors.Is(err, format.ErrVersion):
		return a, fault.Haltf("%w", err)
	case err != nil:
		return a, fault.Evidencef("%w", err)
	}
	auditor := attestation.Cosigner(attestation.Auditor, a.Key)
	if err := in.admit(ctx, auditor, a.Key); err != nil {
		return a, err
	}
	s, err := in.Register.Segment(ctx, a.Head.Size-1)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return a, fault.Evidencef("auditor %s cosigned a head of size %d, which the register of pipeline %s does not reach; check the archive and the pipeline's name", a.Name, a.Head.Size, in.Register.Pipeline)
	case err != nil:
		return a, err
	case s.Head.Head == a.Head && s.Entry.Summary == nil:
		return a, fault.Evidencef("auditor %s cosigned a head that does not end in a summary", a.Name)
	}
	// What is stored is made anew, so that nothing else in a sender's note or JSON gets into the archive.
	err = in.Register.StoreAttestation(ctx, auditor, s.Head.Head, attestation.NewCosignature(a.Key.Public, a.Head.Text()+"\n"+s.Head.Signatures()+a.Line).Encode())
	if f, found := errors.AsType[finding.Finding](err); found {
		err = f.Classified()
	}
	return a, err
}

func (in Inbox) admit(ctx context.Context, auditor attestation.Attester, key cosign.Key) error {
	if len(in.Auditors) > 0 {
		if !slices.Contains(in.Auditors, key) {
			return fault.Usagef("the cosignature is by %s, which is not among the keys of %s", key.Public, fault.Flag("auditor"))
		}
		return nil
	}
	known, err := in.Register.Attesters(ctx)
	known = slices.DeleteFunc(known, func(a attestation.Attester) bool { return a.Kind != attestation.Auditor })
	if err == nil && len(known) >= maxAuditors && !slices.Contains(known, auditor) {
		return fault.Usagef("the archive has cosignatures of %d auditors; name those that you want with %s", len(known), fault.Flag("auditor"))
	}
	return err
}
