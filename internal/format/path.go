package format

import (
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"
)

// HexHash is a hash whose JSON form is in hex.
type HexHash Hash

// MarshalText implements encoding.TextMarshaler.
func (h HexHash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *HexHash) UnmarshalText(text []byte) error {
	if !decodeHash((*Hash)(h), text) {
		return errors.New("a hash is 64 lower-case hex digits")
	}
	return nil
}

// Path is the hashes of a proof. In JSON they are in hex.
type Path []Hash

// No proof in a tree of under 2^53 leaves is longer.
const maxPathHashes = 54

// MarshalJSON implements json.Marshaler.
func (p Path) MarshalJSON() ([]byte, error) {
	texts := make([]string, len(p))
	for i := range p {
		texts[i] = hex.EncodeToString(p[i][:])
	}
	return json.Marshal(texts)
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Path) UnmarshalJSON(data []byte) error {
	const roomPerHash = 256 // with any indentation
	var texts []string
	if len(data) > maxPathHashes*roomPerHash || json.Unmarshal(data, &texts) != nil || len(texts) > maxPathHashes {
		return fmt.Errorf("a path is a list of up to %d hashes", maxPathHashes)
	}
	*p = make(Path, len(texts))
	for i, text := range texts {
		if err := (*HexHash)(&(*p)[i]).UnmarshalText([]byte(text)); err != nil {
			return err
		}
	}
	return nil
}

// Links reports whether p proves that the larger of two heads of a log extends the other.
func (p Path) Links(a, b Head) bool {
	if a.Size > b.Size {
		a, b = b, a
	}
	return a.Log == b.Log && tlog.CheckTree(tlog.TreeProof(p), b.Size, b.Root, a.Size, a.Root) == nil
}
