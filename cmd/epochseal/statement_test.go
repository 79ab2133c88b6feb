package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

// fridge seals and indexes a generated reading every ten minutes, over the three days around the end of
// Berlin's winter time. Those in changed replace theirs, or leave it out if they are empty.
func fridge(t *testing.T, changed map[string]string) *cli {
	c, table := newCLI(t), "station,time,temperature,door\n"
	for at := time.Date(2026, 3, 27, 23, 0, 0, 0, time.UTC); at.Before(time.Date(2026, 3, 30, 22, 0, 0, 0, time.UTC)); at = at.Add(10 * time.Minute) {
		if value, found := changed[at.Format("02 15:04")]; !found || value != "" {
			table += fmt.Sprintf("fridge-7,%s,%s,0\n", at.Format(time.RFC3339), cmp.Or(value, "4.5"))
		}
	}
	c.ok("seal", c.file("fridge.csv", table), "--aggregate", "temperature", "--anchor", "heads")
	c.ok("index", "--fields", "temperature")
	return c
}

func aboutTheFridge(flags ...string) []string {
	return append([]string{"statement", "--station", "fridge-7", "--field", "temperature", "--from", "2026-03-28", "--to", "2026-03-31", "--timezone", "Europe/Berlin"}, flags...)
}

var cold = []string{"--between", "2,8", "--max-gap", "15m"}

// state runs a statement command, and returns the file.
func (c *cli) state(args ...string) string {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "statement.json")
	c.ok(append(args, "-o", path)...)
	return path
}

// certificate checks a statement in a folder that holds nothing.
func (c *cli) certificate(path string, flags ...string) messages.Certificate {
	c.t.Helper()
	all := objects[messages.Certificate](newCLI(c.t).ok(append([]string{"verify", path, "--json", "--key", c.key()}, flags...)...))
	return all[len(all)-1]
}

func TestAStatementHoldsOverDaysOfAnyLength(t *testing.T) {
	t.Parallel()
	c := fridge(t, map[string]string{"29 12:00": "8"})
	got := c.certificate(c.state(aboutTheFridge(append(cold, "--by", "day", "--with-records")...)...))
	expect.Equal(t, "the figures", got.Figures, messages.Figures{
		Records: 426, Count: 426, Sum: "1920.5", Min: "4.5", Max: "8", Mean: "4.508216", LongestGapMillis: 600_000,
		First: time.Date(2026, 3, 27, 23, 0, 0, 0, time.UTC), Last: time.Date(2026, 3, 30, 21, 50, 0, 0, time.UTC),
	})
	expect.Equal(t, "the claims", got.Claims, messages.Claims{Between: []string{"2", "8"}, MaxGapMillis: 900_000})
	expect.Equal(t, "each day's values", []int64{got.Rows[0].Figures.Count, got.Rows[1].Figures.Count, got.Rows[2].Figures.Count}, []int64{144, 138, 144})
	c.ok("verify", c.file("piped.json", c.ok(aboutTheFridge(cold...)...).stdout)).says("from 2026-03-28 00:00 +01:00 up to 2026-03-31 00:00 +02:00", "the operator's word")
}

func TestAFalseClaimIsRefusedWithTheTimesThatBreakIt(t *testing.T) {
	t.Parallel()
	c := fridge(t, map[string]string{"27 23:00": "", "27 23:10": "", "28 10:00": "11.5", "29 00:50": "", "29 01:00": "-999", "30 09:00": "1.99", "30 21:50": ""})
	path := filepath.Join(t.TempDir(), "march.json")
	c.exit(1, aboutTheFridge(append(cold, "-o", path)...)...).says(`
  2026-03-28T00:00:00+01:00  no value for 20 minutes, until 2026-03-28T00:20:00+01:00
  2026-03-28T11:00:00+01:00  11.5 is out of range
  2026-03-29T01:40:00+01:00  no value for 30 minutes, until 2026-03-29T03:10:00+02:00
  2026-03-30T11:00:00+02:00  1.99 is out of range
  2026-03-30T23:40:00+02:00  no value for 20 minutes, until 2026-03-31T00:00:00+02:00
`)
	if _, err := os.Stat(path); err == nil {
		t.Error("a file was written")
	}
	c.exit(1, aboutTheFridge("--between", "-50,50", "--from", "2025-01-01", "--to", "2025-02-01", "--json")...).says(`"reasons":["the period has no value"]`)
	expect.Equal(t, "the records without a value", c.certificate(c.state(aboutTheFridge("--between", "1.99,11.5", "--max-gap", "30m")...)).Absent.WithoutValue, 1)
}

