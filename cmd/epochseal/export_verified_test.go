package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

var exportFormats = []string{"bundle", "csv", "ndjson", "parquet", "prov"}

func (c *cli) correctDay(day string) {
	c.t.Helper()
	c.ok("correct", "--station", "a", "--at", "2024-01-"+day+"T00:00Z", "--reason", "the door was open")
}

// refusedExport requires that an export ends with a status, and puts nothing on standard output or in a folder.
func (c *cli) refusedExport(status int, flags ...string) result {
	c.t.Helper()
	dir := c.t.TempDir()
	c.exit(status, slices.Concat([]string{"export", "-o", filepath.Join(dir, "out")}, flags)...)
	r := c.exit(status, append([]string{"export"}, flags...)...)
	expect.Equal(c.t, "what was written", len(testenv.Must(os.ReadDir(dir)))+len(r.stdout), 0)
	return r
}

func TestExportWithAKeyWritesWhatPassedOrNothing(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1), c.oneDay(2))
	c.correctDay("02")
	c.ok("export", "--format", "ndjson").says("with --key, export verifies them", "all or part of 1 record", `"_excluded":true`, `"reason":"the door was open"`)
	path := filepath.Join(t.TempDir(), "readings.parquet")
	c.ok("export", "--format", "parquet", "--key", c.key(), "-o", path, "--json").says(`"verdict":"passed"`, `"windows":2,"records":2,"excluded":1}`)
	c.refusedExport(1, "--key", c.file("other.pub", archives.Key(9).Public)).says("no trusted key signed")
	c.refusedExport(2, "--key", c.key(), "--station", "b").says("no sealed window matches")

	edited := c.clone()
	pack := testenv.Must(filepath.Glob(edited.path("archive", "weather", "packs", "*", "*")))[0]
	text := strings.Replace(contentOf(t, pack), `"temperature":1`, `"temperature":7`, 1)
	expect.NoError(t, os.Remove(pack))
	expect.NoError(t, os.WriteFile(pack, []byte(text), 0o600))
	for _, format := range exportFormats {
		verified := c.ok("export", "--format", format, "--key", c.key(), "--require-anchored").says("PASSED: 2 windows")
		expect.Equal(t, format+" with a key", verified.stdout, c.ok("export", "--format", format).stdout)
		edited.refusedExport(1, "--format", format, "--key", c.key()).says("FAILED: 1 altered", "Nothing was exported.")
	}
	edited.exit(1, "export", "--format", "ndjson").says("is altered")
}

func TestAVerifiedExportAsksWhoVouchesForItsCorrections(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1), c.oneDay(2))
	a := c.newAuditor("acme")
	audited := []string{"--format", "ndjson", "--key", c.key(), "--auditor", a.public}
	c.refusedExport(1, audited...).says("acme vouches for none of this")
	a.attest(c)
	before, ledger := c.clone(), contentOf(t, c.path("ledger", local.FileName))
	c.correctDay("02")

	strictly := slices.Concat(audited, []string{"--require-anchored"})
	c.ok(append([]string{"export"}, audited...)...).says("acme does not vouch for the newest entries")
	c.refusedExport(1, strictly...).says("acme does not vouch for the newest entries")
	c.ok(append([]string{"export", "--to", "2024-01-02"}, strictly...)...)

	unanchored := c.clone()
	expect.NoError(t, os.WriteFile(unanchored.path("ledger", local.FileName), []byte(ledger), 0o600))
	unanchored.refusedExport(1, "--key", c.key(), "--require-anchored").says("no confirmed head covers the correction or removal")

	// The operator drops the correction, and the ledger too. A head that the verifier kept still shows that.
	head := filepath.Join(t.TempDir(), "kept.head")
	c.ok("verify", "--key", c.key(), "--save-head", head)
	before.refusedExport(1, "--format", "parquet", "--key", c.key(), "--head", head).says("register ends at size")

	a.attest(c)
	c.ok(append([]string{"export"}, strictly...)...).says(`"_excluded":true`)
}

func TestAVerifiedBundlePassesForItsRecipient(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1))
	a := c.newAuditor("acme")
	a.attest(c)
	trusted := []string{"--key", a.pinned, "--auditor", a.public}
	export := append([]string{"export", "--format", "bundle", "--attested"}, trusted...)
	c.ok(append([]string{"verify", c.file("a.bundle", c.ok(export...).stdout)}, trusted...)...)

	// Both auditors vouch for the first day, but a bundle carries the cosignatures of only one summary.
	later, b := c.clone(), c.newAuditor("bolt")
	later.ok("seal", c.oneDay(2))
	b.attest(later)
	both := slices.Concat([]string{"--format", "bundle", "--to", "2024-01-02", "--auditor", b.public}, trusted)
	later.ok(append([]string{"export"}, both...)...)
	later.refusedExport(1, append(both, "--attested")...).says("bolt vouches for none of this")

	// A check of the archive does not look at an attestation that nobody requires, but the bundle would carry it.
	stored := c.attestations(attestation.Auditor)[0]
	text := contentOf(t, stored)
	expect.NoError(t, os.Remove(stored))
	expect.NoError(t, os.WriteFile(stored, []byte(strings.ReplaceAll(text, "acme", "acne")), 0o600))
	c.ok("export", "--format", "bundle", "--key", a.pinned)
	c.refusedExport(1, "--format", "bundle", "--attested", "--key", a.pinned)
}

func TestAnExportTellsOfRemovalsAndAsksWhoVouchesForThem(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1), c.oneDay(2), c.oneDay(3))
	a := c.newAuditor("acme")
	a.attest(c)
	c.ok("expire", "--before", "2024-01-02", "--reason", "kept long enough", "--yes")
	c.ok("erase", "--station", "a", "--at", "2024-01-02T00:00Z", "--reason", "request 114", "--yes")
	const expired, erased = "lacks the records of 1 window from 2024-01-01T00:00:00Z to 2024-01-01T02:00:00Z, by the expiry", "to 2024-01-02T02:00:00Z, by the erasure"
	for _, format := range exportFormats {
		plain := c.ok("export", "--format", format).says(expired, erased, "kept long enough", "request 114")
		expect.Equal(t, format+" with a key", c.ok("export", "--format", format, "--key", c.key()).says(expired, erased).stdout, plain.stdout)
	}
	c.ok("export", "--format", "ndjson", "--key", c.key(), "--at", "2024-01-02", "-o", c.file("out", ""), "--json").says(`"windows":0,"removed":[{"entry":`)

	strictly := []string{"--format", "ndjson", "--key", c.key(), "--auditor", a.public, "--require-anchored"}
	c.refusedExport(1, append(strictly, "--to", "2024-01-02")...).says("acme does not vouch for the newest entries")
	c.refusedExport(1, append(strictly, "--from", "2024-01-02")...).says("acme does not vouch for the newest entries")
	c.ok(append([]string{"export", "--from", "2024-01-03"}, strictly...)...)
	a.attest(c)
	c.ok(append([]string{"export"}, strictly...)...).says(expired, erased)
}
