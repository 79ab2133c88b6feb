package main

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// fridge is a file with a reading of station a every ten minutes.
func (c *cli) fridge(temperatures ...string) string {
	var lines []string
	for i, temperature := range temperatures {
		lines = append(lines, archives.Reading("a", 10*i, temperature))
	}
	return c.file("fridge.ndjson", strings.Join(lines, "\n"))
}

var firstReading = []string{"--station", "a", "--at", "2024-01-01T00:00Z"}

func (c *cli) onFirstReading(command string, more ...string) result {
	c.t.Helper()
	return c.ok(append(append([]string{command}, firstReading...), more...)...)
}

func (c *cli) secretFile(pipeline string) string {
	c.t.Helper()
	found := testenv.Must(filepath.Glob(filepath.Join(c.dir, "archive", pipeline, "salt", "*.secret")))
	expect.Equal(c.t, "secrets", len(found), 1)
	return found[0]
}

// guessNeighbor is what the holder of a receipt can do: try 64 temperatures in the next record, and compare each
// with the first hash of the path. It returns the one that fits, or "".
func guessNeighbor(r *receipt.Receipt, guessedSalts ...string) string {
	for tenths := 20; tenths < 84; tenths++ {
		temperature := fmt.Sprint(float64(tenths) / 10)
		guess := archives.Reading("a", 10, temperature)
		guesses := []string{guess}
		for _, salt := range guessedSalts {
			guesses = append(guesses, strings.TrimSuffix(guess, "}")+`,"~salt":"`+salt+`"}`)
		}
		for _, guess := range guesses {
			if tlog.RecordHash([]byte(guess)) == r.Record.Path[0] {
				return temperature
			}
		}
	}
	return ""
}

func TestAReceiptGivesAwayItsNeighborUnlessRecordsAreSalted(t *testing.T) {
	t.Parallel()
	seal := func(flags ...string) (*cli, *receipt.Receipt) {
		c := newCLI(t)
		c.ok(append([]string{"seal", c.fridge("4.1", "6.3", "5.2", "3.9")}, flags...)...)
		text := c.onFirstReading("prove").stdout
		newCLI(t).ok("verify-receipt", c.file("receipt.json", text), "--key", filepath.Join(c.dir, "keys", "signer.pub"))
		return c, testenv.Must(receipt.Read(strings.NewReader(text)))
	}
	_, plain := seal()
	expect.Equal(t, "the neighbor without salt", guessNeighbor(plain), "6.3")
	expect.Equal(t, "the receipt shows the window's maximum", strings.Contains(plain.Checkpoint.Text, `"max":"6.3"`), true)

	c, salted := seal("--salt", "--aggregate=")
	expect.Equal(t, "the receipt shows no aggregates", strings.Contains(salted.Checkpoint.Text, `"aggregates":{}`), true)
	hexRuns := regexp.MustCompile(`[0-9a-f]{32}`)
	expect.Equal(t, "the neighbor with salt", guessNeighbor(salted, hexRuns.FindAllString(string(salted.Encode()), -1)...), "")
	// The salt is all that the guesses lack.
	expect.Equal(t, "the neighbor, given its salt", guessNeighbor(salted, hexRuns.FindAllString(c.onFirstReading("cat").stdout, -1)...), "6.3")
}

func TestSaltIsChosenOnceAndPassesToASuccessor(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	file := c.fridge("4", "5")
	c.exit(2, "seal", file, "--salt", "--aggregate", "~salt").says("kept for the salt")
	c.ok("seal", file, "--salt", "--dry-run").says("salts each record", archives.Reading("a", 0, "4"))
	_, err := os.Stat(c.dir)
	expect.Equal(t, "a dry run writes nothing", os.IsNotExist(err), true)

	c.ok("seal", file)
	c.exit(2, "seal", file, "--salt").says("--salt is off, not on", "--pipeline NAME")
	c.ok("seal", file, "--salt", "--pipeline", "second", "--continues", "weather", "--reason", "privacy").says("salts each record")
	c.exit(2, "seal", file, "--salt=false", "--pipeline", "second").says("--salt is on (secret with SHA-256", "not off")
	c.ok("seal", file, "--pipeline", "third", "--continues", "second", "--reason", "a new secret").says("salts each record")
	expect.Equal(t, "the successor has its own secret", filepath.Base(c.secretFile("second")) != filepath.Base(c.secretFile("third")), true)
	c.ok("verify", "--pipeline", "third")
}

