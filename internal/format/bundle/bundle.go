// Package bundle writes, reads and checks the file that carries chosen windows, with their
// proofs, to someone without the archive. docs/format.md specifies it.
//
// A bundle is lines of JSON: a header, then for each log a Log line and its windows, each a
// checkpoint line followed by its payload, and at the end a checksum of all but the payloads.
// A mapping line stands among a log's windows if one of them has more records than offsets.
// It names no files and is not compressed, so reading one extracts nothing.
package bundle

import (
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/messages"
)

// The kinds of line.
const (
	kindHeader  = "bundle"
	kindLog     = "log"
	kindWindow  = "window"
	kindMapping = "mapping"
	kindEnd     = "end"
)

// maxLineBytes bounds each line outside the payloads.
const maxLineBytes = receipt.MaxBytes

// Header is the first line.
type Header struct {
	Version  int    `json:"version"`
	Pipeline string `json:"pipeline"`
	// Keys are the operator's public keys, which prove nothing against the operator.
	Keys []string `json:"keys"`
	// Register is set if, and only if, the bundle is of receipt.AttestedVersion.
	Register *attestation.Excerpt `json:"register,omitzero"`
}

// Log gives the head under which the windows that follow are proven.
type Log struct {
	Head    string       `json:"head"`
	Profile receipt.Leaf `json:"profile"`
	// Anchored is nil if no head of the log was anchored.
	Anchored *Anchored `json:"anchored,omitzero"`
	// Links prove that Head is consistent with the log's head in each step of the header's Register. They
	// are nil if there is none.
	Links attestation.Links `json:"links,omitzero"`
}

// Anchored is the log's newest anchored head, and the proof that Log.Head extends it.
type Anchored struct {
	Head   string          `json:"head"`
	Path   format.Path     `json:"path"`
	Anchor messages.Anchor `json:"anchor"`
}

type (
	windowLine struct {
		Checkpoint receipt.Leaf `json:"checkpoint"`
	}
	mappingLine struct {
		Entry receipt.Leaf `json:"entry"`
	}
	endLine struct {
		SHA256 string `json:"sha256"`
	}
)

// line is the JSON form of any of these.
type line[Body any] struct {
	Kind string `json:"kind"`
	Body Body   `json:",embed"`
}
