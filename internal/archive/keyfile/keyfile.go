// Package keyfile makes, stores and loads Ed25519 keys. Its own files are in the signed-note format. An
// operator's key may also be a PEM file, or be kept in an SSH agent or in Vault.
package keyfile

import (
	"crypto/ed25519"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/trust"
)

const (
	keyName       = "epochseal"
	privatePrefix = "PRIVATE+KEY+"
)

// New makes a key from random, in memory only.
func New(random io.Reader) (Signer, error) {
	private, _, err := note.GenerateKey(random, keyName)
	if err != nil {
		return Signer{}, err
	}
	return parseSigner(private)
}

// PublicPath returns where the public half of the key at path is kept. A remote key has no such file,
// and gets the empty path, at which no file ever exists.
func PublicPath(path string) string {
	if IsRemote(path) {
		return ""
	}
	return strings.TrimSuffix(path, ".key") + ".pub"
}

// Generate makes a key at path, and its public half beside it. It never replaces a key.
func Generate(path string) (Signer, error) {
	private, _, err := note.GenerateKey(rand.Reader, keyName)
	if err != nil {
		return Signer{}, err
	}
	signer, err := parseSigner(private)
	if err != nil {
		return Signer{}, err
	}
	return signer, createPair(path, private, signer.Public, fault.CommandOnly(" with --signing-key"))
}

// createPair writes both halves of a new key. If either file exists, how says how to name another.
func createPair(path, private, public string, how fault.Wording) error {
	if IsRemote(path) {
		return fault.Usagef("a key in an SSH agent or in Vault is made there, with `ssh-keygen` or `vault write`; name a file to make one here%s",
			fault.CommandOnly(", or print the public half of the operator's key with `epochseal keygen --public`"))
	}
	if holdsSecret(path) {
		return fault.Usagef("%w", errKeyAsPath)
	}
	if err := disk.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	for _, taken := range []string{path, PublicPath(path)} {
		if _, err := os.Lstat(taken); err == nil {
			return fault.Usagef("%s exists, and a key is never overwritten; name another file%s", taken, how)
		}
	}
	if err := createLine(path, private, 0o600); err != nil {
		return err
	}
	return createLine(PublicPath(path), public, 0o644)
}

// SavePublic writes the public key to path, unless a file is there.
func (s Signer) SavePublic(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	return createLine(path, s.Public, 0o644)
}

func createLine(path, line string, perm fs.FileMode) error {
	return disk.Create(path, filepath.Dir(path), strings.NewReader(line+"\n"), int64(len(line)+1), perm)
}

// LoadSigner loads an operator's private key. The path is that of a file in the signed-note format or
// in PEM, or else ssh-agent:[SHA256:FINGERPRINT] or vault:MOUNT/KEY[@VERSION].
//
// The error wraps fs.ErrNotExist if there is no such file, and never for a remote key. A remote key
// stays the one that was loaded, and the errors of its Sign are never permanent.
func LoadSigner(path string) (Signer, error) {
	if IsRemote(path) {
		return loadRemote(path, callTimeout)
	}
	text, err := ReadText(path)
	if err != nil {
		return Signer{}, fault.Usagef("signing key: %w; make one with `epochseal keygen`", err)
	}
	if holdsKind(text, typeAuditor) {
		return Signer{}, fault.Usagef("%s is an auditor's key, which only cosigns; give the operator's signer.key, or make one with `epochseal keygen`", path)
	}
	if isPEM(text) {
		return parsePEMSigner(path, text)
	}
	signer, err := parseSigner(text)
	if err != nil {
		return Signer{}, fault.Usagef("%s is not a private key; give the signer.key that `epochseal keygen` wrote", path)
	}
	return signer, nil
}

func parseSigner(private string) (Signer, error) {
	signer, err := note.NewSigner(private)
	if err != nil {
		return Signer{}, err
	}
	// NewSigner has checked the line, and with it the length of the seed.
	public, err := note.NewEd25519VerifierKey(signer.Name(), ed25519.NewKeyFromSeed(parseLine(private).key).Public().(ed25519.PublicKey))
	return Signer{signer, public}, err
}

// LoadPublic reads the public keys in the files, one to a line. A file may instead hold one Ed25519
// key as OpenSSL or OpenSSH writes it.
func LoadPublic(paths ...string) ([]string, error) {
	var public []string
	for _, path := range paths {
		text, err := ReadText(path)
		if err != nil {
			return nil, fault.Usagef("public key: %w", err)
		}
		if holdsKind(text, typeAuditor) {
			return nil, fault.Usagef("%s holds an auditor's key, not the operator's; give the operator's signer.pub here%s", path, fault.CommandOnly(", and auditor.pub with --auditor"))
		}
		if holdsSecret(text) {
			return nil, fault.Usagef("%s is a private key, which must stay with the operator; give the public one, signer.pub", path)
		}
		if line, ok := parseForeignPublic(text); ok {
			text = line
		}
		keys, err := trust.Parse(text)
		if err != nil {
			return nil, fault.Usagef("%s is not a public key; give the signer.pub that `epochseal keygen` wrote", path)
		}
		public = append(public, keys.Public()...)
	}
	return public, nil
}
