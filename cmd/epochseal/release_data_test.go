package main

import (
	"archive/zip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/test/expect"
)

// inEachRelease runs test in a copy of each release's folder, whose data folder is unpacked.
func inEachRelease(t *testing.T, test func(*testing.T, *cli)) {
	for _, release := range releases(t) {
		t.Run(filepath.Base(release), func(t *testing.T) {
			data, err := zip.OpenReader(filepath.Join(release, "data.zip"))
			expect.NoError(t, err)
			defer data.Close()
			dir := t.TempDir()
			expect.NoError(t, os.CopyFS(dir, os.DirFS(release)))
			expect.NoError(t, os.CopyFS(dir, data))
			t.Chdir(dir)
			test(t, &cli{t: t, dir: "data"})
		})
	}
}

// recordedCommand is a command line, and what a release printed for it.
type recordedCommand struct {
	args   []string
	stdout string
}

func readTranscript(t *testing.T, name string) (commands []recordedCommand) {
	t.Helper()
	transcript, err := os.ReadFile(name)
	expect.NoError(t, err)
	for _, part := range strings.Split(string(transcript), "$ epochseal ")[1:] {
		line, stdout, _ := strings.Cut(part, "\n")
		commands = append(commands, recordedCommand{strings.Fields(line), stdout})
	}
	if len(commands) == 0 {
		t.Fatalf("%s has no commands", name)
	}
	return commands
}

// additions matches the lines and members of today's output that a release did not print.
var additions = regexp.MustCompile(`(?m)^(Ledger|Reading|Register|Trust): .*\n|,"trust":\[.*?"complete":true\}\]|,"tip":\{[^}]*\}|,"imports":\[.*\]`)

// repeat runs a recorded command, and requires the recorded output apart from additions.
func (c *cli) repeat(command recordedCommand) {
	c.t.Helper()
	got := c.ok(command.args...)
	if diff := cmp.Diff(additions.ReplaceAllString(command.stdout, ""), additions.ReplaceAllString(got.stdout, "")); diff != "" {
		c.t.Errorf("epochseal %s (-release +now):\n%s\nstderr: %s", strings.Join(command.args, " "), diff, got.stderr)
	}
}

func TestReleasedDataReadsAndExtendsAsInTheRelease(t *testing.T) {
	inEachRelease(t, func(t *testing.T, c *cli) {
		for _, command := range readTranscript(t, "reading.txt") {
			c.repeat(command)
		}
		for name, args := range map[string][]string{
			"receipt.json":   {"prove", "--station", "garden", "--at", "2024-01-01T00:50Z"},
			"windows.bundle": {"export", "--format", "bundle"},
		} {
			released, err := os.ReadFile(name)
			expect.NoError(t, err)
			c.repeat(recordedCommand{args, string(released)})
		}
		for _, onlyKey := range []string{"old.pub", "new.pub"} {
			c.exit(1, "verify", "--key", onlyKey).says("wrong key")
		}

		before := archiveFiles(t, c.dir)
		for _, command := range readTranscript(t, "extending.txt") {
			c.repeat(command)
		}
		c.ok("audit", "--until-end", "--key", "old.pub", "--key", "new.pub").says("passed  north 2024-01-01T02:00:00Z revision 1")
		after := archiveFiles(t, c.dir)
		for name, content := range before {
			if after[name] != content {
				t.Errorf("%s was changed or removed", name)
			}
		}
	})
}

// emptiedBroker serves the data of the embedded broker with all records deleted, and returns its address.
func emptiedBroker(t *testing.T) string {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir("data/kafka/data"))
	expect.NoError(t, err)
	t.Cleanup(broker.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...))
	expect.NoError(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	ends, err := admin.ListEndOffsets(t.Context(), "weather")
	expect.NoError(t, err)
	deleted, err := admin.DeleteRecords(t.Context(), ends.Offsets())
	expect.NoError(t, err)
	expect.NoError(t, deleted.Error())
	return broker.ListenAddrs()[0]
}

// The state folder is a cache, so run would silently read Kafka again if it could not use a
// snapshot. Once Kafka has lost the records of the open windows, only the snapshot has them.
func TestReleasedSnapshotRestoresOpenWindows(t *testing.T) {
	inEachRelease(t, func(t *testing.T, c *cli) {
		c.ok("run", "--until-end", "--instance", "sealer", "--brokers", emptiedBroker(t)).
			says("Read 0 records and sealed 3 windows: 3 accepted, 0 duplicates, 1 rejected")
		c.ok("cat", "--station", "north", "--at", "2024-01-01T06:00Z").says(`"temperature":7.5,`)
		c.ok("cat", "--station", "south", "--at", "2024-01-01T00:00Z", "--revision", "1").says(`"temperature":9.5,`, `"temperature":9,`)
		c.ok("cat", "--rejects").says(`"reason":"not-object"`)
		c.ok("verify", "--require-anchored", "--key", "old.pub", "--key", "new.pub")
	})
}

// This shows that TestReleasedSnapshotRestoresOpenWindows cannot pass without the snapshot.
func TestReleasedOpenWindowsAreLostWithoutStateAndKafka(t *testing.T) {
	inEachRelease(t, func(t *testing.T, c *cli) {
		expect.NoError(t, os.RemoveAll("data/state"))
		run := []string{"run", "--until-end", "--instance", "sealer", "--brokers", emptiedBroker(t)}
		c.exit(1, run...).says("give that public key with --key")
		c.exit(3, append(run, "--key", "old.pub")...).says("--accept-gap")
	})
}
