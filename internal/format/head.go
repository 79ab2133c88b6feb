package format

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// Hash is a SHA-256 value.
type Hash = tlog.Hash

// Head states a log's content at one moment.
type Head struct {
	Log  LogID
	Size int64
	Root Hash
	// Settled is the source offset below which the log accounts for every record.
	Settled int64
}

// SignedHead is a head with the C2SP signed note that carries it.
type SignedHead struct {
	Head
	Note string
}

// maxNoteBytes leaves room for 16 signatures of 5,000 bytes each, which C2SP requires readers to accept.
const maxNoteBytes = 128 << 10

// Compare orders the heads of one log by size, then by settled offset.
func (h Head) Compare(other Head) int {
	return cmp.Or(cmp.Compare(h.Size, other.Size), cmp.Compare(h.Settled, other.Settled))
}

// Text returns the lines that a signature of h covers.
func (h Head) Text() string {
	return fmt.Sprintf("%s\n%d\n%s\nsettled %d\n", h.Log.Origin(), h.Size, base64.StdEncoding.EncodeToString(h.Root[:]), h.Settled)
}

// Sign signs h.
func (h Head) Sign(signer note.Signer) (SignedHead, error) {
	signed, err := note.Sign(&note.Note{Text: h.Text()}, signer)
	return SignedHead{h, string(signed)}, err
}

// ParseHead reads a signed note without checking its signature.
func ParseHead(signed string) (SignedHead, error) {
	text, _, found := strings.Cut(signed, "\n\n")
	lines := strings.Split(text, "\n")
	if !found || len(lines) != 4 || len(signed) > maxNoteBytes {
		return SignedHead{}, errors.New("a head is a signed note of four lines")
	}
	log, originErr := ParseOrigin(lines[0])
	size, sizeErr := strconv.ParseUint(lines[1], 10, 53)
	root, rootErr := tlog.ParseHash(lines[2])
	settled, settledErr := strconv.ParseUint(strings.TrimPrefix(lines[3], "settled "), 10, 53)
	head := Head{log, int64(size), root, int64(settled)}
	if cmp.Or(originErr, sizeErr, rootErr, settledErr) != nil || size == 0 || head.Text() != text+"\n" {
		return SignedHead{}, errors.New("a head's lines are origin, size, root and settled offset")
	}
	return SignedHead{head, signed}, nil
}
