// Package register reads, writes and checks a pipeline's register: the log that names its keys, and
// sums up all of its partition logs under one head. docs/format.md specifies it.
package register

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// MaxNoteBytes bounds a signed head, with any cosignatures.
const MaxNoteBytes = 128 << 10

// Head states a register's content at one moment. Its text is a C2SP checkpoint without extension lines.
type Head struct {
	Origin string
	Size   int64
	Root   format.Hash
}

// SignedHead is a head with the C2SP signed note that carries it.
type SignedHead struct {
	Head
	Note string
}

// Text returns the lines that a signature of h covers.
func (h Head) Text() string {
	return fmt.Sprintf("%s\n%d\n%s\n", h.Origin, h.Size, base64.StdEncoding.EncodeToString(h.Root[:]))
}

// ParseHead reads a signed note without checking its signatures.
func ParseHead(signed string) (SignedHead, error) {
	text, _, found := strings.Cut(signed, "\n\n")
	lines := strings.Split(text, "\n")
	if !found || len(lines) != 3 || len(signed) > MaxNoteBytes {
		return SignedHead{}, errors.New("a register's head is a signed note of three lines")
	}
	size, sizeErr := strconv.ParseUint(lines[1], 10, 53)
	root, rootErr := tlog.ParseHash(lines[2])
	head := Head{lines[0], int64(size), root}
	if errors.Join(CheckOrigin(head.Origin), sizeErr, rootErr) != nil || size == 0 || head.Text() != text+"\n" {
		return SignedHead{}, errors.New("the lines of a register's head are origin, size and root")
	}
	return SignedHead{head, signed}, nil
}

// Signatures returns the signature lines of the note.
func (h SignedHead) Signatures() string { return h.Note[len(h.Text())+1:] }

// An origin is also the name of a key, which can hold no space and no plus. Its length keeps a head
// within what a ledger item can carry.
var originForm = regexp.MustCompile(`^[!-*,-~]{1,128}$`)

// CheckOrigin returns an error if a register cannot have this origin.
func CheckOrigin(origin string) error {
	if !originForm.MatchString(origin) {
		return fault.Usagef("%s %.200q: use up to 128 ASCII characters without a space or plus, such as example.org/fridges", fault.Flag("origin"), origin)
	}
	return nil
}

// DefaultOrigin returns an origin that no other pipeline has, unless it shares both name and key.
func DefaultOrigin(pipeline string, key trust.Key) string {
	sum := sha256.Sum256(key[:])
	return fmt.Sprintf("epochseal/%s/%x", pipeline, sum[:16])
}

// Folder holds the segments of a pipeline's register.
func Folder(pipeline string) string { return pipeline + "/register" }

// SegmentName names the segment that holds the entry at index.
func SegmentName(pipeline string, index int64) string {
	return Folder(pipeline) + "/" + format.SegmentBase(index)
}

// ID stands for a pipeline's register where logs are told apart by their ids. It is no partition's.
func ID(pipeline string) format.LogID { return format.LogID{Pipeline: pipeline} }
