package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/read/query"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const (
	tenant, neighbor = "flat-zqx12", "flat-zqx120"
	eraseReason      = "request 114"
)

var flatsStart = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// flatReadings generates a reading of each station every 20 minutes, for so many hours from an hour on.
func flatReadings(firstHour, hours int, stations ...string) string {
	var lines strings.Builder
	for n := 3 * firstHour; n < 3*(firstHour+hours); n++ {
		for _, station := range stations {
			fmt.Fprintf(&lines, `{"station":%q,"time":%q,"temperature":%d}`+"\n", station, flatsStart.Add(time.Duration(n)*20*time.Minute).Format(time.RFC3339), 3+n%4)
		}
	}
	return lines.String()
}

func lateReading(station string) string {
	return fmt.Sprintf(`{"station":%q,"time":"2020-01-01T00:50:00Z","temperature":7}`+"\n", station)
}

// flats is an indexed pipeline of two stations over four hours, with an amendment of each and rejects. It returns its files too.
func flats(t *testing.T, flags ...string) (*cli, []string) {
	c := newCLI(t)
	files := []string{
		c.file("first.ndjson", flatReadings(0, 4, tenant, neighbor)+`{"station":"flat-\u007aqx12","time":"never"}`+"\n"),
		c.file("late.ndjson", lateReading(tenant)+lateReading(neighbor)),
		c.file("more.ndjson", flatReadings(4, 1, neighbor)+`{"station":"`+neighbor+`","time":"never"}`+"\n"),
	}
	for _, file := range files {
		c.ok(append([]string{"seal", file, "--window", "1h", "--station-field", "station", "--time-field", "time", "--aggregate", "temperature", "--accept-reading"}, flags...)...)
	}
	c.ok("index", "--fields", "temperature")
	return c, files
}

func (c *cli) verified(args ...string) finding.Summary {
	c.t.Helper()
	summaries := objects[finding.Summary](c.ok(append([]string{"verify", "--json", "--require-anchored"}, args...)...))
	return summaries[len(summaries)-1]
}

func flatStatement(station string, fromHour int, out string) []string {
	at := func(hour int) string { return flatsStart.Add(time.Duration(hour) * time.Hour).Format(time.RFC3339) }
	return []string{"statement", "--station", station, "--field", "temperature", "--from", at(fromHour), "--to", at(4), "--between", "2,8", "-o", out}
}

func hasTenant(data []byte) bool {
	return bytes.Contains(bytes.ReplaceAll(data, []byte("qx120"), nil), []byte("qx12"))
}

// filesNaming lists the files under dir that have the tenant's name, with any compression undone.
func filesNaming(t *testing.T, dir string) (names []string) {
	decoder := testenv.Must(zstd.NewReader(nil))
	defer decoder.Close()
	expect.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data := testenv.Must(os.ReadFile(path))
		if plain, err := decoder.DecodeAll(data, nil); err == nil {
			data = plain
		}
		if hasTenant(data) {
			names = append(names, strings.TrimPrefix(path, dir+"/"))
		}
		return nil
	}))
	return names
}

// snapshotOf returns the content of each file of the archive.
func (c *cli) snapshotOf() map[string]string {
	files := map[string]string{}
	expect.NoError(c.t, filepath.WalkDir(filepath.Join(c.dir, "archive"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = string(testenv.Must(os.ReadFile(path)))
		}
		return err
	}))
	return files
}

func (c *cli) rowAt(at string) query.Row {
	c.t.Helper()
	return objects[query.Row](c.ok("windows", "--json", "--station", tenant, "--at", at))[0]
}

func (c *cli) packOf(row query.Row) string { return filepath.Join(c.dir, "archive", row.PayloadPath) }

