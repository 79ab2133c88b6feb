package keyfile

import (
	"crypto/ed25519"

	"golang.org/x/mod/sumdb/note"
)

// Signer is an operator's private key, wherever it is kept. Its Sign returns a plain Ed25519 signature
// of the message, and is safe for concurrent use. It does not print its secret.
type Signer struct {
	note.Signer
	// Public is the key that auditors pin, as one line of text.
	Public string
}

func (s Signer) String() string { return s.Public }

// funcSigner is a note.Signer for a key that does not come in the signed-note format. Whatever is secret
// stays inside sign, where printing cannot reach it.
type funcSigner struct {
	id   uint32
	sign func(message []byte) ([]byte, error)
}

func (funcSigner) Name() string                          { return keyName }
func (s funcSigner) KeyHash() uint32                     { return s.id }
func (s funcSigner) Sign(message []byte) ([]byte, error) { return s.sign(message) }

// newSigner gives every key the same name, so that its public line does not depend on where it is kept.
func newSigner(key ed25519.PublicKey, sign func([]byte) ([]byte, error)) (Signer, error) {
	public, err := note.NewEd25519VerifierKey(keyName, key)
	if err != nil {
		return Signer{}, err
	}
	verifier, err := note.NewVerifier(public)
	if err != nil {
		return Signer{}, err
	}
	return Signer{&funcSigner{verifier.KeyHash(), sign}, public}, nil
}

func fromSeed(seed []byte) (Signer, error) {
	key := ed25519.NewKeyFromSeed(seed)
	return newSigner(key.Public().(ed25519.PublicKey), func(message []byte) ([]byte, error) { return ed25519.Sign(key, message), nil })
}
