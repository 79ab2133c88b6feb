package keyfile_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/test/signertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// shortTimeout is for calls that never get an answer.
const shortTimeout = 50 * time.Millisecond

// retryable requires an error that has the phrase, and that another attempt may mend.
func retryable(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || fault.Permanent(err) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), signertest.VaultToken) {
		t.Errorf("got %v, want a retryable error with %q", err, phrase)
	}
}

func TestARemoteKeySignsAgainAfterAnOutage(t *testing.T) {
	signertest.Each(t, func(t *testing.T, keeper signertest.Keeper) {
		signer := testenv.Must(keyfile.LoadSigner(keeper.Spec))
		wantPlainSignatures(t, signer)
		keeper.Leave()
		retryable(t, failure(signer.Sign([]byte("head"))), "; check that")
		if _, err := keyfile.LoadSigner(keeper.Spec); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("loading got %v, which must not look like an absent file", err)
		}
		keeper.Return()
		var partitions sync.WaitGroup
		for i := range 8 {
			partitions.Go(func() {
				if _, err := signer.Sign([]byte{byte(i)}); err != nil {
					t.Error(err)
				}
			})
		}
		partitions.Wait()
		wantPlainSignatures(t, signer)
	})
}

func TestARemoteKeyHasNoFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, spec := range []string{"ssh-agent:", "vault:transit/key"} {
		refused(t, failure(keyfile.Generate(spec)), "is made there")
		refused(t, failure(keyfile.GenerateAuditor(spec, "auditor")), "is made there")
		if _, err := keyfile.LoadPublic(keyfile.PublicPath(spec)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	}
	if files := testenv.Must(os.ReadDir(".")); len(files) > 0 {
		t.Errorf("there are files: %v", files)
	}
	made := testenv.Must(keyfile.Generate("./vault:file"))
	if loaded, err := keyfile.LoadSigner("./vault:file"); err != nil || loaded.Public != made.Public {
		t.Errorf("got %v, %v", loaded, err)
	}
}
