// Package receipt reads and checks the proof that one record was sealed. A receipt needs
// only a public key to be checked. docs/format.md specifies it.
package receipt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/messages"
)

// MaxBytes bounds a receipt: the largest record, profile and checkpoint, escaped.
const MaxBytes = 16 << 20

// Kind is the kind that every receipt names.
const Kind = "receipt"

// AttestedVersion is the version of receipts and bundles that carry an excerpt of the register.
const AttestedVersion = 2

// Receipt ties a record to a signed head.
type Receipt struct {
	Kind    string `json:"kind"`
	Version int    `json:"version"`
	// Record is a leaf of its window's tree. Checkpoint and Profile are leaves of the log.
	Record     Leaf   `json:"record"`
	Checkpoint Leaf   `json:"checkpoint"`
	Profile    Leaf   `json:"profile"`
	Head       string `json:"head"`
	// Anchor says where Head is on a ledger. Nothing in the receipt vouches for it.
	Anchor *messages.Anchor `json:"anchor,omitzero"`
	// A receipt of AttestedVersion has these two. Links prove that Head is consistent with the head of
	// that log in each step of Register.
	Register *attestation.Excerpt `json:"register,omitzero"`
	Links    attestation.Links    `json:"links,omitzero"`
}

// Leaf is a text with its inclusion proof. The text is a string, so that its bytes survive
// any JSON tool.
type Leaf struct {
	Text  string      `json:"text"`
	Index int64       `json:"index"`
	Path  format.Path `json:"path"`
}

// In reports whether the leaf is in the tree that has this size and root.
func (l Leaf) In(size int64, root format.Hash) bool {
	return tlog.CheckRecord(tlog.RecordProof(l.Path), size, root, l.Index, tlog.RecordHash([]byte(l.Text))) == nil
}

// Encode returns the receipt as a file.
func (r *Receipt) Encode() []byte {
	data, err := json.Marshal(r, jsontext.WithIndent("  "))
	if err != nil {
		panic(fmt.Sprintf("receipt: no JSON form: %v", err))
	}
	return append(data, '\n')
}

// Read reads a receipt without checking it. What does not call itself a receipt is an error
// of class fault.Usage, and a malformed one of class fault.Evidence.
func Read(file io.Reader) (*Receipt, error) {
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	tooLarge := len(data) > MaxBytes
	// Editors and PowerShell save text behind a byte order mark, as UTF-8 or UTF-16.
	data, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	var label struct {
		Kind    string `json:"kind"`
		Version int    `json:"version"`
	}
	if tooLarge || err != nil || json.Unmarshal(data, &label) != nil || label.Kind != Kind {
		return nil, fault.Usagef("this is not a receipt; give the JSON file that `epochseal prove` printed")
	}
	if label.Version != format.Version && label.Version != AttestedVersion {
		return nil, fault.Haltf("not checked: the receipt is of version %d: %w", label.Version, format.ErrVersion)
	}
	r := new(Receipt)
	err = json.Unmarshal(data, r, json.RejectUnknownMembers(true))
	if err == nil {
		err = checkMembers(data, r)
	}
	if err != nil {
		return nil, fault.Evidencef("altered: the receipt is malformed: %w", err)
	}
	return r, nil
}

var blockTimeForm = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$`)

// checkMembers refuses what decoding alone lets through: a member that is absent or null, and a
// block's time in another form than the one that is written.
func checkMembers(data []byte, r *Receipt) error {
	var receipt map[string]any
	if err := json.Unmarshal(data, &receipt); err != nil {
		return err
	}
	for _, member := range []string{"register", "links"} {
		if value, present := receipt[member]; present != (r.Version == AttestedVersion) || present && value == nil {
			return fmt.Errorf("a receipt has the member %s if, and only if, it is of version %d", member, AttestedVersion)
		}
	}
	// The excerpt must be exactly what would be written for it, whatever its white space.
	if r.Register != nil && !bytes.Equal(format.Canonical(receipt["register"]), format.Canonical(r.Register)) {
		return errors.New("a member of its register is absent or null")
	}
	leaf := []string{"text", "index", "path"}
	required := map[string][]string{"record": leaf, "checkpoint": leaf, "profile": leaf}
	if _, anchored := receipt["anchor"]; anchored {
		required["anchor"] = []string{"ledger", "txId", "block", "blockTime", "headSize"}
	}
	for _, name := range slices.Sorted(maps.Keys(required)) {
		object, _ := receipt[name].(map[string]any)
		for _, member := range required[name] {
			if object[member] == nil {
				return fmt.Errorf("it has no %s.%s", name, member)
			}
		}
		if at, isText := object["blockTime"].(string); isText && !blockTimeForm.MatchString(at) {
			return errors.New("anchor.blockTime is not of the form 2024-01-01T06:00:00Z")
		}
	}
	return nil
}
