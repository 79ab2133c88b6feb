package keyfile_test

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/test/signertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func armor(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func pkcs8(key any) string {
	return armor("PRIVATE KEY", testenv.Must(x509.MarshalPKCS8PrivateKey(key)))
}

func openSSH(key any) string {
	return string(pem.EncodeToMemory(testenv.Must(ssh.MarshalPrivateKey(key, ""))))
}

func newECDSA() *ecdsa.PrivateKey {
	return testenv.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
}

func publicLine(key ed25519.PrivateKey) string {
	return testenv.Must(note.NewEd25519VerifierKey("epochseal", key.Public().(ed25519.PublicKey)))
}

// wantPlainSignatures requires that Sign is Ed25519 of the bare message, and that the public line opens a note.
func wantPlainSignatures(t *testing.T, signer keyfile.Signer) {
	t.Helper()
	key := testenv.Must(base64.StdEncoding.DecodeString(strings.SplitN(signer.Public, "+", 3)[2]))
	signature, err := signer.Sign([]byte("any bytes\x00\xff"))
	if err != nil || !ed25519.Verify(key[1:], []byte("any bytes\x00\xff"), signature) {
		t.Fatalf("got the signature %x, %v", signature, err)
	}
	signed := testenv.Must(note.Sign(&note.Note{Text: "text\n"}, signer))
	if _, err := note.Open(signed, note.VerifierList(testenv.Must(note.NewVerifier(signer.Public)))); err != nil {
		t.Errorf("%s does not open %s: %v", signer, signed, err)
	}
}

func wantPublic(t *testing.T, path, want string) {
	t.Helper()
	if public, err := keyfile.LoadPublic(path); err != nil || !slices.Equal(public, []string{want}) {
		t.Errorf("got %q, %v; want %s", public, err, want)
	}
}

func TestAKeyIsTheSameInEveryFormOfFile(t *testing.T) {
	key := signertest.NewKey()
	for _, text := range []string{
		pkcs8(key), openSSH(key), "\ufeff" + strings.ReplaceAll(pkcs8(key), "\n", "\r\n"),
		"Bag Attributes\n" + armor("CERTIFICATE", []byte("any")) + pkcs8(key),
	} {
		signer, err := keyfile.LoadSigner(write(t, text))
		if err != nil || signer.Public != publicLine(key) {
			t.Fatalf("got %v, %v", signer, err)
		}
		wantPlainSignatures(t, signer)
		if shown := fmt.Sprintf("%v", signer.Signer); strings.Contains(shown, strings.Trim(fmt.Sprintf("%d", key.Seed()), "[]")) {
			t.Errorf("the signer prints as %s", shown)
		}
	}
	wantPublic(t, write(t, armor("PUBLIC KEY", testenv.Must(x509.MarshalPKIXPublicKey(key.Public())))), publicLine(key))
	wantPublic(t, write(t, string(ssh.MarshalAuthorizedKey(testenv.Must(ssh.NewPublicKey(key.Public()))))), publicLine(key))
}

func TestUnfitPEMFilesAreExplained(t *testing.T) {
	key := signertest.NewKey()
	secret := strings.Split(pkcs8(key), "\n")[1]
	public := armor("PUBLIC KEY", testenv.Must(x509.MarshalPKIXPublicKey(key.Public())))
	for phrase, texts := range map[string][]string{
		"is encrypted": {
			armor("ENCRYPTED PRIVATE KEY", []byte("any")),
			string(pem.EncodeToMemory(testenv.Must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("passphrase"))))),
		},
		"is not an Ed25519 key": {pkcs8(newECDSA()), openSSH(newECDSA())},
		"is damaged":            {pkcs8(key)[:95], armor("PRIVATE KEY", []byte("any")), armor("OPENSSH PRIVATE KEY", nil), public + pkcs8(key)[:95]},
		"several private keys":  {pkcs8(key) + openSSH(key)},
		"is a public key":       {public},
	} {
		for _, text := range texts {
			refused(t, failure(keyfile.LoadSigner(write(t, text))), phrase, secret)
		}
	}
	refused(t, failure(keyfile.LoadPublic(write(t, pkcs8(key)))), "is a private key", secret)
	refused(t, failure(keyfile.LoadAuditor(write(t, pkcs8(key)))), "is an operator's signing key", secret)
	line := string(ssh.MarshalAuthorizedKey(testenv.Must(ssh.NewPublicKey(key.Public()))))
	for _, text := range []string{public + public, line + line, string(ssh.MarshalAuthorizedKey(testenv.Must(ssh.NewPublicKey(newECDSA().Public()))))} {
		refused(t, failure(keyfile.LoadPublic(write(t, text))), "is not a public key")
	}
}

func TestAKeyGivenInPlaceOfItsFileIsNotShown(t *testing.T) {
	t.Chdir(t.TempDir())
	_, _, private := generate(t)
	for _, text := range []string{private, pkcs8(signertest.NewKey())} {
		refused(t, failure(keyfile.LoadSigner(text)), "in place of a file's name", text)
		refused(t, failure(keyfile.Generate(text)), "in place of a file's name", text)
	}
}

func TestRealOpenSSLAndOpenSSHFiles(t *testing.T) {
	programs := signertest.Real(t)
	programs.Run("openssl", "genpkey", "-algorithm", "ed25519", "-out", "openssl.key")
	programs.Run("openssl", "pkey", "-in", "openssl.key", "-pubout", "-out", "openssl.pub")
	programs.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "openssh")
	for _, name := range []string{"openssl.key", "openssh"} {
		path := filepath.Join(programs.Dir, name)
		signer := testenv.Must(keyfile.LoadSigner(path))
		wantPlainSignatures(t, signer)
		wantPublic(t, keyfile.PublicPath(path), signer.Public)
	}

	programs.Run("openssl", "genpkey", "-algorithm", "ed25519", "-aes256", "-pass", "pass:passphrase", "-out", "locked.pem")
	programs.Run("openssl", "genpkey", "-algorithm", "ed448", "-out", "ed448.pem")
	programs.Run("openssl", "genpkey", "-algorithm", "x25519", "-out", "x25519.pem")
	programs.Run("openssl", "ecparam", "-genkey", "-name", "prime256v1", "-out", "p256.pem")
	programs.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "passphrase", "-f", "locked")
	programs.Run("ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-N", "", "-f", "rsa")
	for name, phrase := range map[string]string{
		"locked.pem": "is encrypted", "locked": "is encrypted", "ed448.pem": "not a plain Ed25519 key",
		"x25519.pem": "not an Ed25519 key", "p256.pem": "not an Ed25519 key", "rsa": "not an Ed25519 key",
	} {
		refused(t, failure(keyfile.LoadSigner(filepath.Join(programs.Dir, name))), phrase)
	}
}
