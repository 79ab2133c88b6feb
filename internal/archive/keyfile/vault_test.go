package keyfile_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/test/signertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// wantPinnedThroughRotation returns a signer of version 1, after rotate has made version 2.
func wantPinnedThroughRotation(t *testing.T, rotate func()) keyfile.Signer {
	t.Helper()
	before := testenv.Must(keyfile.LoadSigner(signertest.VaultSpec))
	rotate()
	after, named := testenv.Must(keyfile.LoadSigner(signertest.VaultSpec)), testenv.Must(keyfile.LoadSigner(signertest.VaultSpec+"@1"))
	if after.Public == before.Public || named.Public != before.Public {
		t.Errorf("the key was %s; now it is %s, and version 1 is %s", before, after, named)
	}
	for _, signer := range []keyfile.Signer{before, after, named} {
		wantPlainSignatures(t, signer)
	}
	refused(t, failure(keyfile.LoadSigner(signertest.VaultSpec+"@3")), "whose newest is 2")
	refused(t, failure(keyfile.LoadSigner(signertest.VaultSpec+"-absent")), "check the names")
	return before
}

func TestARotationInVaultDoesNotChangeALoadedKey(t *testing.T) {
	signer := wantPinnedThroughRotation(t, signertest.StartVault(t).Rotate)
	if shown := fmt.Sprintf("%+v %#v %+v", signer, signer, signer.Signer); strings.Contains(shown, signertest.VaultToken) {
		t.Errorf("the signer prints as %s", shown)
	}
}

func TestWrongSettingsForVaultAreExplained(t *testing.T) {
	signertest.StartVault(t)
	for _, spec := range []string{"vault:", "vault:key", "vault:a/", "vault:/a/b", "vault:a/../b", "vault:a/b@0", "vault:a/b@latest", "vault:a/b?c", "vault:secret@a/b"} {
		refused(t, failure(keyfile.LoadSigner(spec)), "vault:MOUNT/KEY", "secret")
	}
	address := os.Getenv("VAULT_ADDR")
	for _, c := range []struct{ variable, value, phrase string }{
		{"VAULT_ADDR", "", "VAULT_ADDR is not set"},
		{"VAULT_ADDR", strings.TrimPrefix(address, "https://"), "not a plain URL"},
		{"VAULT_ADDR", strings.Replace(address, "//", "//user:secret@", 1), "not a plain URL"},
		{"VAULT_TOKEN", "", "VAULT_TOKEN is not set"},
		{"VAULT_TOKEN", "secret", "permission denied"},
		{"VAULT_TOKEN", "secret\nmore", "control character"},
		{"VAULT_CACERT", "", "is not trusted"},
		{"VAULT_CACERT", write(t, "text"), "holds no certificate"},
		{"VAULT_CACERT", write(t, "") + ".absent", "no such file"},
	} {
		t.Run(c.phrase, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			refused(t, failure(keyfile.LoadSigner(signertest.VaultSpec)), c.phrase, "secret", signertest.VaultToken)
		})
	}
}

func TestTheNamespaceReachesVault(t *testing.T) {
	signertest.StartVault(t).Handle(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf(`{"errors":["no namespace %s"]}`, r.Header.Get("X-Vault-Namespace")), http.StatusNotFound)
	})
	t.Setenv("VAULT_NAMESPACE", "plant/north")
	refused(t, failure(keyfile.LoadSigner(signertest.VaultSpec)), "no namespace plant/north")
}

func TestBadAnswersOfVaultAreNeverUsed(t *testing.T) {
	vault := signertest.StartVault(t)
	signer := testenv.Must(keyfile.LoadSigner(signertest.VaultSpec))
	zeros := base64.StdEncoding.EncodeToString(make([]byte, 64))
	for _, c := range []struct {
		status       int
		body, phrase string
	}{
		{200, `{"data":{"signature":"vault:v1:` + zeros + `"}}`, "does not hold"},
		{200, `{"data":{"signature":"vault:v2:` + zeros + `"}}`, "not a signature by version 1"},
		{200, `{"data":null}`, "not a signature by version 1"},
		{200, "<html>", "not in Vault's form"},
		{200, strings.Repeat(" ", 1<<20) + "{}", "larger than 1 MiB"},
		{403, `{"errors":["bad token\n` + signertest.VaultToken + `"]}`, "(bad token [token])"},
		{500, `{"errors":["` + strings.Repeat("x", 5000) + `"]}`, "(" + strings.Repeat("x", 300) + ")"},
	} {
		vault.Answer(c.status, c.body)
		retryable(t, failure(signer.Sign([]byte("head"))), c.phrase)
	}
	vault.Answer(200, `{"data":{"type":"ed25519","latest_version":1,"keys":{"1":{"public_key":"AAAA"}}}}`)
	retryable(t, failure(keyfile.LoadSigner(signertest.VaultSpec)), "is malformed")
	vault.Answer(200, `{"data":{"type":"aes256-gcm96","latest_version":1,"keys":{"1":1700000000}}}`)
	refused(t, failure(keyfile.LoadSigner(signertest.VaultSpec)), "type=ed25519")

	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	vault.Handle(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	retryable(t, failure(signer.Sign([]byte("head"))), "redirects are not followed")

	vault.Handle(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	retryable(t, failure(keyfile.LoadRemote(signertest.VaultSpec, shortTimeout)), "in time")
}

func TestRealVaultsKeysAndPolicies(t *testing.T) {
	vault := signertest.StartRealVault(t)
	const keys = "site/transit/keys/"
	first := wantPinnedThroughRotation(t, func() { vault.Run("vault", "write", "-f", keys+"epochseal/rotate") })
	vault.Run("vault", "write", keys+"epochseal/config", "min_encryption_version=2")
	retryable(t, failure(first.Sign([]byte("head"))), "minimum encryption")
	refused(t, failure(keyfile.LoadSigner(signertest.VaultSpec+"@1")), "min_encryption_version")

	for name, settings := range map[string][]string{"aes": {"type=aes256-gcm96"}, "p256": {"type=ecdsa-p256"}, "derived": {"type=ed25519", "derived=true"}} {
		vault.Run("vault", append([]string{"write", keys + name}, settings...)...)
		refused(t, failure(keyfile.LoadSigner("vault:site/transit/"+name)), "not an Ed25519 key without derivation")
	}
	vault.Run("vault", "write", keys+"forbidden", "type=ed25519")
	forbidden := testenv.Must(keyfile.LoadSigner("vault:site/transit/forbidden"))
	retryable(t, failure(forbidden.Sign([]byte("head"))), "permission denied")
}
