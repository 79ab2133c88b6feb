package keyfile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func generate(t *testing.T) (signer keyfile.Signer, path, private string) {
	path = filepath.Join(t.TempDir(), "keys", "signer.key")
	signer = testenv.Must(keyfile.Generate(path))
	return signer, path, strings.TrimSpace(string(testenv.Must(os.ReadFile(path))))
}

func TestAGeneratedKeySignsWhatItsPublicFileOpens(t *testing.T) {
	signer, path, private := generate(t)
	for name, want := range map[string]fs.FileMode{path: 0o600, filepath.Dir(path): 0o700, keyfile.PublicPath(path): 0o644} {
		if got := testenv.Must(os.Stat(name)).Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", name, got, want)
		}
	}
	head := testenv.Must(format.Head{Log: format.LogID{Pipeline: "p", Topic: "t"}, Size: 1}.Sign(testenv.Must(keyfile.LoadSigner(path))))
	public := testenv.Must(keyfile.LoadPublic(keyfile.PublicPath(path)))
	if _, err := testenv.Must(trust.New(public...)).Open(head.Note); err != nil || !slices.Equal(public, []string{signer.Public}) {
		t.Errorf("%q: %v", public, err)
	}
	if shown := fmt.Sprintf("%v %+v", signer, signer); strings.Contains(shown, private[len(private)-40:]) || !strings.Contains(shown, signer.Public) {
		t.Errorf("a signer prints as %s", shown)
	}
}

func TestAKeyIsNeverOverwritten(t *testing.T) {
	signer, path, _ := generate(t)
	for _, left := range []string{"both files", "the public file"} {
		if _, err := keyfile.Generate(path); fault.ClassOf(err) != fault.Usage {
			t.Errorf("over %s: %v", left, err)
		}
		if loaded, err := keyfile.LoadSigner(path); err == nil && loaded.Public != signer.Public {
			t.Errorf("over %s: there is a new private key", left)
		}
		os.Remove(path)
	}
	other, _, _ := generate(t)
	err := other.SavePublic(keyfile.PublicPath(path))
	if public := testenv.Must(keyfile.LoadPublic(keyfile.PublicPath(path))); err != nil || public[0] != signer.Public {
		t.Errorf("got %q, %v", public, err)
	}
}

func TestKeyFilesLoadAsAnEditorSavesThem(t *testing.T) {
	signer, _, private := generate(t)
	other, _, _ := generate(t)
	if loaded, err := keyfile.LoadSigner(write(t, "\ufeff"+private+" \r\n\r\n")); err != nil || loaded.Public != signer.Public {
		t.Errorf("got %v, %v", loaded, err)
	}
	public, err := keyfile.LoadPublic(write(t, "\ufeff"+signer.Public+"\r\n"+other.Public))
	if err != nil || len(public) != 2 || !slices.Contains(public, signer.Public) || !slices.Contains(public, other.Public) {
		t.Errorf("got %q, %v", public, err)
	}
}

func TestWrongFilesAreRefusedWithoutShowingASecret(t *testing.T) {
	signer, path, private := generate(t)
	secret := private[len(private)-40:]
	for phrase, errs := range map[string][]error{
		"is a private key":     {failure(keyfile.LoadPublic(path))},
		"is not a public key":  {failure(keyfile.LoadPublic(write(t, ""))), failure(keyfile.LoadPublic(write(t, signer.Public+"\n"+secret)))},
		"is not a private key": {failure(keyfile.LoadSigner(keyfile.PublicPath(path))), failure(keyfile.LoadSigner(write(t, private+"x")))},
	} {
		for _, err := range errs {
			if fault.ClassOf(err) != fault.Usage || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), secret) {
				t.Errorf("got %v, want %q", err, phrase)
			}
		}
	}
	if _, err := keyfile.LoadSigner(path + ".absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
