package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/s3test"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/anchoring"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/lifecycle"
	"github.com/epochseal/epochseal/persistence"
	"github.com/epochseal/epochseal/testkit"
)

// watchedArchive calls before ahead of each write, which is left out if that fails.
type watchedArchive struct {
	persistence.Rewriter
	before func(name string) error
}

func (a watchedArchive) write(name string, perform func() error) error {
	if err := a.before(name); err != nil {
		return err
	}
	return perform()
}

func (a watchedArchive) Create(ctx context.Context, name string, content io.Reader, size int64) error {
	return a.write(name, func() error { return a.Rewriter.Create(ctx, name, content, size) })
}

func (a watchedArchive) Replace(ctx context.Context, name string, content io.Reader, as persistence.Object) error {
	return a.write(name, func() error { return a.Rewriter.Replace(ctx, name, content, as) })
}

func (a watchedArchive) Delete(ctx context.Context, name string) error {
	return a.write(name, func() error { return a.Rewriter.Delete(ctx, name) })
}

func (c *cli) watched(before func(name string) error) *workspace.Workspace {
	store := testenv.Must(persistence.OpenArchive(c.t.Context(), filepath.Join(c.dir, "archive"))).(persistence.Rewriter)
	return testenv.Must(workspace.Open(c.t.Context(), workspace.Options{Dir: c.dir, Store: watchedArchive{store, before}}))
}

func (c *cli) copied() *cli {
	clone := newCLI(c.t)
	expect.NoError(c.t, os.CopyFS(clone.dir, os.DirFS(c.dir)))
	expect.NoError(c.t, os.Chmod(filepath.Join(clone.dir, "keys/signer.key"), 0o600))
	return clone
}

func removeWith(ctx context.Context, w *workspace.Workspace, request lifecycle.Request) error {
	plan, err := lifecycle.Survey(ctx, w.Catalog, request)
	if err != nil {
		return err
	}
	return node.Decide(ctx, w, node.Options{Anchor: control.AnchorOptions{Policy: anchoring.Policy{HeadsOnly: true}}}, func(n *node.Node) error {
		_, err := n.Remove(ctx, plan)
		return err
	})
}

var eraseTenant = lifecycle.Request{Erase: archive.Filter{Station: tenant}, Reason: eraseReason}

func TestAnInterruptedRewriteLosesNothingAndTheNextFinishesIt(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	original, _ := flats(t, "--anchor=heads")
	errCrash := fault.Haltf("the process has crashed")
	for _, command := range []struct {
		args    []string
		run     func(*workspace.Workspace) error
		records int64
	}{
		{[]string{"compact"}, func(w *workspace.Workspace) error {
			_, err := lifecycle.Compact(t.Context(), w.Catalog, false)
			return err
		}, 29},
		{[]string{"erase", "--station", tenant, "--reason", eraseReason}, func(w *workspace.Workspace) error { return removeWith(t.Context(), w, eraseTenant) }, 16},
		{[]string{"expire", "--before", "2020-01-01T02:00Z", "--reason", eraseReason}, func(w *workspace.Workspace) error {
			return removeWith(t.Context(), w, lifecycle.Request{Before: flatsStart.Add(2 * time.Hour), Reason: eraseReason})
		}, 15},
	} {
		want := original.copied()
		want.ok(command.args...)
		for step := int64(0); ; step++ {
			c := original.copied()
			var writes atomic.Int64
			err := command.run(c.watched(func(string) error {
				if writes.Add(1) > step {
					return errCrash
				}
				return nil
			}))
			if err == nil && step >= 5 {
				break
			} else if !errors.Is(err, errCrash) {
				t.Fatalf("%s after %d writes: %v", command.args[0], step, err)
			}
			if pending := testenv.Must(lifecycle.Unfinished(t.Context(), c.watched(nil).Catalog)) > 0; pending != strings.Contains(c.ok("verify").stdout, "a removal is unfinished") {
				t.Errorf("after %d writes of %s, verify and a dry run disagree on whether it is unfinished", step, command.args[0])
			} else if pending {
				c.ok(append(command.args, "--dry-run")...).says("An earlier removal is unfinished")
				c.ok("status").says("is unfinished", "epochseal "+command.args[0])
			}
			c.ok(command.args...)
			expect.Equal(t, "what status calls unfinished", c.unfinishedRemovals(), nil)
			summary := c.verified()
			expect.Equal(t, "records, and what is unfinished", []int64{summary.Records, summary.Findings[finding.NotRemoved]}, []int64{command.records, 0})
			expect.Equal(t, "the packs and logs", c.packsAndLogs(), want.packsAndLogs())
			expect.Equal(t, "files with the name", len(filesNaming(t, c.dir)) == 0, command.args[0] == "erase")
		}
	}
}

func (c *cli) packsAndLogs() map[string]string {
	files := map[string]string{}
	for path, content := range c.snapshotOf() {
		if name := strings.TrimPrefix(path, c.dir); strings.Contains(name, "/packs/") || strings.Contains(name, "/logs/") {
			files[name] = content
		}
	}
	return files
}

// other returns a second node of the same pipeline, and the flags that say so.
func (c *cli) other() (*cli, []string) {
	return newCLI(c.t), []string{"--archive", filepath.Join(c.dir, "archive"), "--ledger", filepath.Join(c.dir, "ledger"), "--signing-key", filepath.Join(c.dir, "keys/signer.key"), "--anchor=heads"}
}

