// Package cosign checks C2SP cosignatures of the kind cosignature/v1 with Ed25519, which witnesses
// and auditors put on a checkpoint.
package cosign

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"

	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
)

const (
	typeLog      = 0x01
	typeCosigner = 0x04
	maxNameBytes = 255
	idBytes      = 16
)

// Key is a cosigner's public key. A key has only one spelling, so keys compare with ==.
type Key struct {
	// Name is the name on the key's signature lines.
	Name string
	// Public is the verifier key, in the form name+ID+base64.
	Public string
}

// ParseKey reads a verifier key of type 0x04. Its errors never repeat text that may be a secret.
func ParseKey(vkey string) (Key, error) {
	verifier, err := newVerifier(vkey)
	if err != nil {
		return Key{}, err
	}
	return Key{Name: verifier.Name(), Public: vkey}, nil
}

// ID returns 32 hex digits that stand for the key in the names of objects.
func (k Key) ID() string {
	sum := sha256.Sum256([]byte(k.Public))
	return hex.EncodeToString(sum[:idBytes])
}

// SameBytes reports whether both keys hold the same Ed25519 key, whatever their names. A
// cosignature does not cover the name, so two such keys must count as one.
func (k Key) SameBytes(other Key) bool {
	_, _, mine := split(k.Public)
	_, _, theirs := split(other.Public)
	return mine != "" && mine == theirs
}

func split(vkey string) (name, id, encoded string) {
	name, rest, _ := strings.Cut(vkey, "+")
	id, encoded, _ = strings.Cut(rest, "+")
	return name, id, encoded
}

// decode accepts only the one base64 spelling of a value. Even Go's strict decoder skips line breaks.
func decode(encoded string) ([]byte, bool) {
	raw, err := base64.StdEncoding.DecodeString(encoded)
	return raw, err == nil && base64.StdEncoding.EncodeToString(raw) == encoded
}

// newVerifier adds the checks that the library leaves out: it takes keys of other types, and
// ignores the key's ID.
func newVerifier(vkey string) (note.Verifier, error) {
	if strings.HasPrefix(vkey, "PRIVATE+KEY+") {
		return nil, fault.Usagef("this is a private key; keep it secret, and give its public key")
	}
	name, id, encoded := split(vkey)
	raw, ok := decode(encoded)
	switch {
	case !ok || len(raw) == 0:
		return nil, fault.Usagef("the key does not have the form name+ID+base64; copy the cosigner's whole verifier key")
	case len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl):
		return nil, fault.Usagef("the key's name has a control character or more than %d bytes; copy the cosigner's verifier key again", maxNameBytes)
	case raw[0] == typeLog:
		return nil, logKeyError(vkey)
	case raw[0] != typeCosigner:
		return nil, fault.Usagef("the key has type 0x%02x; ask the cosigner for an Ed25519 key of type 0x04", raw[0])
	case len(raw) != 1+ed25519.PublicKeySize:
		return nil, fault.Usagef("the key has %d bytes in place of %d; copy the cosigner's whole verifier key", len(raw)-1, ed25519.PublicKeySize)
	}
	verifier, err := formats.NewVerifierForCosignatureV1(vkey)
	if err != nil {
		return nil, fault.Usagef("the key needs a name in UTF-8 without spaces, and an ID of 8 hex digits; copy the cosigner's whole verifier key")
	}
	if id != fmt.Sprintf("%08x", verifier.KeyHash()) {
		return nil, fault.Usagef("the key's ID does not fit its name and bytes; copy the cosigner's verifier key again, and do not rename it")
	}
	return verifier, nil
}

// logKeyError gives the key's other form, because some witnesses publish their key with type 0x01.
func logKeyError(vkey string) error {
	const cause = "the key has type 0x01, which signs logs; give a cosigner's key of type 0x04"
	converted, err := formats.VKeyToCosignatureV1(vkey)
	if err != nil {
		return fault.Usagef(cause)
	}
	return fault.Usagef(cause+", which for a cosigner with these bytes is %s", text.Safe(converted))
}
