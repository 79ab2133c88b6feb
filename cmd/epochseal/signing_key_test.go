package main

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/signertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestARemoteKeySealsAndLeavesNoKeyFile(t *testing.T) {
	signertest.Each(t, func(t *testing.T, keeper signertest.Keeper) {
		here := t.TempDir()
		t.Chdir(here)
		t.Setenv("EPOCHSEAL_SIGNING_KEY", keeper.Spec)
		c := newCLI(t)
		c.exit(2, "keygen").says("keygen --public")
		public := c.file("signer.pub", c.ok("keygen", "--public").stdout)
		c.ok("seal", c.file("1.ndjson", archives.Reading("a", 0, "1")))
		c.ok("anchor")

		// An audit needs no signer, though the variable still names one.
		keeper.Leave()
		c.ok("verify", "--key", public, "--require-anchored")
		c.ok("verify")
		c.ok("anchor", "--key", public)
		if _, err := os.Stat(filepath.Join(c.dir, "keys")); err == nil || len(testenv.Must(os.ReadDir(here))) > 0 {
			t.Error("a key file was made")
		}
	})
}

func TestACommandThatStartsWithoutItsSignerCanBeRunAgain(t *testing.T) {
	agent := signertest.StartAgent(t, signertest.NewKey())
	t.Setenv("EPOCHSEAL_SIGNING_KEY", "ssh-agent:")
	c := newCLI(t)
	readings := c.file("1.ndjson", archives.Reading("a", 0, "1"))
	for _, command := range [][]string{{"keygen", "--public"}, {"seal", readings}, {"anchor"}} {
		agent.Stop()
		c.exit(3, command...).says("SSH_AUTH_SOCK")
		agent.Start()
		c.ok(command...)
	}
}

func TestARestartAfterARotationInVaultIsRefused(t *testing.T) {
	vault := signertest.StartVault(t)
	c := newCLI(t)
	second := c.file("2.ndjson", archives.Reading("b", 0, "1"))
	c.ok("seal", c.file("1.ndjson", archives.Reading("a", 0, "1")), "--signing-key", signertest.VaultSpec)
	vault.Rotate()
	c.exit(2, "seal", second, "--signing-key", signertest.VaultSpec).says("is another key")
	c.ok("seal", second, "--signing-key", signertest.VaultSpec+"@1")
}

func TestAKeyMovesFromAnOpenSSHFileIntoAnAgent(t *testing.T) {
	key, c := signertest.NewKey(), newCLI(t)
	private := c.file("id_ed25519", string(pem.EncodeToMemory(testenv.Must(ssh.MarshalPrivateKey(key, "")))))
	if err := os.WriteFile(private+".pub", ssh.MarshalAuthorizedKey(testenv.Must(ssh.NewPublicKey(key.Public()))), 0o644); err != nil {
		t.Fatal(err)
	}
	c.ok("seal", c.file("1.ndjson", archives.Reading("a", 0, "1")), "--signing-key", private)
	signertest.StartAgent(t, key)
	c.ok("seal", c.file("2.ndjson", archives.Reading("b", 0, "1")), "--signing-key", "ssh-agent:")
	c.ok("verify", "--key", private+".pub")
}

func TestKeygenPublicMakesNothing(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.exit(2, "keygen", "--public").says("no such file")
	c.exit(2, "keygen", "--public", "--auditor").says("auditor public")
	made := c.ok("keygen").stdout
	shown := objects[map[string]string](c.ok("keygen", "--public", "--json"))
	if again := c.ok("keygen", "--public").stdout; again != made || len(shown) != 1 || shown[0]["publicKey"] != strings.TrimSpace(made) {
		t.Errorf("made %q, and then showed %q and %v", made, again, shown)
	}
}