func TestCompactionChangesNothingButTheSize(t *testing.T) {
	t.Parallel()
	c, files := flats(t)
	read := func() string {
		return c.ok("windows", "--all", "--json").stdout + c.ok("cat", "--station", tenant, "--at", "2020-01-01T02:00Z").stdout + c.ok("cat", "--rejects").stdout
	}
	before, stored := read(), c.snapshotOf()
	c.ok("compact", "--dry-run").says("Would compress 6 objects")
	expect.Equal(t, "the archive after a dry run", c.snapshotOf(), stored)
	c.ok("compact").says("Compressed 6 objects")
	expect.Equal(t, "what is read", read(), before)
	files = append(files, c.file("later.ndjson", strings.ReplaceAll(lateReading(tenant), ":50:", ":51:")))
	c.ok("seal", "--compress", files[3])
	c.ok("compact").says("compressed already")
	expect.Equal(t, "records", c.verified().Records, int64(30))
	c.ok(append([]string{"replay"}, files...)...)
}

func TestDamageInACompressedPackIsFoundAsAnAlteration(t *testing.T) {
	t.Parallel()
	c, _ := flats(t, "--compress")
	pack := c.packOf(c.rowAt("2020-01-01T02:00Z"))
	stored := testenv.Must(os.ReadFile(pack))
	for _, at := range []int{0, 40, len(stored) - 1} {
		damaged := bytes.Clone(stored)
		damaged[at] ^= 1
		expect.NoError(t, os.WriteFile(pack, damaged, 0o644))
		c.exit(1, "verify").says("station " + tenant)
		c.exit(1, "cat", "--station", tenant, "--at", "2020-01-01T02:00Z")
	}
}

func TestAnErasedStationIsGoneAndTheOthersStillHold(t *testing.T) {
	t.Parallel()
	variants := [][]string{{"--anchor=heads"}}
	if testenv.Thorough() {
		variants = append(variants, []string{"--anchor=heads", "--compress"}, nil)
	}
	for _, flags := range variants {
		c, files := flats(t, flags...)
		own := c.file("own.csv", "time,temperature\n2020-01-02T00:00:00Z,4\n2020-01-02T00:20:00Z,5\n")
		c.ok(append([]string{"seal", own, "--station", tenant}, flags...)...)
		receipt := c.file("receipt.json", c.ok("prove", "--station", neighbor, "--at", "2020-01-01T02:00Z").stdout)
		bundle, statement, erased := c.file("bundle", ""), c.file("statement.json", ""), c.file("erased.json", "")
		c.ok("export", "--format", "bundle", "--station", neighbor, "-o", bundle)
		c.ok(flatStatement(neighbor, 0, statement)...)
		c.ok(flatStatement(tenant, 0, erased)...)
		orphan := filepath.Join(c.dir, "archive/weather/packs/00", strings.Repeat("0", 63)+"1.ndjson")
		for _, leftover := range []string{orphan, filepath.Join(c.dir, "archive/.staging/.new-1")} {
			expect.NoError(t, os.MkdirAll(filepath.Dir(leftover), 0o755))
			expect.NoError(t, os.WriteFile(leftover, []byte(lateReading(tenant)), 0o644))
		}

		erase, stored := []string{"erase", "--station", tenant, "--reason", eraseReason}, c.snapshotOf()
		c.ok(append(erase, "--dry-run")...).says("5 windows", "1 reject:", "1 import", "Nothing was written")
		expect.Equal(t, "the archive after a dry run", c.snapshotOf(), stored)
		c.ok(erase...).says("Removed.", "checkpoint items on the ledger")
		var want []string
		if flags == nil {
			want = []string{"ledger/epochseal.ledger"}
		}
		expect.Equal(t, "files with the name", filesNaming(t, c.dir), want)
		expect.Equal(t, "files of nodes from before", testenv.Must(filepath.Glob(filepath.Join(c.dir, "archive/weather/index/??/*"))), nil)

		summary := c.verified(append([]string{"--source", own}, files...)...)
		expect.Equal(t, "windows, erased, and notices of it", []int64{summary.Windows, summary.Erased, summary.Findings[finding.Erased]}, []int64{5, 5, 1})
		c.ok("verify").says(eraseReason)
		c.ok("verify-receipt", receipt)
		for _, proof := range []string{bundle, statement} {
			c.ok("verify", proof, "--archive", filepath.Join(c.dir, "archive"))
		}
		c.ok("verify", erased, "--archive", filepath.Join(c.dir, "archive")).says("can no longer be recomputed")
		c.ok("verify-receipt", c.file("new.json", c.ok("prove", "--station", neighbor, "--at", "2020-01-01T02:00Z").stdout))
		c.ok(flatStatement(neighbor, 0, statement)...)
		c.ok("verify", statement).says("1 erasure")
		c.exit(1, flatStatement(tenant, 0, erased)...).says("16 slots were removed")
		c.ok("cat", "--rejects").says(neighbor, "files/0: 1 reject", "this lacks 1 reject")

		c.ok(append([]string{"seal", own, "--station", tenant}, flags...)...).says("sealed before")
		c.ok(append([]string{"replay", "--rebuild"}, files...)...)
		c.ok(erase...).says("Nothing matches")
		expect.Equal(t, "files with the name after a replay", filesNaming(t, c.dir), want)
	}
}

