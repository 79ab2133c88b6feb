package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/test/attesttest"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

// origin is the register's name in the tests that involve witnesses.
const origin = "example.org/fridges"

// excursion is oneDay with another temperature, as an operator who rewrites history would seal it.
func (c *cli) excursion(day int) string {
	return c.file("day.ndjson", strings.Replace(contentOf(c.t, c.oneDay(day)), `"temperature":1`, `"temperature":11.5`, 1))
}

func (c *cli) key() string { return c.path("keys", "signer.pub") }

// clone returns a copy of the data folder as it is now, keys and ledger included.
func (c *cli) clone() *cli {
	copied := newCLI(c.t)
	expect.NoError(c.t, os.CopyFS(copied.dir, os.DirFS(c.dir)))
	return copied
}

// attestations returns the stored files of one kind of attester, sorted.
func (c *cli) attestations(kind attestation.Kind) []string {
	return testenv.Must(filepath.Glob(c.path("archive", "weather", "attestations", string(kind)+"-*", "*")))
}

// trust runs a check that must pass, and returns what it rests on.
func (c *cli) trust(args ...string) messages.Trust {
	c.t.Helper()
	all := objects[messages.Trust](c.ok(append(args, "--json")...))
	return all[len(all)-1]
}

// requireTrust requires a check to pass with exactly these words in its list of trust.
func (c *cli) requireTrust(words string, args ...string) {
	c.t.Helper()
	expect.Equal(c.t, "the trust of "+strings.Join(args, " "), fmt.Sprint(c.trust(args...).Assurances), "["+words+"]")
}

// attestedProofs returns the commands that check an attested receipt and bundle of the first day, without a key.
func (c *cli) attestedProofs(flags ...string) [][]string {
	c.t.Helper()
	receipt := c.ok(append([]string{"prove", "--station", "a", "--at", "2024-01-01T00:00Z", "--attested"}, flags...)...).stdout
	bundle := c.ok(append([]string{"export", "--format", "bundle", "--station", "a", "--attested"}, flags...)...).stdout
	return [][]string{{"verify-receipt", c.file("receipt.json", receipt)}, {"verify", c.file("a.bundle", bundle)}}
}

// everyCheck returns each command that checks, with flags. The last two need no archive.
func (c *cli) everyCheck(flags ...string) (commands [][]string) {
	c.t.Helper()
	for _, command := range append([][]string{{"verify"}, {"verify", "--station", "a"}}, c.attestedProofs()...) {
		commands = append(commands, slices.Concat(command, flags))
	}
	return commands
}

var logLine = regexp.MustCompile(`(?m)^ +log (\S+)$`)

// witnessKey returns the key that status prints for a witness's operator.
func (c *cli) witnessKey() string {
	c.t.Helper()
	return logLine.FindStringSubmatch(c.ok("status").says("  origin " + origin + "\n").stdout)[1]
}

// witnessed seals the first day, and starts witnesses that know its key. Its policy needs two of them, or the only one.
func witnessed(t *testing.T, names ...string) (c *cli, witnesses []*attesttest.Witness, policy string) {
	c = newCLI(t)
	c.ok("seal", c.oneDay(1), "--origin", origin)
	key := c.witnessKey()
	policy = "log " + key + "\n"
	for _, name := range names {
		w := attesttest.NewWitness(t, name)
		w.Trust(origin, key)
		witnesses, policy = append(witnesses, w), policy+w.Line()
	}
	return c, witnesses, c.file("witnesses.txt", fmt.Sprintf("%sgroup enough %d %s\nquorum enough\n", policy, min(2, len(names)), strings.Join(names, " ")))
}

// auditor is someone with a key for cosigning, who has pinned the operator's key.
type auditor struct{ key, public, pinned string }

func (c *cli) newAuditor(name string) auditor {
	dir := c.t.TempDir()
	a := auditor{filepath.Join(dir, "auditor.key"), filepath.Join(dir, "auditor.pub"), c.file("signer.pub", contentOf(c.t, c.key()))}
	c.ok("keygen", "--auditor", a.key, "--name", name)
	return a
}

// cosign has the auditor check the data folder, and requires that a cosignature is written exactly if that passes.
func (a auditor) cosign(c *cli, want int, flags ...string) (_ result, file string) {
	c.t.Helper()
	file = filepath.Join(c.t.TempDir(), "cosignature.json")
	r := c.exit(want, append([]string{"verify", "--key", a.pinned, "--cosign", a.key, "-o", file}, flags...)...)
	_, err := os.Stat(file)
	expect.Equal(c.t, "a cosignature was written", err == nil, want == 0)
	return r, file
}

// attest has the auditor cosign, and the operator file that.
func (a auditor) attest(c *cli) {
	c.t.Helper()
	_, file := a.cosign(c, 0)
	c.ok("attest", file)
}
