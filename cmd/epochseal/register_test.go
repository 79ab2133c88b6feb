package main

import (
	"os"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestEachWritingCommandEndsInOneSummaryOfAllLogs(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1), "--origin", origin)
	c.ok("anchor")
	c.ok("status").says("Register: 2 entries")
	c.exit(2, "seal", c.oneDay(2), "--origin", "example.org/other").says("origin is fixed")
	c.ok("produce", c.oneDay(2))
	c.ok("run", "--until-end")
	summary := testenv.Must(register.ParseSegment([]byte(contentOf(t, c.path("archive", register.SegmentName("weather", 2))))))
	expect.Equal(t, "the logs in the summary, of files and of three partitions", len(summary.Logs), 4)
	c.ok("verify").says("alone, as of " + summary.Entry.Time.Format(time.RFC3339) + " by the operator's own clock.")
}

func TestASuccessorGoesOnAfterAStaleBackup(t *testing.T) {
	t.Parallel()
	c := rolledBack(t)
	c.refuses("seal", c.oneDay(3)).says("--continues")
	successor := []string{"seal", c.oneDay(3), "--pipeline", "second", "--window", "1h"}
	c.exit(2, append(successor, "--continues", "weather")...).says("--reason")
	c.exit(2, append(successor, "--continues", "wether", "--reason", "a typo")...).says("wether")
	c.exit(2, "seal", c.oneDay(3), "--continues", "weather", "--reason", "the same name", "--pipeline", "weather").says("another name")
	c.ok(append(successor, "--continues", "weather", "--reason", "restored \x1b[2J")...)
	c.ok("verify", "--pipeline", "second", "--key", c.key(), "--require-anchored").says("continues weather", `restored \x1b[2J`, "files/0 at 3 entries")
	c.ok("windows", "--pipeline", "second", "--json").says(`"windowEnd":"2024-01-03T01:00:00Z"`)
	c.exit(1, "verify", "--pipeline", "weather").says("rolled back")

	receipt := c.ok("prove", "--pipeline", "second", "--station", "a", "--at", "2024-01-03T00:00Z", "--attested").stdout
	c.ok("verify-receipt", c.file("receipt.json", receipt), "--key", c.key())

	resealed := newCLI(t)
	resealed.ok("seal", c.excursion(1), "--signing-key", c.path("keys", "signer.key"))
	c.remove("archive", "weather")
	c.ok("verify", "--pipeline", "second").says("which this archive lacks")
	expect.NoError(t, os.Rename(resealed.path("archive", "weather"), c.path("archive", "weather")))
	c.exit(1, "verify", "--pipeline", "second").says("another head of size 3")
}

func TestAReleasedArchiveGetsARegisterOnlyOverKeysThatAreGiven(t *testing.T) {
	inEachRelease(t, func(t *testing.T, c *cli) {
		if _, err := os.Stat(c.path("archive", "weather", "register")); err == nil {
			t.Skip("This release has a register.")
		}
		c.ok("seal", c.oneDay(20)).says("give each earlier public key with --key")
		c.exit(1, "verify", "--key", "new.pub").says("wrong key")
		c.exit(3, "verify", "--save-head", "last.head").says("no register")

		c.ok("anchor", "--key", "old.pub")
		c.ok("verify", "--key", "new.pub", "--require-anchored")
		c.exit(1, "verify", "--key", "old.pub").says("wrong key")
		next := c.newKey()
		c.ok("rotate-key", "--new-key", next.private)
		c.ok("verify", "--key", next.public, "--require-anchored")
		c.ok("verify-receipt", "receipt.json", "--key", next.public, "--archive", c.path("archive"))
		c.ok("verify", "windows.bundle", "--key", next.public, "--archive", c.path("archive"))
	})
}
