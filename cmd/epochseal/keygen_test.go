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

func TestKeygenMakesAnAuditorsKeyWithoutADataFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	c := newCLI(t)
	made := c.ok("keygen", "--auditor")
	if public, _ := os.ReadFile("auditor.pub"); made.stdout != string(public) || !strings.HasPrefix(made.stdout, "auditor+") {
		t.Errorf("printed %q for the public key %q", made.stdout, public)
	}
	c.exit(2, "keygen", "--auditor").says("never overwritten", "--auditor FILE")
	c.ok("keygen", "--auditor", "second.key", "--name", "audit.example.org").says("audit.example.org+", "second.pub")
	c.exit(2, "keygen", "--auditor", "third.key", "--name", "two words").says("--name", "without spaces")
	c.exit(2, "keygen", "--auditor", "").says("is empty")
	c.exit(2, "keygen", "third.key").says("--signing-key")
	if _, err := os.Stat(c.dir); err == nil {
		t.Error("there is a data folder")
	}
	c.exit(2, "seal", c.file("1.ndjson", archives.Reading("a", 0, "1")), "--signing-key", "auditor.key").says("is an auditor's key")
}

func TestKeygenIgnoresTheAuditorThatOtherCommandsTrust(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, value := range []string{"auditor.pub", "true"} {
		t.Setenv("EPOCHSEAL_AUDITOR", value)
		c := newCLI(t)
		c.ok("keygen", "--config", c.file("config.yaml", "auditor: "+value)).says("epochseal+", "signer.pub")
	}
}
