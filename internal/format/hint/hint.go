// Package hint has the bytes of hints: objects that say where in a log, or on a ledger, to look. They follow from the
// evidence and are no part of it. A writer signs them, so that a reader can tell them from damage and from a
// stranger's objects, and a reader does without any that it cannot use.
package hint

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// MaxNoteBytes bounds the signed note with which a hint starts.
const MaxNoteBytes = 4 << 20

// noteLines counts the title, the JSON object, the empty line and the signature.
const noteLines = 4

// Folder holds all hints of a pipeline.
func Folder(pipeline string) string { return pipeline + "/hints" }

// sign returns a note of content. Its title has spaces, so nobody can take it for a head.
func sign(title string, content any, signer note.Signer) ([]byte, error) {
	signed, err := note.Sign(&note.Note{Text: title + "\n" + string(format.Canonical(content)) + "\n"}, signer)
	if len(signed) > MaxNoteBytes {
		return nil, fmt.Errorf("a hint's note would have %d bytes, more than the format allows", len(signed))
	}
	return signed, err
}

// NoteLength returns the length of the note with which a hint starts, or 0 if start does not hold all of it.
func NoteLength(start []byte) (length int) {
	for range noteLines {
		end := bytes.IndexByte(start[length:], '\n')
		if end < 0 {
			return 0
		}
		length += end + 1
	}
	return length
}

// open reads the note with which a hint starts into content, and returns the one of keys that signed it.
func open(start []byte, title string, keys trust.Keys, content any) (trust.Key, error) {
	signed := start[:NoteLength(start)]
	text, _, found := bytes.Cut(signed, []byte("\n\n"))
	object, titled := bytes.CutPrefix(text, []byte(title+"\n"))
	if !found || !titled {
		return trust.Key{}, errors.New("it is not a hint of a known kind and version")
	}
	signers, err := keys.NoteSigners(string(signed), string(text)+"\n")
	if err != nil {
		return trust.Key{}, err
	}
	return signers[0], json.Unmarshal(object, content, json.RejectUnknownMembers(true))
}
