// Package trust decides which signatures count. Every writer and checker opens heads through Keys.
package trust

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
)

// MaxKeys is the most keys that a pipeline can have had.
const MaxKeys = 1000

// Errors of Keys.Open.
var (
	// ErrUnknownKey means that no trusted key claims to have signed the head.
	ErrUnknownKey = errors.New("the head is not signed by a trusted key")
	// ErrBadSignature means that a trusted key is named, but did not sign this text.
	ErrBadSignature = errors.New("the head's signature does not hold")
)

// Keys is a set of trusted public keys. The zero Keys trusts nobody.
type Keys struct {
	public    []string
	verifiers []note.Verifier
}

// New returns the set of the given public keys, which may repeat.
func New(public ...string) (Keys, error) {
	keys := Keys{public: slices.Compact(slices.Sorted(slices.Values(public)))}
	for _, key := range keys.public {
		verifier, err := note.NewVerifier(key)
		if err != nil {
			// The text is left out, since it may be a secret in the wrong place.
			return Keys{}, errors.New("a public key is malformed; it has the form name+hash+base64")
		}
		keys.verifiers = append(keys.verifiers, verifier)
	}
	return keys, nil
}

// Parse returns the keys in the texts of key files, which hold one to a line. There must be at
// least one.
func Parse(texts ...string) (Keys, error) {
	keys, err := New(strings.Fields(strings.ReplaceAll(strings.Join(texts, " "), "\ufeff", ""))...)
	if err != nil {
		return Keys{}, fault.Usagef("%w", err)
	}
	if len(keys.public) == 0 {
		return Keys{}, fault.Usagef("an auditor needs the operator's public key, signer.pub")
	}
	return keys, nil
}

// Public returns the keys as lines of text, sorted.
func (k Keys) Public() []string { return k.public }

// Open reads a signed head and checks that a trusted key signed it. With ErrUnknownKey and
// ErrBadSignature it still returns what the head claims.
func (k Keys) Open(signed string) (format.SignedHead, error) {
	head, err := format.ParseHead(signed)
	if err == nil {
		_, err = k.Signers(head)
	}
	return head, err
}

// Signers returns the ids of the trusted keys that signed head. If there is none, the error is
// ErrUnknownKey or ErrBadSignature.
func (k Keys) Signers(head format.SignedHead) ([]uint32, error) {
	opened, err := note.Open([]byte(head.Note), note.VerifierList(k.verifiers...))
	if _, unknown := errors.AsType[*note.UnverifiedNoteError](err); unknown {
		return nil, ErrUnknownKey
	}
	if err != nil || opened.Text != head.Text() {
		return nil, ErrBadSignature
	}
	var ids []uint32
	for _, signature := range opened.Sigs {
		ids = append(ids, signature.Hash)
	}
	return ids, nil
}