func TestAnErasureAlsoTakesARevisionThatIsSealedMeanwhile(t *testing.T) {
	t.Parallel()
	c, _ := flats(t, "--anchor=heads")
	other, flags := c.other()
	register := filepath.Join(c.dir, "archive/weather/register")
	var once sync.Once
	expect.NoError(t, removeWith(t.Context(), c.watched(func(name string) error {
		if strings.Contains(name, "/register/") {
			once.Do(func() {
				// The other node's summary is taken away, so that the erasure wins the race for the register without knowing of its commit.
				other.ok(append([]string{"seal", c.file("race.ndjson", strings.ReplaceAll(lateReading(tenant), ":50:", ":51:")), "--ledger", t.TempDir()}, slices.Concat(flags[:2], flags[4:])...)...)
				expect.NoError(t, os.Remove(filepath.Join(register, filepath.Base(name))))
			})
		}
		return nil
	}), eraseTenant))
	summary := c.verified()
	expect.Equal(t, "erasures, and what is unfinished", []int64{summary.Findings[finding.Erased], summary.Findings[finding.NotRemoved]}, []int64{2, 0})
	expect.Equal(t, "files with the name", filesNaming(t, c.dir), nil)
}

func TestACompactionDoesNotBringBackWhatIsErasedMeanwhile(t *testing.T) {
	t.Parallel()
	c, _ := flats(t, "--anchor=heads")
	var once sync.Once
	testenv.Must(lifecycle.Compact(t.Context(), c.watched(func(string) error {
		once.Do(func() { c.ok("erase", "--station", tenant, "--reason", eraseReason) })
		return nil
	}).Catalog, false))
	expect.Equal(t, "files with the name", filesNaming(t, c.dir), nil)
	c.ok("compact").says("compressed already")
	expect.Equal(t, "records", c.verified().Records, int64(16))
}

func TestANodeClearsItsStateOfAnErasureWhenItNextStarts(t *testing.T) {
	t.Parallel()
	c, _ := flats(t, "--anchor=heads")
	other, flags := c.other()
	other.ok(append([]string{"erase", "--station", tenant, "--reason", eraseReason}, flags...)...)
	if len(filesNaming(t, filepath.Join(c.dir, "state"))) == 0 {
		t.Fatal("the search does not find the name in a state that has it")
	}
	c.ok("index")
	expect.Equal(t, "files with the name", filesNaming(t, c.dir), nil)
}

func TestARunningNodeGoesOnAndAReplayBringsNothingBack(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for _, removal := range [][]string{{"erase", "--station", tenant}, {"expire", "--before", "2020-01-01T03:00Z"}} {
		c := newCLI(t)
		topic := kafkatest.NewNamedTopic(t, testkit.NewKafka(t).Brokers()[0], "weather", 1)
		send := func(lines string) { topic.Send(0, strings.Fields(lines)...) }
		run := []string{"run", "--brokers", topic.Brokers[0], "--nats-listen", bus.AnyPort, "--window", "1h", "--anchor=heads", "--compress"}
		// The first window stays open, so a node without its state reads all later records again.
		send(flatReadings(0, 1, "open") + flatReadings(0, 4, tenant))
		stop := c.background(append(run, "--idle", "24h")...)
		c.awaitStatus("sealed 3 windows")
		c.ok("compact")
		c.ok(append(removal, "--reason", eraseReason)...).says("3 windows")
		send(lateReading(tenant))
		c.awaitStatus("Read 16 records")
		stop(0)
		expect.NoError(t, os.RemoveAll(filepath.Join(c.dir, "state")))
		c.ok(append(run, "--until-end")...)

		expect.Equal(t, "the window that started afresh", c.ok("cat", "--station", tenant, "--at", "2020-01-01T00:00Z").stdout, `{"station":"`+tenant+`","temperature":7,"time":"2020-01-01T00:50:00Z"}`+"\n")
		c.exit(2, "cat", "--station", tenant, "--at", "2020-01-01T01:00Z")
		expect.Equal(t, "records", c.verified("--source", "--brokers", topic.Brokers[0]).Records, int64(7))
	}
}

func TestTheLifecycleOnSeaweedFS(t *testing.T) {
	if os.Getenv("EPOCHSEAL_TEST_S3") == "" {
		t.Skip("needs SeaweedFS; run `make test-s3`")
	}
	location := s3test.Location(s3test.Start(t), "lifecycle")
	s3test.Writer.Become(t)
	t.Setenv("EPOCHSEAL_ARCHIVE", location)
	c, files := flats(t, "--anchor=heads")
	c.ok("compact").says("Compressed 6 objects")
	c.ok("expire", "--before", "2020-01-01T01:00Z", "--reason", eraseReason).says("2 windows")
	c.ok("erase", "--station", tenant, "--reason", eraseReason).says("4 windows", "old versions of objects")
	summary := c.verified(append([]string{"--source"}, files...)...)
	expect.Equal(t, "windows, expired and erased", []int64{summary.Windows, summary.Expired, summary.Erased}, []int64{4, 1, 4})
	c.ok(flatStatement(neighbor, 1, c.file("statement.json", ""))...)

	catalog := archive.Catalog{Archive: testenv.Must(persistence.OpenArchive(t.Context(), location))}
	for folder, depth := range map[string]int{"weather/packs": 1, "weather/logs": 2, "weather/register": 0} {
		expect.NoError(t, catalog.Walk(t.Context(), folder, depth, func(name string) error {
			if hasTenant(testenv.Must(catalog.ReadSmall(t.Context(), name))) {
				t.Errorf("%s has the name", name)
			}
			return nil
		}))
	}
}
