package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/archives"
)

func TestKeygenKeepsTheSecretAndNeverOverwrites(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	made := c.ok("keygen")
	public, _ := os.ReadFile(filepath.Join(c.dir, "keys", "signer.pub"))
	info, err := os.Stat(filepath.Join(c.dir, "keys", "signer.key"))
	if err != nil || info.Mode().Perm() != 0o600 || made.stdout != string(public) || strings.Contains(made.stdout+made.stderr, "PRIVATE") {
		t.Errorf("printed %q for the public key %q; the private key: %v, %v", made.stdout, public, info, err)
	}
	c.exit(2, "keygen").says("never overwritten")
}

func TestAKeyIsReplacedOnlyOnPurpose(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	first, second := c.file("1.ndjson", archives.Reading("a", 0, "1")), c.file("2.ndjson", archives.Reading("b", 0, "1"))
	c.ok("seal", first)
	next := filepath.Join(t.TempDir(), "next.key")
	c.exit(2, "seal", second, "--signing-key", next).says("epochseal keygen")
	c.ok("keygen", "--signing-key", next)
	c.exit(2, "seal", second, "--signing-key", next).says("--replace-key")
	c.ok("seal", second, "--signing-key", next, "--replace-key")

	oldPublic, nextPublic := filepath.Join(c.dir, "keys", "signer.pub"), strings.TrimSuffix(next, "key")+"pub"
	c.ok("verify", "--key", oldPublic, "--key", nextPublic)
	c.exit(1, "verify", "--key", oldPublic)
	c.exit(2, "verify", "--key", next).says("private key")
}
