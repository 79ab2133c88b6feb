package trust

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// Key is the bytes of an Ed25519 public key. A key has no name of its own: it signs the heads of
// partition logs under one name and those of the register under another.
type Key [ed25519.PublicKeySize]byte

// ed25519Algorithm is the byte by which signed notes name Ed25519.
const ed25519Algorithm = 1

// ParseKey reads a public key of the form name+hash+base64.
func ParseKey(public string) (Key, error) {
	if _, err := note.NewVerifier(public); err != nil {
		// The text is left out, since it may be a secret in the wrong place.
		return Key{}, errors.New("a public key is malformed; it has the form name+hash+base64")
	}
	data, err := base64.StdEncoding.DecodeString(strings.SplitN(public, "+", 3)[2])
	return Key(data[1:]), err
}

// Same reports whether both texts are public keys with the same bytes.
func Same(public, other string) bool {
	a, errA := ParseKey(public)
	b, errB := ParseKey(other)
	return errA == nil && errB == nil && a == b
}

// Public returns the key as a line of text, under the given name.
func (k Key) Public(name string) string {
	public, _ := note.NewEd25519VerifierKey(name, k[:]) // It fails only for a key of another length.
	return public
}

// Signer returns signer, which must hold the private half of k, under the given name.
func (k Key) Signer(name string, signer note.Signer) note.Signer {
	return namedSigner{named{k, name}, signer}
}

// Signed reports whether the note is of this text, and k signed it under any name.
func (k Key) Signed(signed, text string) bool {
	_, err := Keys{members: []member{{key: k}}}.NoteSigners(signed, text)
	return err == nil
}

// named is a key under one name. It implements note.Verifier.
type named struct {
	key  Key
	name string
}

func (n named) Name() string { return n.name }

func (n named) KeyHash() uint32 {
	sum := sha256.Sum256(append(append([]byte(n.name), '\n', ed25519Algorithm), n.key[:]...))
	return binary.BigEndian.Uint32(sum[:])
}

func (n named) Verify(message, signature []byte) bool {
	return ed25519.Verify(n.key[:], message, signature)
}

type namedSigner struct {
	named
	signer note.Signer
}

func (s namedSigner) Sign(message []byte) ([]byte, error) { return s.signer.Sign(message) }
