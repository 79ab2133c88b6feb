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
	// ErrRetiredKey means that only a retired key signed the head, and that its handover does not cover it.
	ErrRetiredKey = errors.New("the head is signed by a key that was retired before it")
	// ErrBadSignature means that a trusted key is named, but did not sign this text.
	ErrBadSignature = errors.New("the head's signature does not hold")
)

// Keys is a set of trusted public keys. The zero Keys trusts nobody.
//
// A retired key counts only for the heads that its handover names, unless UpToHandover widens that.
type Keys struct {
	members      []member
	upToHandover bool
}

type member struct {
	public string
	key    Key
	// last is nil unless the key is retired. It has the heads that the handover names.
	last map[format.LogID]format.Head
}

// New returns the set of the given public keys, which may repeat.
func New(public ...string) (Keys, error) { return Keys{}.With(public...) }

// Parse returns the keys in the texts of key files, which hold one to a line. There must be at
// least one.
func Parse(texts ...string) (Keys, error) {
	keys, err := New(strings.Fields(strings.ReplaceAll(strings.Join(texts, " "), "\ufeff", ""))...)
	if err != nil {
		return Keys{}, fault.Usagef("%w", err)
	}
	if len(keys.members) == 0 {
		return Keys{}, fault.Usagef("an auditor needs the operator's public key, signer.pub")
	}
	return keys, nil
}

// With returns k with further keys. A key that is retired in k stays so.
func (k Keys) With(public ...string) (Keys, error) {
	k.members = slices.Clone(k.members)
	for _, text := range public {
		key, err := ParseKey(text)
		if err != nil {
			return Keys{}, err
		}
		if !k.Has(key) {
			k.members = append(k.members, member{public: text, key: key})
		}
	}
	return k, nil
}

// Retire returns k with key retired by a handover that names these heads.
func (k Keys) Retire(key Key, last []format.Head) Keys {
	k.members = slices.Clone(k.members)
	if m := k.find(key); m != nil {
		m.last = map[format.LogID]format.Head{}
		for _, head := range last {
			m.last[head.Log] = head
		}
	}
	return k
}

// UpToHandover returns k with each retired key counting for all heads that do not go beyond those of
// its handover. The caller must prove that such a head is consistent with one that k itself accepts.
func (k Keys) UpToHandover() Keys {
	k.upToHandover = true
	return k
}

// Unretired returns k as it would be without any handover.
func (k Keys) Unretired() Keys {
	k = Keys{members: slices.Clone(k.members)}
	for i := range k.members {
		k.members[i].last = nil
	}
	return k
}

func (k Keys) find(key Key) *member {
	if i := slices.IndexFunc(k.members, func(m member) bool { return m.key == key }); i >= 0 {
		return &k.members[i]
	}
	return nil
}

// Has reports whether key is in the set, retired or not.
func (k Keys) Has(key Key) bool { return k.find(key) != nil }

// Retired reports whether key is retired.
func (k Keys) Retired(key Key) bool {
	m := k.find(key)
	return m != nil && m.last != nil
}

// Public returns the keys as lines of text, sorted.
func (k Keys) Public() (public []string) {
	for _, m := range k.members {
		public = append(public, m.public)
	}
	slices.Sort(public)
	return public
}

// Open reads a signed head and checks that a trusted key signed it. With the errors of this package
// it still returns what the head claims.
func (k Keys) Open(signed string) (format.SignedHead, error) {
	head, err := format.ParseHead(signed)
	if err == nil {
		_, err = k.Signers(head)
	}
	return head, err
}

// Signers returns the trusted keys that signed head and count for it. If there is none, the error
// is one of this package's.
func (k Keys) Signers(head format.SignedHead) ([]Key, error) {
	signers, err := k.NoteSigners(head.Note, head.Text())
	if err != nil {
		return nil, err
	}
	signers = slices.DeleteFunc(signers, func(key Key) bool { return !k.countsFor(key, head.Head) })
	if len(signers) == 0 {
		return nil, ErrRetiredKey
	}
	return signers, nil
}

func (k Keys) countsFor(key Key, head format.Head) bool {
	if !k.Retired(key) {
		return true
	}
	last := k.find(key).last[head.Log]
	return head == last || k.upToHandover && head.Size <= last.Size && head.Settled <= last.Settled
}

// NoteSigners returns the keys, retired or not, that signed a note of the given text. If there is
// none, the error is ErrUnknownKey or ErrBadSignature.
func (k Keys) NoteSigners(signed, text string) ([]Key, error) {
	opened, err := note.Open([]byte(signed), verifiers(k.members))
	if _, unknown := errors.AsType[*note.UnverifiedNoteError](err); unknown {
		return nil, ErrUnknownKey
	}
	if err != nil || opened.Text != text {
		return nil, ErrBadSignature
	}
	var signers []Key
	for _, signature := range opened.Sigs {
		signer, _ := verifiers(k.members).find(signature.Name, signature.Hash)
		signers = append(signers, signer.key)
	}
	return signers, nil
}

// verifiers finds a key under whatever name a signature gives it. It implements note.Verifiers.
type verifiers []member

func (v verifiers) find(name string, hash uint32) (_ named, found bool) {
	for _, m := range v {
		if candidate := (named{m.key, name}); candidate.KeyHash() == hash {
			return candidate, true
		}
	}
	return named{}, false
}

func (v verifiers) Verifier(name string, hash uint32) (note.Verifier, error) {
	if verifier, found := v.find(name, hash); found {
		return verifier, nil
	}
	return nil, &note.UnknownVerifierError{Name: name, KeyHash: hash}
}
