// Package attestation reads and judges what others have signed about a register's heads: the
// cosignatures of witnesses and auditors, and timestamps. docs/format.md specifies them.
package attestation

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/cosign"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/timestamp"
)

// MaxBytes bounds a stored attestation.
const MaxBytes = 256 << 10

// Kind is the kind of an attester.
type Kind string

// The kinds of attester.
const (
	Witness   Kind = "witness"
	Auditor   Kind = "auditor"
	Timestamp Kind = "timestamp"
)

// Attester names the folder of one attester's attestations.
type Attester struct {
	Kind Kind
	ID   string
}

// Cosigner returns the witness or auditor that has key.
func Cosigner(kind Kind, key cosign.Key) Attester { return Attester{kind, key.ID()} }

// Authority returns the timestamp authority of this name, which must hold no secret.
func Authority(name string) Attester {
	sum := sha256.Sum256([]byte(name))
	return Attester{Timestamp, fmt.Sprintf("%x", sum[:16])}
}

// Folder holds a folder for each attester of a pipeline.
func Folder(pipeline string) string { return pipeline + "/attestations" }

// Folder holds the attester's attestations.
func (a Attester) Folder(pipeline string) string {
	return Folder(pipeline) + "/" + string(a.Kind) + "-" + a.ID
}

var folderForm = regexp.MustCompile(`^(witness|auditor|timestamp)-([0-9a-f]{32})$`)

// ParseFolder returns the attester whose folder has this base name.
func ParseFolder(base string) (_ Attester, ok bool) {
	if parts := folderForm.FindStringSubmatch(base); parts != nil {
		return Attester{Kind(parts[1]), parts[2]}, true
	}
	return Attester{}, false
}

// Name names the attestation of the head of the given size.
func (a Attester) Name(pipeline string, size int64) string {
	return a.Folder(pipeline) + "/" + a.Base(size)
}

// Base is the last part of Name.
func (a Attester) Base(size int64) string {
	if a.Kind == Timestamp {
		return fmt.Sprintf("%012d.tsr", size)
	}
	return fmt.Sprintf("%012d.cosignature", size)
}

// ParseBase is the inverse of Base.
func (a Attester) ParseBase(base string) (size int64, ok bool) {
	digits, _, _ := strings.Cut(base, ".")
	size, err := strconv.ParseInt(digits, 10, 54)
	return size, err == nil && size > 0 && a.Base(size) == base
}

// Attestation is a cosignature or timestamp that is sound in itself. Whether its signer counts is
// up to a Policy.
type Attestation struct {
	Kind Kind
	Head register.Head
	// Name is what the signer calls itself, and Time is by its clock.
	Name string
	Time time.Time
	// Key and Line are those of a cosignature.
	Key  cosign.Key
	Line string

	token timestamp.Token
}

// Open reads data as an attestation of head. Its error holds a finding.Finding.
func Open(kind Kind, data []byte, head register.Head) (Attestation, error) {
	if kind == Timestamp {
		token, err := timestamp.Parse(data, head.Text())
		if err != nil {
			return Attestation{}, finding.Newf(finding.Altered, format.LogID{}, "the timestamp does not hold for the register's head of size %d: %v", head.Size, err)
		}
		return Attestation{Kind: kind, Head: head, Name: token.Authority, Time: token.Time.UTC(), token: token}, nil
	}
	a, err := ParseCosignature(kind, data)
	switch {
	case errors.Is(err, format.ErrVersion):
		return a, finding.Newf(finding.NotChecked, format.LogID{}, "%v", err)
	case err != nil:
		return a, finding.Newf(finding.Altered, format.LogID{}, "%v", err)
	case a.Head.Size != head.Size:
		return a, finding.Newf(finding.Altered, format.LogID{}, "the cosignature is of a head of size %d, not %d", a.Head.Size, head.Size)
	case a.Head != head:
		return a, finding.Newf(finding.Forked, format.LogID{}, "%s %s cosigned another history: its head of size %d is not this register's", kind, a.Name, head.Size)
	}
	return a, nil
}