func TestExpiredWindowsKeepTheirCheckpoints(t *testing.T) {
	t.Parallel()
	c, files := flats(t)
	kept, old := c.file("kept.json", ""), c.file("old.json", "")
	c.ok(flatStatement(tenant, 2, kept)...)
	c.ok(flatStatement(tenant, 0, old)...)
	before := c.rowAt("2020-01-01T00:00Z")
	c.ok("expire", "--before", "2020-01-01T02:30Z", "--reason", "kept for long enough").says("4 windows")

	after := c.rowAt("2020-01-01T00:00Z")
	expect.Equal(t, "the checkpoint", after.Checkpoint, before.Checkpoint)
	expect.Equal(t, "the pack of the amendments", testenv.Must(os.ReadFile(c.packOf(after))), []byte{})
	second := c.rowAt("2020-01-01T02:00Z")
	pack := string(testenv.Must(os.ReadFile(c.packOf(second))))
	expect.Equal(t, "removed, and old records in a pack that stays", []bool{after.Removed > 0, second.Removed > 0, strings.Contains(pack, "T01:")}, []bool{true, false, false})
	expect.Equal(t, "a payload at its offset", pack[second.PayloadOffset:][:second.PayloadBytes], c.ok("cat", "--station", tenant, "--at", "2020-01-01T02:00Z").stdout)
	c.exit(2, "cat", "--station", tenant, "--at", "2020-01-01T00:00Z").says("removed by entry")
	c.exit(2, "prove", "--station", tenant, "--at", "2020-01-01T00:00Z").says("removed by entry")

	summary := c.verified(append([]string{"--source"}, files...)...)
	expect.Equal(t, "windows and expired", []int64{summary.Windows, summary.Expired}, []int64{5, 4})
	c.ok("export", "--format", "csv", "--station", tenant, "--at", "2020-01-01T00:00Z").says(",removed\n", fmt.Sprintf(",%d\n", after.Removed))
	bundle, archive := c.file("bundle", ""), filepath.Join(c.dir, "archive")
	c.ok("export", "--format", "bundle", "-o", bundle).says("lacks the records of 4 windows")
	c.ok("verify", bundle)
	c.ok("verify", kept, "--archive", archive).says("Recomputed")
	c.ok("verify", old, "--archive", archive).says("can no longer be recomputed", "neither confirm nor refute")
	c.exit(1, flatStatement(tenant, 0, old)...).says("8 slots were removed")
	c.ok(flatStatement(tenant, 2, kept)...)

	expect.NoError(t, os.Remove(c.packOf(second)))
	c.exit(1, "verify").says("missing")
	c.ok(append([]string{"replay", "--rebuild"}, files...)...)
	expect.Equal(t, "the restored pack", string(testenv.Must(os.ReadFile(c.packOf(second)))), pack)

	expect.Equal(t, "the notice while all rejects are kept", c.ok("cat", "--rejects").stderr, "files/0: 2 rejects\n")
	c.ok("expire", "--before", "2020-01-01T04:00Z", "--reason", "kept for long enough").says("1 reject")
	c.ok("cat", "--rejects").says(neighbor, "files/0: 1 reject", "this lacks 1 reject")
	c.verified(append([]string{"--source"}, files...)...)
}