func TestStatementAndIndexSayHowToMendWhatWasTyped(t *testing.T) {
	t.Parallel()
	c := fridge(t, nil)
	for says, flags := range map[string][]string{
		"2026-03-28T00:00:00+01:00 and 2026-03-28T00:15:00+01:00": {"--from", "2026-03-28T00:07"},
		"twice or never":      {"--from", "2026-03-29T02:30"},
		"--to is exclusive":   {"--to", "2026-03-28"},
		"lower bound first":   {"--between", "8,2"},
		"a point before any":  {"--between", "2,5,8"},
		"give two numbers":    {"--between", ""},
		"positive duration":   {"--max-gap", "0s"},
		"use day or month":    {"--by", "week"},
		"up to 4000 rows":     {"--by", "day", "--to", "2040-01-01"},
		"has no record":       {"--station", "fridge-8"},
		"index --fields NAME": {"--field", "door"},
		"is a folder":         {"-o", c.path("new") + "/"},
		"holds a key":         {"-o", c.key()},
	} {
		c.exit(2, aboutTheFridge(flags...)...).says(says)
	}
	c.exit(2, "index", "--fields", "door,temprature").says(`no sealed record has a number in ["temprature"]`)
	c.ok("index", "--fields", "door").says("door, temperature")
	expect.Equal(t, "the sum of a field that is not aggregated", c.certificate(c.state(aboutTheFridge("--field", "door")...)).Figures.Sum, "0")

	c.ok("index", "--stop")
	c.exit(2, aboutTheFridge()...).says("turn it on")
	c.exit(2, "index").says("name the fields")
	c.ok("verify")
	newCLI(t).exit(2, "index", "--fields", "temperature").says("nothing is sealed")
}

func TestAStatementIsFromTheNewestSummaryThatMeetsTheRequirements(t *testing.T) {
	t.Parallel()
	c := fridge(t, nil)
	acme := c.newAuditor("acme")
	audited := aboutTheFridge(append(cold, "--auditor", acme.public)...)
	c.exit(1, audited...).says("no summary meets")
	acme.attest(c)
	c.ok("seal", c.file("late.csv", "station,time,temperature\nfridge-7,2026-03-29T12:05:00Z,12\n"))
	c.exit(1, aboutTheFridge(cold...)...).says("12 is out of range")

	older := c.state(audited...)
	got := c.certificate(older, "--auditor", acme.public, "--archive", c.path("archive"), "--ledger", c.path("ledger"), "--require-anchored")
	expect.Equal(t, "the trust", fmt.Sprint(got.Assurances, got.Recomputed), "[signed audited] true")
	c.ok("verify", older, "--archive", c.path("archive")).says("outdated", "NEWEST SUMMARY THE CLAIM IS FALSE: the values range from 4.5 to 12")
	c.exit(2, "verify-receipt", older).says("check it with `epochseal verify`")
	c.exit(1, "verify", c.state(aboutTheFridge()...), "--auditor", acme.public).says("rely on nothing")
	acme.attest(c)
	c.exit(1, audited...).says("12 is out of range")

	c.editPacks(`"temperature":4.5`, `"temperature":4.6`)
	c.exit(1, "verify", older, "--archive", c.path("archive")).says("altered")
}

