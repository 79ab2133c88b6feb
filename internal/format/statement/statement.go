// Package statement makes, reads and checks statements: proofs of a claim about all values of one field of one
// station over a period. docs/format.md specifies them.
package statement

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
)

// What a statement says of itself.
const (
	Kind    = "statement"
	Version = 1
)

// Bounds on a statement. Only one that carries its records comes near MaxBytes.
const (
	MaxBytes = 128 << 20
	MaxRows  = 4000
	// These bound all but the records. A value takes more memory than text, so the commas between values are counted too.
	maxProofBytes  = 32 << 20
	maxProofCommas = 1 << 20
)

// Statement is the JSON form of a statement.
type Statement struct {
	Kind     string `json:"kind"`
	Version  int    `json:"version"`
	Pipeline string `json:"pipeline"`
	Station  string `json:"station"`
	Field    string `json:"field"`
	Period
	Claims Claims `json:"claims"`

	// Nodes cover the period. Path has the other hashes that lead from them to their tree's root, and FieldPath and
	// StationPath those that lead on to the index's.
	Nodes       []Node `json:"nodes"`
	Path        []Hash `json:"path"`
	FieldPath   []Hash `json:"fieldPath"`
	StationPath []Hash `json:"stationPath"`

	// ZK is nil in a plain statement.
	ZK *ZeroKnowledge `json:"zk,omitzero"`

	Register attestation.Excerpt `json:"register"`
	// Bundle, if set, is an attested bundle of the period's windows.
	Bundle string `json:"bundle,omitzero"`
	// Checksum shows an edit of what nothing signs, such as a claim. It proves nothing, since anyone can compute it.
	Checksum format.HexHash `json:"sha256,omitzero"`
}

// Hash is a hash whose JSON form is in base64, which keeps a statement small. That of all zeros is "".
type Hash format.Hash

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) {
	if h == (Hash{}) {
		return nil, nil
	}
	return base64.StdEncoding.AppendEncode(nil, h[:]), nil
}

// UnmarshalText implements encoding.TextUnmarshaler. It leaves it to Read to refuse what is not spelled right.
func (h *Hash) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	copy(h[:], data)
	return err
}

func convertHashes[To, From ~[32]byte](from []From) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = To(from[i])
	}
	return to
}

func (s Statement) checksum() format.HexHash {
	s.Checksum = format.HexHash{}
	return sha256.Sum256(format.Canonical(s))
}

// Encode returns the statement's file, with its checksum.
func (s Statement) Encode() []byte {
	s.Checksum = s.checksum()
	data, _ := json.Marshal(s) // Canonical has shown that it has a JSON form.
	return append(data, '\n')
}

// decodeText undoes what editors and PowerShell do to a text file.
func decodeText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

var kindMember = regexp.MustCompile(`"kind"\s*:\s*"statement"`)

// Is reports whether a file of the given size claims to be a statement, and not a bundle or anything else.
func Is(file io.ReaderAt, size int64) bool {
	in := bufio.NewReader(decodeText(io.NewSectionReader(file, 0, min(size, MaxBytes))))
	// A bundle is many lines, and its first ends the object.
	first, _ := jsontext.NewDecoder(in).ReadValue()
	var label struct {
		Kind string `json:"kind"`
	}
	if json.Unmarshal(first, &label) == nil {
		return label.Kind == Kind
	}
	start, _ := io.ReadAll(io.LimitReader(decodeText(io.NewSectionReader(file, 0, size)), 100))
	return kindMember.Match(start)
}

// Read reads a statement, and checks its form and checksum. Its spacing and the order of its members are free.
func Read(r io.Reader) (*Statement, error) {
	data, err := io.ReadAll(io.LimitReader(decodeText(r), MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the statement: %w", err)
	}
	var label struct {
		Kind    string         `json:"kind"`
		Version jsontext.Value `json:"version"`
		Bundle  jsontext.Value `json:"bundle"`
	}
	malformed := json.Unmarshal(data, &label)
	later, _ := strconv.Atoi(string(label.Version))
	switch {
	case label.Kind != Kind:
		return nil, fault.Usagef("this is not a statement; give the file that `epochseal statement` wrote")
	case len(data) > MaxBytes || len(data)-len(label.Bundle) > maxProofBytes || commas(data)-commas(label.Bundle) > maxProofCommas:
		return nil, altered("it is larger than the format allows").Classified()
	case malformed == nil && later > Version:
		return nil, fault.Haltf("not checked: the statement is of version %d: %w", later, format.ErrVersion)
	}
	s, given := new(Statement), jsontext.Value(data)
	// Writing it again shows that each value has its one spelling, and that no member is missing or unknown.
	if json.Unmarshal(data, s) != nil || s.Version != Version || given.Canonicalize() != nil || !bytes.Equal(given, format.Canonical(s)) {
		return nil, altered("it is malformed or cut short").Classified()
	}
	if s.Checksum != s.checksum() {
		return nil, altered("it was edited, since its checksum does not match").Classified()
	}
	return s, nil
}

func commas(text []byte) int { return bytes.Count(text, []byte(",")) }

func altered(detail string, args ...any) finding.Finding {
	return finding.Newf(finding.Altered, format.LogID{}, "the statement does not hold: "+detail, args...)
}
