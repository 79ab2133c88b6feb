package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

const (
	sealableCSV = "station,time,temperature,qn\na,2024-01-13 00:10,1.5,1\na,2024-01-13 01:10,-999,1\nb,2024-01-13 03:00,2,1\n"
	vectorsDir  = "../../internal/format/testdata/format-v1"
)

// seal runs the command with --json, and returns its last line.
func (c *cli) seal(args ...string) control.Totals {
	c.t.Helper()
	lines := objects[control.Totals](c.ok(append([]string{"seal", "--json"}, args...)...))
	return lines[len(lines)-1]
}

func (c *cli) requireSealed(want control.Totals, args ...string) {
	c.t.Helper()
	if got := c.seal(args...); got != want {
		c.t.Errorf("seal %v: got %+v, want %+v", args, got, want)
	}
}

func (c *cli) requireNothingWritten() {
	c.t.Helper()
	if _, err := os.Stat(c.dir); !errors.Is(err, fs.ErrNotExist) {
		c.t.Errorf("the data folder exists (%v)", err)
	}
}

// fileEntries returns the entries of one kind in the log of files.
func (c *cli) fileEntries(kind format.Kind) (entries []format.Entry) {
	c.t.Helper()
	w, err := workspace.Open(c.t.Context(), workspace.Options{Dir: c.dir})
	if err != nil {
		c.t.Fatal(err)
	}
	for segment, err := range w.Catalog.Log(format.LogID{Pipeline: w.Catalog.Pipeline, Topic: format.FilesTopic}).Segments(c.t.Context(), 0) {
		if err != nil {
			c.t.Fatal(err)
		}
		for _, entry := range segment.Entries {
			if entry.Kind == kind {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func (c *cli) checkpointLines() (lines string) {
	for _, entry := range c.fileEntries(format.KindWindow) {
		lines += string(entry.Raw) + "\n"
	}
	return lines
}

func contentOf(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestSealGivesTheFormatVectors(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", filepath.Join(vectorsDir, "input.ndjson"), "--station-field", "station", "--time-field", "time", "--aggregate", "temperature", "--drop", "received", "--missing=-999")
	var payloads string
	for _, entry := range c.fileEntries(format.KindWindow) {
		payloads += contentOf(t, c.dir, "archive", entry.Payload.Path)[entry.Payload.Offset:][:entry.Payload.Bytes]
	}
	if diff := cmp.Diff(contentOf(t, vectorsDir, "checkpoints.ndjson")+contentOf(t, vectorsDir, "payloads.ndjson"), c.checkpointLines()+payloads); diff != "" {
		t.Error(diff)
	}
}

func TestSealSaysWhatItDid(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	path := c.file("a.csv", sealableCSV+"b,soon,1,1\n\nb,later,1,1\nb,2024-01-13 03:00,2.0,1\n")
	c.ok("seal", path).says(`station in "station"`, "aggregates temperature\n", "missing -999", "read as UTC", "2 bad-time (lines 5, 7)",
		"Sealed 2 windows from 6 records: 3 accepted, 1 duplicate, 2 rejected.", "Anchored.", "no independent trust")
	c.ok("verify")
	if r := c.ok("seal", "--json", path).says(`"alreadySealed":true`); !strings.HasSuffix(r.stdout, `{"read":0,"accepted":0,"duplicates":0,"rejected":0,"windows":0}`+"\n") {
		t.Errorf("sealing it again ends with %s", r.stdout)
	}
	c.stdin = strings.ReplaceAll(sealableCSV, ",", ";")
	c.requireSealed(control.Totals{Read: 3, Duplicates: 3}, "-")
}

func TestSealReportsConflicts(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.file("a.csv", sealableCSV))
	revised := c.file("b.csv", "station,time,temperature,qn\na,2024-01-13 00:10,1.25,1\nb,2024-01-13 03:00,2,3\nc,2024-01-13 03:00,7,1\nc,2024-01-13 03:00,8,1\n")
	c.ok("seal", revised).says("3 conflicts in 3 windows", "both values now count in the aggregates",
		"station a at 2024-01-13T00:10:00Z: temperature went from 1.5 to 1.25", "temperature is both 7 and 8", "qn went from 1 to 3", "--drop qn")
}

func TestSealWritesNothingWhenItRefuses(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	good, withReject := c.file("good.csv", sealableCSV), c.file("bad.csv", sealableCSV+"b,soon,1,1\n")
	c.ok("seal", "--dry-run", withReject).says(`{"qn":1,"station":"a","temperature":1.5,"time":"2024-01-13T00:10:00Z"}`, "1 bad-time (line 5)", "nothing was written")
	c.exit(2, "seal", "--strict", good, withReject).says("1 bad-time (line 5)", "nothing was sealed")
	c.exit(2, "seal", good, c.file("dates.csv", "station,time\na,01/02/2024\n")).says("dates.csv", "--time-format day-first")
	c.exit(2, "seal", good, c.file("other.csv", "sensor,time\na,2024-01-13\n")).says("other.csv", "--pipeline")
	c.exit(2, "seal", good, "absent.csv").says("cannot read absent.csv")
	c.exit(2, "seal", good, "--station-field", "staton").says(`Fields seen: "station", "time", "temperature", "qn"`)
	c.exit(2, "seal", good, "--window", "0s").says("--window")
	c.exit(2, "seal", c.file("a.ndjson", `{"station":[],"time":"2024-01-13T00:00Z"}`), "--station-field", "station").says("no station")
	c.exit(2, "seal", c.file("a.ndjson", "one\ntwo\n")).says("no pipeline was created", "not JSON")
	c.exit(2, "seal", c.file("a.csv", "station,time\na,2019-10-27 02:30\n"), "--timezone", "Europe/Berlin").says("no pipeline was created", "a clock change repeats")
	c.requireNothingWritten()
	c.requireSealed(control.Totals{Read: 3, Accepted: 3, Windows: 2}, "--strict", good)
}

func TestSealIntoAnExistingPipeline(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.file("a.csv", "station,time,temperature\na,2024-01-13 01:00,1\n"), c.file("b.csv", "station,time,rain\na,2024-01-13 05:00,1\n"),
		"--timezone", "+01:00", "--missing", "99", "--drop", "typo").says("aggregates rain, temperature", `no field ["typo"]`)
	c.requireSealed(control.Totals{Read: 1, Duplicates: 1}, c.file("utc.csv", "STATION,Time,Temperature\na,2024-01-13 00:00,1\n"), "--missing", "99")
	c.requireSealed(control.Totals{Read: 1, Duplicates: 1}, c.file("ny.ndjson", `{"time":"2024-01-12 19:00","temperature":1}`), "--timezone", "America/New_York", "--station", "a")
	c.requireSealed(control.Totals{Read: 2, Rejected: 2}, c.file("junk.ndjson", "junk\n{}\n"))
	wind := c.file("wind.csv", "station,time,wind\na,2024-01-14,1\n")
	c.exit(2, "seal", wind).says("none of the fields that the pipeline aggregates")
	c.ok("seal", wind, "--accept-reading").says("Accepted in spite of a doubt")
	c.ok("seal", wind).says("sealed before")
	c.exit(2, "seal", c.file("a.csv", sealableCSV), "--window", "1h").says("profile is fixed")
	other := c.file("other.ndjson", `{"station":"a","timestamp":"2024-01-13T00:00Z"}`)
	c.exit(2, "seal", other).says(`its time is in "timestamp", but the pipeline's is in "time"`, "--pipeline")
	c.requireSealed(control.Totals{Read: 1, Accepted: 1, Windows: 1}, other, "--pipeline", "other")
}

// stallingSource yields its first chunk and then nothing.
type stallingSource struct {
	source.Source
	source.Reader
	reads int
}

func (s *stallingSource) Open(ctx context.Context, from source.Position) (_ source.Reader, err error) {
	s.Reader, err = s.Source.Open(ctx, from)
	return s, err
}

func (s *stallingSource) Read(ctx context.Context) (*record.Chunk, error) {
	if s.reads++; s.reads > 1 {
		<-ctx.Done()
	}
	return s.Reader.Read(ctx)
}

// interruptImport leaves the import of path unfinished.
func (c *cli) interruptImport(path string, options file.Options) {
	c.t.Helper()
	ctx := c.t.Context()
	check := func(err error) {
		c.t.Helper()
		if err != nil {
			c.t.Fatal(err)
		}
	}
	set, err := file.Open(ctx, file.Arguments{Paths: []string{path}}, options)
	check(err)
	w, err := workspace.Open(ctx, workspace.Options{Dir: c.dir})
	check(err)
	n, err := node.Open(ctx, w, node.Options{Pace: new(control.Pace)})
	check(err)
	check(n.Establish(ctx, fixture.Profile()))
	committed := make(chan struct{})
	signal := sync.OnceFunc(func() { close(committed) })
	partition := n.StartPartition(control.Job{
		Log: n.FilesLog(), Source: &stallingSource{Source: set.Files[0]}, Import: set.Files[0].Import(),
		Hooks: control.Hooks{OnCommit: func(commit control.Commit) {
			if commit.Span != nil {
				signal()
			}
		}},
	})
	<-committed
	check(errors.Join(partition.Stop(ctx), n.Close(ctx), set.Close()))
}

func TestSealFinishesOrGivesUpAnImport(t *testing.T) {
	t.Parallel()
	content := "time,temperature\n"
	for hour := range 12 {
		content += fmt.Sprintf("2024-01-13 %02d:00,%d\n", hour, hour)
	}
	whole, resumed, abandoned := newCLI(t), newCLI(t), newCLI(t)
	path, other := whole.file("a.csv", content), whole.file("b.csv", sealableCSV)
	whole.ok("seal", path, other, "--station", "x")

	resumed.interruptImport(path, file.Options{Station: "x"})
	resumed.exit(2, "seal", other).says("unfinished", "--accept-gap")
	resumed.ok("seal", other, path).says("goes on as it began")
	if diff := cmp.Diff(whole.checkpointLines(), resumed.checkpointLines()); diff != "" {
		t.Error(diff)
	}

	abandoned.interruptImport(path, file.Options{Station: "x"})
	abandoned.ok("seal", other, "--accept-gap").says("given up", "3 accepted")
	if gaps := abandoned.fileEntries(format.KindGap); len(gaps) != 1 || gaps[0].Gap.Reason != format.GapAbandoned {
		t.Errorf("the gaps are %+v", gaps)
	}
}

// A process reads TZ only once, so this test starts the test binary again for each zone.
func TestSealIgnoresTheHostsZone(t *testing.T) {
	t.Parallel()
	if os.Getenv("EPOCHSEAL_TEST_HOST_ZONE") == "" {
		for _, zone := range []string{"Pacific/Chatham", "America/New_York"} {
			command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			command.Env = append(os.Environ(), "EPOCHSEAL_TEST_HOST_ZONE=1", "TZ="+zone, "LC_ALL=de_DE.ISO-8859-1")
			if output, err := command.CombinedOutput(); err != nil {
				t.Errorf("in %s: %v\n%s", zone, err, output)
			}
		}
		return
	}
	if _, offset := time.Unix(0, 0).Zone(); offset == 0 {
		t.Skip("this system ignores TZ")
	}
	c := newCLI(t)
	c.ok("seal", c.file("a.csv", "station;time;t\na;10.03.2024 02:30;1,5\n"))
	c.ok("cat", "--station", "a", "--at", "2024-03-10T02:00").says(`{"station":"a","t":1.5,"time":"2024-03-10T02:30:00Z"}`)
}