func TestAStatementFromAnotherHistoryFailsAgainstTheLedgerTheArchiveAndAKeptHead(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c, head := fridge(t, nil), filepath.Join(t.TempDir(), "last.head")
	operator := c.clone()
	c.ok("seal", c.file("late.csv", "station,time,temperature\nfridge-7,2026-03-29T12:05:00Z,12\n"))
	c.ok("verify", "--save-head", head)
	operator.ok("seal", c.file("late.csv", "station,time,temperature\nfridge-7,2026-03-29T12:05:00Z,5\n"))
	resealed := operator.state(aboutTheFridge(cold...)...)
	for _, flags := range [][]string{{"--ledger", c.path("ledger")}, {"--archive", c.path("archive")}, {"--head", head}} {
		newCLI(t).exit(1, append([]string{"verify", resealed, "--key", c.key()}, flags...)...).says("forked")
	}
	c.certificate(c.state(aboutTheFridge("--head", head)...), "--head", head)
}

func TestAStatementIsAnchoredOnAChain(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := fridge(t, nil)
	_, url := simulatedNode(t, "anchors")
	path, onChain := c.state(aboutTheFridge()...), onNode(url)[:2]
	newCLI(t).exit(1, append([]string{"verify", path, "--require-anchored"}, onChain...)...).says("no block holds")
	c.ok(onNode(url, "anchor", "--anchor", "heads")...)
	expect.Equal(t, "the trust", fmt.Sprint(c.certificate(path, append(onChain, "--require-anchored")...).Assurances), "[signed anchored]")
}

func TestLostFilesOfTheIndexCostNoEvidence(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := fridge(t, nil)
	for _, file := range testenv.Must(filepath.Glob(c.path("archive", "weather", "index", "*", "*.nodes"))) {
		expect.NoError(t, os.Truncate(file, 100))
	}
	c.ok("verify").says("Index: that of temperature")
	c.exit(1, aboutTheFridge()...).says("index --rebuild")
	c.ok("seal", c.oneDay(1))
	c.state(aboutTheFridge(cold...)...)

	c.remove("archive", "weather", "index")
	c.exit(1, "seal", c.oneDay(2)).says("Sealed 1 window", "index --rebuild")
	c.ok("index", "--rebuild")
	c.certificate(c.state(aboutTheFridge(cold...)...), "--archive", c.path("archive"))
}

func TestAServiceKeepsTheIndexThatWasTurnedOnBesideIt(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	c.ok("produce", c.file("readings.csv", generatedTable), "--timezone", "UTC")
	stop := c.background("run", "--idle", "100ms")
	c.awaitStatus("3 windows")
	c.ok("index", "--fields", "temperature")
	north := []string{"statement", "--station", "north", "--field", "temperature", "--from", "2024-01-01", "--to", "2024-01-02"}
	expect.Equal(t, "the sum", c.certificate(c.state(north...)).Figures.Sum, "2")
	c.ok("produce", c.file("late.csv", "station;time;temperature\nnorth;2024-01-01 00:20;4\n"), "--timezone", "UTC")
	c.awaitStatus("4 windows")
	stop(0)
	expect.Equal(t, "the sum after a late record", c.certificate(c.state(north...), "--archive", c.path("archive")).Figures.Sum, "6")
}

func TestAStatementIsToldFromNewerFiguresOnlyIfTheyAreOfItsPeriod(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := fridge(t, nil)
	path := c.state(aboutTheFridge(cold...)...)
	c.ok("correct", "--station", "fridge-7", "--from", "2026-03-30T10:00Z", "--to", "2026-03-30T11:00Z", "--reason", "calibration")
	c.ok(aboutTheFridge("--to", "2026-03-30T10:30Z", "--with-records")...).says("also list 3 records outside the period")
	earlier := c.state(aboutTheFridge("--to", "2026-03-29")...)
	c.ok("correct", "--undo", "4", "--reason", "it was in place")
	for _, file := range []string{path, earlier} {
		if out := c.ok("verify", file, "--archive", c.path("archive")); strings.Contains(out.stdout, "outdated") {
			t.Errorf("the figures are as they were:\n%s", out.stdout)
		}
	}
	c.ok("seal", c.file("late.csv", "station,time,temperature\nfridge-7,2026-03-29T12:05:00Z,5\n"))
	c.ok("verify", path, "--archive", c.path("archive")).says("has other figures for the period")
}
