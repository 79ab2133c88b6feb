package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/ledger/multichain"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/testkit"
)

// audited returns a data folder in which seal has sealed three windows, and its public key.
func audited(t *testing.T) (c *cli, key string) {
	c = newCLI(t)
	r := archives.Reading
	c.ok("seal", c.file("readings.ndjson", strings.Join([]string{
		r("a", 0, "1.5"), r("a", 10, "2.5"), r("a", 10, "2.75"), r("a", 120, "3.5"), r("\x1b[2Jb", 0, "4.5"),
	}, "\n")))
	return c, filepath.Join(c.dir, "keys", "signer.pub")
}

func (c *cli) editPacks(old, with string) {
	packs, _ := filepath.Glob(filepath.Join(c.dir, "archive/*/packs/*/*"))
	for _, pack := range packs {
		data, err := os.ReadFile(pack)
		if err == nil {
			err = os.WriteFile(pack, []byte(strings.Replace(string(data), old, with, 1)), 0o644)
		}
		if err != nil {
			c.t.Fatal(err)
		}
	}
}

func TestVerifyCommand(t *testing.T) {
	t.Parallel()
	newCLI(t).exit(2, "verify").says("nothing to verify")
	c, key := audited(t)
	if err := os.RemoveAll(filepath.Join(c.dir, "state")); err != nil {
		t.Fatal(err)
	}
	c.ok("verify").says("PASSED: 3 windows, 5 records, 1 conflict", "came from the operator", "no independent trust")
	other := c.file("other.pub", archives.Key(2).Public)
	if r := c.ok("verify", "--key", other, "--key", key, "--require-anchored"); strings.Contains(r.stderr, "came from the operator") {
		t.Error(r.stderr)
	}
	c.exit(1, "verify", "--key", other).says("wrong key")
	c.ok("verify", "--offline").says("anchoring not checked")
	c.exit(2, "verify", "--offline", "--require-anchored")
	c.exit(3, "verify", "--ledger", filepath.Join(c.dir, "typo")).says("--offline")
	c.ok("verify", "--ledger", t.TempDir()).says("3 checkpoints not yet anchored")
	c.exit(1, "verify", "--ledger", t.TempDir(), "--require-anchored")
	c.exit(2, "verify", "--station", "nobody")

	c.editPacks("4.5", "4.6")
	c.ok("verify", "--station", "a", "--at", "2024-01-01T01:00Z").says("PASSED: 1 window, 3 records")
	if r := c.exit(1, "verify").says(`altered: station "\x1b[2Jb", window 2024-01-01T00:00:00Z`, "FAILED: 1 altered"); strings.Contains(r.stdout, "\x1b") {
		t.Errorf("a station's name reaches the terminal: %q", r.stdout)
	}
	r := c.exit(1, "verify", "--json")
	if findings := objects[finding.Finding](r); len(findings) != 2 || findings[0].Kind != "altered" || findings[0].Station != "\x1b[2Jb" || objects[finding.Summary](r)[1].Verdict != "failed" {
		t.Errorf("stdout: %s", r.stdout)
	}
}

func TestVerifyNoticesResealingWithoutAPinnedKey(t *testing.T) {
	t.Parallel()
	c, _ := audited(t)
	resealed, _ := audited(t)
	c.exit(1, "verify", "--archive", filepath.Join(resealed.dir, "archive")).says("sealed again with another key")
}

func TestVerifyOnMultiChain(t *testing.T) {
	t.Parallel()
	chain := testkit.NewMultiChain(testkit.MultiChainOptions{})
	node := httptest.NewServer(chain)
	defer node.Close()
	client, err := multichain.New(multichain.Config{URL: node.URL})
	if err != nil {
		t.Fatal(err)
	}
	if err := client.Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	chain.Mine()
	chain.SetMiners(0)
	site := archives.New(t)
	site.Ledger = client
	log, c := site.Log(0), &cli{t: t, dir: site.Dir}
	// These are more items than the node lists by default, so verify has to page.
	for i := range 25 {
		log.Seal(archives.Reading("a", i*120, "1")).Commit().Anchor()
	}
	onChain := func(status int, args ...string) result {
		t.Helper()
		return c.exit(status, append(args, "--ledger", node.URL)...)
	}
	onChain(0, "verify").says("25 checkpoints not yet anchored")
	chain.Mine()
	onChain(0, "verify", "--require-anchored").says("all anchored on MultiChain")
	onChain(0, "verify", "--station", "a", "--at", "2024-01-02", "--require-anchored")
	receipt := c.file("receipt.json", onChain(0, "prove", "--station", "a", "--at", "2024-01-02").stdout)
	onChain(0, "verify-receipt", receipt, "--require-anchored").says("Anchored in transaction")

	if err := os.Remove(site.Path(log.ID.SegmentName(24))); err != nil {
		t.Fatal(err)
	}
	onChain(1, "verify").says("rolled back: station a, window 2024-01-03T00:00:00Z")
	reply, err := node.Client().Post(node.URL, "application/json", strings.NewReader(`{"method":"unsubscribe","params":["epochseal"],"id":1}`))
	if err != nil {
		t.Fatal(err)
	}
	reply.Body.Close()
	onChain(3, "verify").says("subscribe")
	chain.SetFault(testkit.NodeDown)
	onChain(3, "verify").says("--offline")
	onChain(0, "verify", "--offline")
}

