package keyfile

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	cosign "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/base/fault"
)

const (
	// The first byte of a key tells an operator's from an auditor's, in both of its halves.
	typeOperator = 0x01
	typeAuditor  = 0x04

	maxAuditorName = 200
)

var keygenAuditor = fault.Wording{Command: "`epochseal keygen --auditor`", Library: "`epochseal keygen` for an auditor"}

// Auditor is an auditor's private key, which signs in the form of C2SP tlog-cosignature v1 and is used
// for nothing else. It does not print its secret.
type Auditor struct {
	note.Signer
	// Public is the key that verifiers pin, as one line of text.
	Public string
}

func (a Auditor) String() string { return a.Public }

// NewAuditor makes an auditor's key from random, in memory only. The name appears in each cosignature.
func NewAuditor(random io.Reader, name string) (Auditor, error) {
	auditor, _, err := newAuditor(random, name)
	return auditor, err
}

// GenerateAuditor makes an auditor's key at path, and its public half beside it. It never replaces a key.
func GenerateAuditor(path, name string) (Auditor, error) {
	auditor, private, err := newAuditor(rand.Reader, name)
	if err != nil {
		return Auditor{}, err
	}
	return auditor, createPair(path, private, auditor.Public, fault.CommandOnly(", as in `epochseal keygen --auditor FILE`"))
}

func newAuditor(random io.Reader, name string) (auditor Auditor, private string, err error) {
	if !validName(name) {
		return Auditor{}, "", fault.Usagef("%s %.40q cannot name an auditor; give 1 to %d bytes of text without spaces or plus signs, such as audit.example.org",
			fault.Flag("name"), name, maxAuditorName)
	}
	seed := make([]byte, ed25519.SeedSize)
	if _, err := io.ReadFull(random, seed); err != nil {
		return Auditor{}, "", fmt.Errorf("make an auditor's key: %w", err)
	}
	public, err := auditorPublic(name, ed25519.NewKeyFromSeed(seed).Public().(ed25519.PublicKey))
	if err != nil {
		return Auditor{}, "", err
	}
	id := strings.SplitN(public, "+", 3)[1]
	private = privatePrefix + name + "+" + id + "+" + base64.StdEncoding.EncodeToString(append([]byte{typeAuditor}, seed...))
	signer, err := cosign.NewSignerForCosignatureV1(private)
	if err != nil {
		return Auditor{}, "", err
	}
	return Auditor{signer, public}, private, nil
}

func validName(name string) bool {
	unfit := func(r rune) bool { return r == '+' || unicode.IsSpace(r) || unicode.IsControl(r) }
	return name != "" && len(name) <= maxAuditorName && utf8.ValidString(name) && !strings.ContainsFunc(name, unfit)
}

func auditorPublic(name string, key ed25519.PublicKey) (string, error) {
	plain, err := note.NewEd25519VerifierKey(name, key)
	if err != nil {
		return "", err
	}
	return cosign.VKeyToCosignatureV1(plain)
}

// LoadAuditor reads an auditor's private key. The error wraps fs.ErrNotExist if there is no such file.
func LoadAuditor(path string) (Auditor, error) {
	text, err := ReadText(path)
	if err != nil {
		return Auditor{}, fault.Usagef("auditor's key: %w; make one with %s", err, keygenAuditor)
	}
	line := parseLine(text)
	switch {
	case line.private && line.kind == typeOperator, isPEM(text) && holdsSecret(text):
		return Auditor{}, fault.Usagef("%s is an operator's signing key, and an auditor needs a key that is used for nothing else; make one with %s", path, keygenAuditor)
	case !line.private && line.kind == typeAuditor:
		return Auditor{}, fault.Usagef("%s is the public half of an auditor's key; give the private one, auditor.key", path)
	}
	// Making the key again from its seed checks the whole line, which the library does not.
	auditor, private, err := newAuditor(strings.NewReader(string(line.key)), line.name)
	if err != nil || private != text {
		return Auditor{}, fault.Usagef("%s is not an auditor's private key; give the auditor.key that %s wrote", path, keygenAuditor)
	}
	return auditor, nil
}

// LoadAuditorPublic reads the auditors' public keys in the files, one to a line. Each key is returned once.
func LoadAuditorPublic(paths ...string) ([]string, error) {
	var public []string
	for _, path := range paths {
		text, err := ReadText(path)
		if err != nil {
			return nil, fault.Usagef("auditor's public key: %w", err)
		}
		keys, err := parseAuditorPublic(text)
		if err != nil {
			return nil, fault.Usagef("%s %w", path, err)
		}
		for _, key := range keys {
			if !slices.Contains(public, key) {
				public = append(public, key)
			}
		}
	}
	return public, nil
}

// parseAuditorPublic words its errors to follow the name of a file.
func parseAuditorPublic(text string) ([]string, error) {
	malformed := fault.Errorf("is not an auditor's public key; give the auditor.pub that %s wrote", keygenAuditor)
	keys := strings.Fields(text)
	switch {
	case holdsSecret(text):
		return nil, errors.New("is a private key, which must stay with its owner; give the auditor's public key, auditor.pub")
	case holdsKind(text, typeOperator):
		return nil, fault.Errorf("holds an operator's public key, not an auditor's; give the auditor.pub that %s wrote", keygenAuditor)
	case len(keys) == 0:
		return nil, malformed
	}
	for _, key := range keys {
		line := parseLine(key)
		if want, err := auditorPublic(line.name, line.key); err != nil || want != key {
			return nil, malformed
		}
	}
	return keys, nil
}
