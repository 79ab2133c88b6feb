package keyfile

import (
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/base/fault"
)

func isPEM(text string) bool { return strings.Contains(text, "-----BEGIN ") }

// parsePEMSigner reads a private key that OpenSSL or OpenSSH wrote to path. The parsers' errors are
// left out of its own, since they may quote the file.
func parsePEMSigner(path, text string) (Signer, error) {
	const makeOne = "make one with `epochseal keygen`, `openssl genpkey -algorithm ed25519` or `ssh-keygen -t ed25519`"
	block, rest := pem.Decode([]byte(text))
	switch {
	case block == nil:
		return Signer{}, fault.Usagef("%s is damaged or cut short; give the whole PEM file, with its line breaks", path)
	case !holdsSecret(text):
		return Signer{}, fault.Usagef("%s is a public key or a certificate; give the private key", path)
	case strings.Count(text, "PRIVATE KEY-----") > 2:
		return Signer{}, fault.Usagef("%s holds several private keys; give a file with one", path)
	}
	// A certificate or parameters may stand before the key.
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	var parsed any
	var err error
	if block != nil {
		parsed, err = ssh.ParseRawPrivateKey(pem.EncodeToMemory(block))
	}
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked || strings.Contains(text, "BEGIN ENCRYPTED") {
		return Signer{}, fault.Usagef("%s is encrypted, and epochseal asks for no passphrase; add an OpenSSH key to an agent with `ssh-add` and name it as %s, or decrypt a PKCS#8 key with `openssl pkey`",
			path, agentScheme)
	}
	switch key := parsed.(type) {
	case ed25519.PrivateKey:
		return fromSeed(key.Seed())
	case *ed25519.PrivateKey:
		return fromSeed(key.Seed())
	case nil:
		return Signer{}, fault.Usagef("%s is damaged, or is not a plain Ed25519 key; %s", path, makeOne)
	}
	return Signer{}, fault.Usagef("%s is not an Ed25519 key, and heads are signed with no other algorithm; %s", path, makeOne)
}

// parseForeignPublic returns the line for an Ed25519 public key that OpenSSL or OpenSSH wrote. Such a
// file is what lies beside their private keys.
func parseForeignPublic(text string) (line string, ok bool) {
	var parsed crypto.PublicKey
	if block, rest := pem.Decode([]byte(text)); block != nil && len(rest) == 0 {
		parsed, _ = x509.ParsePKIXPublicKey(block.Bytes) // What it cannot read is no key.
	} else if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err == nil && !strings.Contains(text, "\n") {
		parsed = plainEd25519(key)
	}
	key, _ := parsed.(ed25519.PublicKey)
	line, err := note.NewEd25519VerifierKey(keyName, key)
	return line, err == nil
}

// plainEd25519 returns nil for any other key, which includes certificates and FIDO keys.
func plainEd25519(key ssh.PublicKey) ed25519.PublicKey {
	parsed, err := ssh.ParsePublicKey(key.Marshal())
	if err != nil || parsed.Type() != ssh.KeyAlgoED25519 {
		return nil
	}
	return parsed.(ssh.CryptoPublicKey).CryptoPublicKey().(ed25519.PublicKey)
}