func TestProveAndVerifyReceipt(t *testing.T) {
	t.Parallel()
	c, key := audited(t)
	prove := func(status int, at string, args ...string) result {
		t.Helper()
		return c.exit(status, append([]string{"prove", "--station", "a", "--at", at}, args...)...)
	}
	receipt := prove(0, "2024-01-01T01:00Z", "--nth", "2").says("the nearest", "2 records have this time").stdout
	prove(2, "2024-01-01T00:00Z", "--nth", "2")
	prove(2, "2024-02-01").says("no sealed window")

	auditor, file, ledger := newCLI(t), c.file("receipt.json", receipt), filepath.Join(c.dir, "ledger")
	auditor.ok("verify-receipt", file, "--key", key).says("PASSED", `"temperature":2.75`, "no ledger was read")
	auditor.ok("verify-receipt", file, "--key", key, "--ledger", ledger).says("Anchored in transaction", "no independent trust")
	auditor.exit(1, "verify-receipt", file, "--key", key, "--ledger", t.TempDir()).says("no such transaction")
	auditor.exit(1, "verify-receipt", file, "--key", c.file("other.pub", archives.Key(2).Public)).says("wrong key")
	auditor.exit(2, "verify-receipt", file).says("--key")
	auditor.exit(2, "verify-receipt", file, "--key", key, "--require-anchored").says("--ledger")
	auditor.exit(2, "verify-receipt", key, "--key", key).says("not a receipt")
	auditor.stdin = strings.Replace(receipt, "2.75", "2.76", 1)
	auditor.exit(1, "verify-receipt", "-", "--key", key, "--json").says(`"verdict":"failed"`, "altered")

	c.stdin = prove(0, "2024-01-01T02:00Z", "--offline", "--json").stdout
	c.ok("verify-receipt", "-", "--json").says(`"verdict":"passed"`, "came from the operator")
	c.ok("verify-receipt", "-", "--ledger", t.TempDir()).says("Not yet anchored")
	c.exit(1, "verify-receipt", "-", "--ledger", t.TempDir(), "--require-anchored")
}

func TestExportAndVerifyABundle(t *testing.T) {
	t.Parallel()
	c, key := audited(t)
	auditor, file := newCLI(t), filepath.Join(t.TempDir(), "a.bundle")
	c.ok("export", "--format", "bundle", "--station", "a", "--to", "2024-01-01T02:00Z", "-o", file).says("Wrote 1 window")
	auditor.ok("verify", file, "--key", key).says("PASSED: 1 window, 3 records", "anchoring not checked", "cannot show")
	auditor.ok("verify", "--bundle", file).says("came from the operator")
	auditor.ok("verify", file, "--ledger", filepath.Join(c.dir, "ledger"), "--require-anchored").says("all anchored")
	auditor.exit(1, "verify", file, "--key", c.file("other.pub", archives.Key(2).Public)).says("wrong key")
	auditor.exit(2, "verify", file, "--station", "a").says("as a whole")
	auditor.exit(2, "verify", key).says("not a bundle")
	auditor.exit(2, "verify", c.dir).says("--dir")
	if _, err := os.Stat(auditor.dir); err == nil {
		t.Error("checking a bundle wrote to the data folder")
	}

	both := c.ok("export", "--format", "bundle", "--station", "a", "--station", "\x1b[2Jb").stdout
	auditor.ok("verify", c.file("both.bundle", both)).says("3 windows")
	auditor.exit(1, "verify", c.file("edited.bundle", strings.Replace(both, ":3.5,", ":3.6,", 1))).says("altered: station a, window 2024-01-01T02:00:00Z")
	c.exit(2, "export", "--format", "bundle", "--station", "nobody").says("no sealed window")
	c.exit(2, "export", "--format", "csv", "--station", "a", "--station", "b")
}
