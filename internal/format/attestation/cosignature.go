package attestation

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/cosign"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Version is the version of cosignature files.
const Version = 1

const cosignatureKind = "cosignature"

// ErrNoCosignature means that the data does not even claim to be a cosignature.
var ErrNoCosignature = errors.New("it is not a cosignature")

// Cosignature is the form in which a cosignature is stored and sent.
type Cosignature struct {
	Kind    string `json:"kind"`
	Version int    `json:"version"`
	// Key is the cosigner's public key, and Note the signed head with the cosigner's line added.
	Key  string `json:"key"`
	Note string `json:"note"`
}

// NewCosignature returns the cosignature by key in note.
func NewCosignature(key, note string) Cosignature {
	return Cosignature{cosignatureKind, Version, key, note}
}

// Encode returns the bytes to store.
func (c Cosignature) Encode() []byte { return append(format.Canonical(c), '\n') }

// ParseCosignature reads a cosignature, and checks it under the key that it names.
func ParseCosignature(kind Kind, data []byte) (Attestation, error) {
	var c Cosignature
	switch err := json.Unmarshal(data, &c); {
	case err != nil || c.Kind != cosignatureKind || len(data) > MaxBytes:
		return Attestation{}, ErrNoCosignature
	case c.Version != Version:
		return Attestation{}, fmt.Errorf("the cosignature is of version %d: %w", c.Version, format.ErrVersion)
	}
	key, keyErr := cosign.ParseKey(c.Key)
	head, headErr := register.ParseHead(c.Note)
	if keyErr != nil || headErr != nil || json.Unmarshal(data, &c, json.RejectUnknownMembers(true)) != nil {
		return Attestation{}, errors.New("the cosignature is malformed")
	}
	line, at, err := key.Find(head.Text(), head.Signatures())
	if err != nil {
		return Attestation{}, fmt.Errorf("the cosignature of %s does not hold: %w", key.Name, err)
	}
	return Attestation{Kind: kind, Head: head.Head, Name: key.Name, Time: at.UTC(), Key: key, Line: line}, nil
}
