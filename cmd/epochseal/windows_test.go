package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/read/query"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/fixture"
)

func TestWindowsAndCatShowRevisionsAndRejects(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	early, late := archives.Reading("a", 0, "1.5"), archives.Reading("a", 5, "-3")
	fixture.Seal(t, c.dir,
		fixture.Run{Records: []string{early, "junk", archives.Reading("a", 120, "2"), `{"station":"\u001b[2J","time":0}`}},
		fixture.Run{Records: []string{late}})

	if table := c.ok("windows").says("-3 / -0.75 / 1.5", `"\x1b[2J"`, "no independent trust"); strings.Contains(table.stdout, "\x1b") {
		t.Error("a station's name reached the terminal as a command")
	}
	if all := objects[query.Row](c.ok("windows", "--json", "--all", "--station", "a")); len(all) != 3 {
		t.Errorf("got %d revisions, want 3", len(all))
	}
	rows := objects[query.Row](c.ok("windows", "--json", "--station", "a", "--to", "2024-01-01 03:00+01:00"))
	if len(rows) != 1 || rows[0].Revision != 1 || rows[0].Anchor == nil {
		t.Fatalf("got %+v, want the anchored revision 1", rows)
	}
	path := filepath.Join(c.dir, "archive", rows[0].PayloadPath)
	pack, _ := os.ReadFile(path)
	window := []string{"cat", "--station", "a", "--at", "2024-01-01T01:59Z"}
	if got := c.ok(window...).stdout; got != early+"\n"+late+"\n" || got != string(pack[rows[0].PayloadOffset:][:rows[0].PayloadBytes]) {
		t.Errorf("cat gives %q", got)
	}
	if got := c.ok(append(window, "--revision", "0")...).stdout; got != early+"\n" {
		t.Errorf("revision 0 is %q", got)
	}
	if got := c.ok("cat", "--rejects").stdout; got != `{"offset":1,"reason":"not-json","text":"junk"}`+"\n" {
		t.Errorf("the rejects are %q", got)
	}
	c.exit(2, append(window, "--revision", "2")...).says("--revision 1")
	c.exit(2, "cat", "--station", "a", "--at", "2024-01-02").says("no sealed window")

	if err := os.WriteFile(path, bytes.Replace(pack, []byte("-3"), []byte("-4"), 1), 0o644); err != nil {
		t.Fatal(err)
	}
	c.exit(1, window...).says("altered")
}

func TestAStationOnTwoPartitionsShowsItsPartsAndTheirUnion(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	readings := []string{archives.Reading("a", 0, "1"), archives.Reading("a", 1, "2"), archives.Reading("a", 2, "6")}
	fixture.Seal(t, c.dir, fixture.Run{Topic: "t", Records: readings[1:]}, fixture.Run{Topic: "t", Partition: 1, Records: readings[:2]})
	whole := newCLI(t)
	fixture.Seal(t, whole.dir, fixture.Run{Records: readings})

	c.ok("windows").says("t/0", "t/1", "union", "1 / 3 / 6", "Key the topic by station")
	rows, want := objects[query.Row](c.ok("windows", "--json")), objects[query.Row](whole.ok("windows", "--json"))[0]
	if len(rows) != 2 || rows[1].Union.MerkleRoot != want.MerkleRoot || rows[1].Union.RecordCount != 3 || want.Union != nil {
		t.Errorf("got %+v", rows)
	}
	window := []string{"cat", "--station", "a", "--at", "2024-01-01"}
	if got := c.ok(window...).says("union of 2 parts").stdout; got != strings.Join(readings, "\n")+"\n" {
		t.Errorf("the union is %q", got)
	}
	if got := c.ok(append(window, "--log", "t/1")...).stdout; got != strings.Join(readings[:2], "\n")+"\n" {
		t.Errorf("part t/1 is %q", got)
	}
}
