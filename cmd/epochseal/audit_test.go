package main

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/testkit"
)

func TestAuditPrintsVerdictsAndResumes(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	pipeline, err := testkit.StartPipeline(t.Context(), c.dir)
	if err != nil {
		t.Fatal(err)
	}
	defer pipeline.Close()
	seal := func(records ...string) {
		if err := pipeline.Seal(t.Context(), records...); err != nil {
			t.Fatal(err)
		}
	}
	c.exit(2, "audit", "--until-end").says("nothing of pipeline")
	seal(`{"station":"a\u001b","time":"2024-01-01T00:10:00Z"}`, "junk")
	c.ok("audit", "--until-end").says(`passed  "a\x1b" 2024-01-01T00:00:00Z revision 0, 1 record, anchored`, "1 reject", "comes from the operator")

	seal(`{"station":"a\u001b","time":"2024-01-01T00:20:00Z"}`)
	key := c.file("signer.pub", pipeline.PublicKey)
	verdicts := objects[messages.Verdict](c.ok("audit", "--until-end", "--json", "--offline", "--key", key, "--nats", pipeline.NATS))
	if len(verdicts) != 1 || verdicts[0].Checkpoint.Revision != 1 || verdicts[0].Anchor != nil {
		t.Errorf("after an amendment: %+v", verdicts)
	}

	if err := os.RemoveAll(filepath.Join(pipeline.Archive, "weather", "packs")); err != nil {
		t.Fatal(err)
	}
	c.exit(1, "audit", "--until-end", "--audit-group", "second").says("FAILED", "missing")
}

func TestBoundedAuditNeedsNoRun(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.exit(2, "audit", "--until-end").says("has no key of pipeline weather")
	c.ok("seal", c.file("a.csv", "station,time\na,2024-01-01T00:10:00Z\n"))
	c.ok("audit", "--until-end").says("passed  a 2024-01-01T00:00:00Z")
	c.ok("audit", "--until-end").says("0 passed")

	elsewhere := newCLI(t)
	elsewhere.exit(2, "audit", "--until-end", "--archive", filepath.Join(c.dir, "archive")).says("--nats")
	if _, err := os.Stat(elsewhere.dir); err == nil {
		t.Error("the auditor made a data folder")
	}
}

// onWrite is a stream that calls a function for each write.
type onWrite func()

func (f onWrite) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestAuditWaitsForThePipeline(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	waiting, judged, status := make(chan struct{}), false, make(chan int, 1)
	stdout, stderr := onWrite(func() { judged = true; stop() }), onWrite(sync.OnceFunc(func() { close(waiting) }))
	go func() { status <- execute(ctx, []string{"audit", "--dir", c.dir}, nil, stdout, stderr) }()
	<-waiting

	pipeline, err := testkit.StartPipeline(t.Context(), c.dir)
	if err != nil {
		t.Fatal(err)
	}
	defer pipeline.Close()
	if err := pipeline.Seal(t.Context(), `{"station":"a","time":"2024-01-01T00:10:00Z"}`); err != nil {
		t.Fatal(err)
	}
	if got := <-status; got != 0 || !judged {
		t.Errorf("exit %d; gave a verdict: %t", got, judged)
	}
}