func TestALateRecordStartsARemovedWindowAfresh(t *testing.T) {
	t.Parallel()
	for _, removal := range [][]string{{"expire", "--before", "2020-01-02"}, {"erase", "--station", tenant, "--to", "2020-01-02"}} {
		c := newCLI(t)
		// The same record again gives the same payload, and so the name of a pack that was emptied.
		files := []string{c.file("first.ndjson", lateReading(tenant)), c.file("again.ndjson", lateReading(tenant)+"\n"), c.file("more.ndjson", flatReadings(0, 1, tenant))}
		c.ok("seal", files[0], "--window", "1h", "--station-field", "station")
		c.ok(append(removal, "--reason", eraseReason)...)
		c.ok("seal", files[1])
		rows := objects[query.Row](c.ok("windows", "--json"))
		row := rows[len(rows)-1]
		expect.Equal(t, "revision, records and removal", []int64{row.Revision, row.RecordCount, row.Removed}, []int64{0, 1, 0})
		expect.Equal(t, "whether what was removed is listed too", len(rows) == 2, removal[0] == "expire")
		receipt, bundle := c.file("receipt.json", c.ok("prove", "--attested", "--station", tenant, "--at", "2020-01-01T00:50Z").stdout), c.file("bundle", "")
		c.ok("export", "--format", "bundle", "--attested", "-o", bundle)
		c.ok("verify").says("afresh: station " + tenant)
		key := filepath.Join(c.dir, "keys/signer.pub")
		for _, check := range [][]string{{"verify-receipt", receipt, "--key", key}, {"verify", bundle, "--key", key}} {
			newCLI(t).ok(check...).says("the pipeline has had 1 removal")
			c.ok(append(check, "--archive", filepath.Join(c.dir, "archive"))...).says("EARLIER RECORDS OF THIS WINDOW WERE REMOVED")
		}
		expect.NoError(t, os.RemoveAll(filepath.Join(c.dir, "state")))
		c.ok("seal", files[2])
		c.ok("expire", "--before", "2019-01-01", "--reason", "this only sweeps again")
		expect.Equal(t, "records", c.verified(append([]string{"--source"}, files...)...).Records, int64(4))
		c.ok(append(removal, "--reason", eraseReason)...).says("1 window")
		expect.Equal(t, "records", c.verified(append([]string{"--source"}, files...)...).Records, int64(0))
	}
}

func TestARemovalCannotHideTampering(t *testing.T) {
	t.Parallel()
	c, _ := flats(t)
	tamper := func(at string) {
		row := c.rowAt(at)
		pack := testenv.Must(os.ReadFile(c.packOf(row)))
		pack[row.PayloadOffset+30] ^= 1
		expect.NoError(t, os.WriteFile(c.packOf(row), pack, 0o644))
	}
	expire := []string{"expire", "--before", "2020-01-01T02:00Z", "--reason", "kept for long enough"}
	tamper("2020-01-01T01:00Z")
	c.exit(1, expire...).says("would hide damage to 1 payload", "--accept-damage")
	c.ok(append(expire, "--accept-damage")...)
	c.ok("verify").says("1 payload HAD BEEN ALTERED")
	tamper("2020-01-01T03:00Z")
	c.exit(1, "erase", "--station", neighbor, "--reason", eraseReason)
	c.exit(1, "verify").says("altered: station " + tenant)
}

