package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func (c *cli) path(name ...string) string { return filepath.Join(append([]string{c.dir}, name...)...) }

func (c *cli) remove(name ...string) { expect.NoError(c.t, os.RemoveAll(c.path(name...))) }

// rolledBack seals two days, and puts back the archive as it was after the first.
func rolledBack(t *testing.T) *cli {
	c, backup := newCLI(t), filepath.Join(t.TempDir(), "backup")
	c.ok("seal", c.oneDay(1))
	expect.NoError(t, os.CopyFS(backup, os.DirFS(c.path("archive"))))
	c.ok("seal", c.oneDay(2))
	c.remove("archive")
	expect.NoError(t, os.Rename(backup, c.path("archive")))
	return c
}

// refuses requires that a command exits with 1, and changes neither the archive nor the ledger.
func (c *cli) refuses(args ...string) result {
	c.t.Helper()
	items := func() int { return len(ledgertest.Read(c.t, local.Open(c.path("ledger")), "")) }
	files, filed := archiveFiles(c.t, c.dir), items()
	r := c.exit(1, args...)
	if !maps.Equal(files, archiveFiles(c.t, c.dir)) || items() != filed {
		c.t.Errorf("epochseal %v wrote something", args)
	}
	return r
}

func TestAWriterNeverSignsOverAnIntrudersSegment(t *testing.T) {
	t.Parallel()
	c, intruder := newCLI(t), newCLI(t)
	c.ok("seal", c.oneDay(1))
	intruder.ok("seal", c.oneDay(2), "--archive", c.path("archive"), "--replace-key", "--key", c.path("keys", "signer.pub"))
	keys := c.path("archive", "weather", "keys")
	expect.NoError(t, os.Link(filepath.Join(keys, "0000.pub"), filepath.Join(keys, "0002.pub")))
	for range 2 {
		c.refuses("seal", c.oneDay(3)).says("not signed by a trusted key")
		c.refuses("anchor").says("not signed by a trusted key")
		c.refuses("replay", "--rebuild").says("not signed by a trusted key")
		c.remove("state")
	}
	// Someone who accepts the intruder's key accepts its handover too.
	c.exit(2, "seal", c.oneDay(3), "--key", intruder.path("keys", "signer.pub")).says("a retired key never returns")
	c.remove("archive", "weather", "register")
	c.remove("ledger")
	c.remove("state")
	c.refuses("seal", c.oneDay(3)).says("not signed by a trusted key")
	c.ok("seal", c.oneDay(3), "--key", intruder.path("keys", "signer.pub"))
}

func TestAnOlderArchiveIsRefusedOnTheWordOfTheStateOrTheLedger(t *testing.T) {
	t.Parallel()
	for lost, says := range map[string]string{"ledger": "behind what this writer has seen", "state": "behind the ledger"} {
		c := rolledBack(t)
		c.remove(lost)
		c.refuses("replay", "--rebuild", c.oneDay(1)).says(says)
		c.refuses("seal", c.oneDay(3)).says(says)
		c.remove("archive", "weather")
		c.refuses("seal", c.oneDay(3)).says(says)
	}
}

func TestNoFloodOnTheLedgerHidesAHeadFromAWriter(t *testing.T) {
	t.Parallel()
	c := rolledBack(t)
	c.remove("state")
	l := local.Open(c.path("ledger"))
	oldest := ledgertest.Read(t, l, ledger.HeadKey("weather"))[0].Item
	ledgertest.Publish(t, l, slices.Repeat([]ledger.Item{oldest, {Keys: oldest.Keys, Text: "junk"}}, 2500)...)
	c.refuses("seal", c.oneDay(3)).says("behind the ledger")
}

func TestAnArchiveThatLostItsSmallFilesKeepsItsKeyAndProfile(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1))
	c.remove("archive", "weather", "profile.json")
	c.exit(2, "seal", c.oneDay(2), "--window", "1h").says("profile.json is missing", "--window")
	c.ok("seal", c.oneDay(2))
	c.remove("archive", "weather", "keys")
	c.remove("keys")
	c.exit(2, "seal", c.oneDay(3)).says("--signing-key")
	c.ok("keygen")
	c.exit(2, "seal", c.oneDay(3)).says("is another key")
}

func TestStatusShowsAnArchiveThatIsBehindItsLedger(t *testing.T) {
	t.Parallel()
	rolledBack(t).ok("status").says("Anchoring: not known; the archive is behind the ledger")
}

func TestAnEditedReadToDoesNotSpoilTheNextImport(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1))
	path := c.path("archive", "weather", "logs", "files", "0", format.SegmentBase(0))
	segment := testenv.Must(format.ParseSegment(testenv.Must(os.ReadFile(path))))
	segment.ReadTo = 50
	expect.NoError(t, os.WriteFile(path, segment.Encode(), 0o644))
	c.ok("seal", c.oneDay(2))
	c.ok("verify", "--source", c.oneDay(1), c.oneDay(2))
}

func TestAnchoringNamesALostSegment(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	for day := range 3 {
		c.ok("seal", c.oneDay(day+1))
	}
	c.remove("archive", "weather", "logs", "files", "0", format.SegmentBase(1))
	c.exit(1, "seal", c.oneDay(4)).says("is missing", "000000000001.segment")
}
