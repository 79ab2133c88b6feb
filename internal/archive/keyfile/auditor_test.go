package keyfile_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	cosign "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func generateAuditor(t *testing.T) (auditor keyfile.Auditor, path, private string) {
	path = filepath.Join(t.TempDir(), "auditor.key")
	auditor = testenv.Must(keyfile.GenerateAuditor(path, "audit.example.org"))
	return auditor, path, testenv.Must(keyfile.ReadText(path))
}

func failure(_ any, err error) error { return err }

// refused requires an error of usage that has the phrase, and none of the secrets.
func refused(t *testing.T, err error, phrase string, secrets ...string) {
	t.Helper()
	if fault.ClassOf(err) != fault.Usage || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error of usage with %q", err, phrase)
	} else if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(err.Error(), secret) }) {
		t.Errorf("a secret shows in %v", err)
	}
}

func TestAnAuditorCosignsInTheC2SPForm(t *testing.T) {
	auditor, path, private := generateAuditor(t)
	if mode := testenv.Must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the key has mode %o", mode)
	}
	public := testenv.Must(keyfile.LoadAuditorPublic(keyfile.PublicPath(path), write(t, "\ufeff"+auditor.Public+"\r\n")))
	if !slices.Equal(public, []string{auditor.Public}) {
		t.Fatalf("got %q", public)
	}
	const text = "example.org/log\n1\nAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"
	signed := testenv.Must(note.Sign(&note.Note{Text: text}, testenv.Must(keyfile.LoadAuditor(path))))
	opened := testenv.Must(note.Open(signed, note.VerifierList(testenv.Must(cosign.NewVerifierForCosignatureV1(auditor.Public)))))

	key := testenv.Must(base64.StdEncoding.DecodeString(strings.SplitN(auditor.Public, "+", 3)[2]))
	signature := testenv.Must(base64.StdEncoding.DecodeString(opened.Sigs[0].Base64))
	message := fmt.Appendf(nil, "cosignature/v1\ntime %d\n%s", binary.BigEndian.Uint64(signature[4:]), text)
	if key[0] != 0x04 || opened.Sigs[0].Name != "audit.example.org" || !ed25519.Verify(key[1:], message, signature[12:]) {
		t.Errorf("%s signed %s", auditor, signed)
	}
	if shown := fmt.Sprintf("%v %+v %#v", auditor, auditor, auditor); strings.Contains(shown, private[len(private)-40:]) {
		t.Errorf("an auditor prints as %s", shown)
	}
	refused(t, failure(keyfile.GenerateAuditor(path, "other")), "never overwritten")
	if kept := testenv.Must(keyfile.LoadAuditor(path)); kept.Public != auditor.Public {
		t.Errorf("the key is now %s", kept)
	}
}

func TestAnAuditorsKeyAndAnOperatorsAreNeverMixedUp(t *testing.T) {
	auditor, auditorPath, auditorPrivate := generateAuditor(t)
	signer, signerPath, signerPrivate := generate(t)
	both := write(t, signer.Public+"\n"+auditor.Public)
	for phrase, errs := range map[string][]error{
		"is an auditor's key":          {failure(keyfile.LoadSigner(auditorPath))},
		"is an operator's signing key": {failure(keyfile.LoadAuditor(signerPath))},
		"holds an auditor's key":       {failure(keyfile.LoadPublic(keyfile.PublicPath(auditorPath))), failure(keyfile.LoadPublic(both))},
		"holds an operator's public":   {failure(keyfile.LoadAuditorPublic(keyfile.PublicPath(signerPath))), failure(keyfile.LoadAuditorPublic(both))},
		"is a private key":             {failure(keyfile.LoadAuditorPublic(auditorPath)), failure(keyfile.LoadAuditorPublic(signerPath))},
		"is the public half":           {failure(keyfile.LoadAuditor(keyfile.PublicPath(auditorPath)))},
		"is not an auditor's private": {
			failure(keyfile.LoadAuditor(write(t, ""))), failure(keyfile.LoadAuditor(write(t, strings.Replace(auditorPrivate, "example", "samples", 1)))),
		},
		"is not an auditor's public": {
			failure(keyfile.LoadAuditorPublic(write(t, ""))), failure(keyfile.LoadAuditorPublic(write(t, "x"+auditor.Public))),
			failure(keyfile.LoadAuditorPublic(write(t, "a+00000000+BAAA"))),
		},
		"is larger than 64 KiB": {failure(keyfile.LoadAuditorPublic(write(t, strings.Repeat(auditor.Public+"\n", 1000))))},
	} {
		for _, err := range errs {
			refused(t, err, phrase, auditorPrivate[len(auditorPrivate)-40:], signerPrivate[len(signerPrivate)-40:])
		}
	}
	if _, err := keyfile.LoadAuditor(auditorPath + ".absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestAnAuditorsNameFitsASignatureLine(t *testing.T) {
	for _, name := range []string{"", "two words", "a+b", "bell\a", "\xff", strings.Repeat("n", 201)} {
		refused(t, failure(keyfile.NewAuditor(rand.Reader, name)), "cannot name an auditor")
	}
}