func TestRemovalsRefuseSlips(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.file("first.ndjson", lateReading(tenant)), "--station-field", "station")
	stored := c.snapshotOf()
	c.exit(2, "erase", "--station", "flat-7", "--reason", eraseReason).says("has no sealed window")
	c.exit(2, "erase", "--station", tenant, "--station", neighbor, "--reason", eraseReason).says("one station at a time")
	c.exit(2, "erase", "--station", tenant, "--reason", "asked by "+strings.ToUpper(tenant)).says("without the name")
	c.exit(2, "erase", "--station", tenant).says("--reason")
	c.exit(2, "expire", "--before", "2999-01-01", "--reason", eraseReason).says("a date that has passed")
	for answer, goesOn := range map[string]bool{"y\n": false, "": false, "yes\n": true} {
		var output sharedBuffer
		a := newApp(strings.NewReader(answer), &output, &output)
		root := a.rootCommand()
		a.interactive = true
		root.SetArgs([]string{"--dir", c.dir, "erase", "--station", tenant, "--reason", eraseReason, "--signing-key", "absent"})
		if err := root.ExecuteContext(t.Context()); strings.Contains(err.Error(), "not confirmed") == goesOn {
			t.Errorf("after the answer %q: %v", answer, err)
		}
	}
	expect.Equal(t, "the archive", c.snapshotOf(), stored)
}

func TestAnAuditorCosignsOverWhatItHasNotReadOnlyIfTold(t *testing.T) {
	t.Parallel()
	c, _ := flats(t)
	key := filepath.Join(t.TempDir(), "auditor.key")
	c.ok("keygen", "--auditor", key)
	cosign := []string{"verify", "--key", filepath.Join(c.dir, "keys/signer.pub"), "--cosign", key, "-o", c.file("cosignature", "")}
	c.ok(cosign...)
	c.ok("erase", "--station", tenant, "--reason", eraseReason)
	c.ok(cosign...).says("Cosigned")
	c.ok("seal", c.file("unread.ndjson", flatReadings(5, 1, neighbor)))
	entry := objects[removalLine](c.ok("expire", "--json", "--before", "2020-01-02", "--reason", "kept for long enough"))[0].Entries[0]
	c.exit(3, cosign...).says(fmt.Sprint("--accept-removal ", entry))
	c.ok(append(cosign, fmt.Sprint("--accept-removal=", entry))...).says("Cosigned")
}

func TestHintsChangeNothingOfWhatWasRemoved(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c, seal := newCLI(t), []string{"seal", "--window", "1h", "--station-field", "station", "--anchor=heads", "--accept-reading"}
	for hour := range 20 {
		seal = append(seal, c.file("hour.ndjson", flatReadings(hour, 1, tenant)))
	}
	c.ok(seal...)
	c.ok("expire", "--before", "2020-01-01T05:00Z", "--reason", eraseReason)
	c.ok("erase", "--station", tenant, "--at", "2020-01-01T07:00Z", "--reason", eraseReason)
	hints, hinted := filepath.Join(c.dir, "archive/weather/hints"), ""
	for _, withHints := range []bool{true, false} {
		expect.Equal(t, "whether there are hints", len(testenv.Must(filepath.Glob(hints+"/*"))) > 0, withHints)
		c.exit(2, "cat", "--station", tenant, "--at", "2020-01-01T03:00Z").says("removed by entry")
		c.exit(2, "cat", "--station", tenant, "--at", "2020-01-01T07:00Z").says("was erased")
		listed := c.ok("windows", "--json", "--station", tenant).stdout
		hinted = cmp.Or(hinted, listed)
		expect.Equal(t, "the windows", listed, hinted)
		expect.NoError(t, os.RemoveAll(hints))
	}
}