func TestASaltedPipelineWorksAsAnyOtherAndKeepsItsSecret(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	var shown []result
	run := func(args ...string) result {
		t.Helper()
		shown = append(shown, c.ok(append(args, "--log-level", "debug")...))
		return shown[len(shown)-1]
	}
	first := c.fridge("4", `5,"~salt":7`)
	run("seal", first, "--salt", "--json").says(`"aggregate":["temperature"]`)
	own := c.file("own.ndjson", c.onFirstReading("cat").says(`"temperature":5,`, `","~salt~":7}`).stdout)
	run("seal", own, "--salt").says("2 duplicates")
	second := c.fridge("3")
	run("seal", second, "--json").says(`"fields":["temperature"]`)
	c.onFirstReading("prove", "--nth", "1").says(`\"temperature\":3,`)
	run(append([]string{"prove", "--nth", "2", "--attested"}, firstReading...)...).says(`\"temperature\":4,`)

	c.exit(2, "index", "--fields", "~salt").says("kept for the salt")
	run("index", "--fields", "temperature")
	run("statement", "--station", "a", "--field", "temperature", "--from", "2024-01-01T00:00Z", "--to", "2024-01-01T02:00Z", "--with-records", "-o", filepath.Join(c.dir, "statement.json"))
	run("verify", filepath.Join(c.dir, "statement.json"), "--key", filepath.Join(c.dir, "keys", "signer.pub"))
	run("verify", c.file("all.bundle", run("export", "--format", "bundle").stdout))
	run("export", "--format", "csv")
	run("status").says("Records are salted")
	run("audit", "--until-end")
	run("verify", "--source", first, own, second).says("recomputed 2 revisions identically")
	before := archiveFiles(t, c.dir)
	expect.NoError(t, os.RemoveAll(filepath.Join(c.dir, "archive", "weather", "packs")))
	run("replay", "--rebuild", first, own, second)
	expect.Equal(t, "the rebuilt archive", archiveFiles(t, c.dir), before)

	// The data folder has the ledger, the state, NATS's messages and the statement.
	secretFile := c.secretFile("weather")
	secret := testenv.Must(hex.DecodeString(strings.TrimSpace(before[secretFile])))
	keeps := func(where string, content []byte) {
		for _, spelling := range [][]byte{secret, hex.AppendEncode(nil, secret), base64.RawStdEncoding.AppendEncode(nil, secret[:30])} {
			expect.Equal(t, "the secret is in "+where, bytes.Contains(content, spelling), false)
		}
	}
	for _, r := range shown {
		keeps("the output", []byte(r.stdout+r.stderr))
	}
	expect.NoError(t, filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && path != secretFile {
			keeps(path, testenv.Must(os.ReadFile(path)))
		}
		return err
	}))
}

func TestALostSecretHaltsWritersAndFailsChecks(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	file, later := c.fridge("4"), c.fridge("4", "5")
	c.ok("seal", file, "--salt")
	proof, path := c.file("receipt.json", c.onFirstReading("prove").stdout), c.secretFile("weather")
	secret := testenv.Must(os.ReadFile(path))
	for _, damage := range []func() error{
		func() error { return os.Remove(path) },
		func() error { return os.WriteFile(path, fmt.Appendf(nil, "%x\n", archives.Secret), 0o644) },
	} {
		expect.NoError(t, damage())
		before := archiveFiles(t, c.dir)
		for _, args := range [][]string{{"seal", later, "--salt"}, {"verify"}, {"replay", file}, {"verify-receipt", proof, "--archive", filepath.Join(c.dir, "archive")}} {
			c.exit(1, args...).says(filepath.Base(path), "is missing or altered", "restore it from a backup")
		}
		c.ok("status").says("Problem:", "is missing or altered")
		expect.Equal(t, "the archive", archiveFiles(t, c.dir), before)
	}
	c.ok("verify-receipt", proof)

	// A writer that has to store the profile again takes the secret that the logs name.
	expect.NoError(t, os.WriteFile(path, secret, 0o644))
	expect.NoError(t, os.Remove(filepath.Join(c.dir, "archive", "weather", "profile.json")))
	c.exit(2, "seal", later).says("--salt is on")
	c.ok("seal", later, "--salt").says("1 duplicate")
	c.secretFile("weather")
	c.ok("verify")
}

func TestAnEditionSupersedesSaltedRecordsByTheirOwnFields(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	second := c.edition("5,51")
	c.ok("seal", c.edition("11.5,51"), "--salt")
	c.supersede(second, "--dry-run").says("Would exclude values of 1 record")
	c.supersede(second).says("Excluded values of 1 record")
	expect.Equal(t, "temperatures of the second edition", c.counted("fridge", "temperature"), "2:9 -1")
	c.supersede(second).says("replace no record")
	c.ok("verify")
}
