package cluster_test

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/s3test"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/anchoring"
	"github.com/epochseal/epochseal/messages"
)

// check pauses the load, and checks everything that a fault must leave intact.
func (r *rig) check(anchor *member) {
	r.t.Helper()
	r.load.Lock()
	defer r.load.Unlock()
	end := firstReading.Add(time.Duration(r.load.closed()) * time.Minute)
	closed := archive.Filter{To: &end}
	want := r.oneNodeRun(closed)
	if len(want) != stations*r.load.closed() || len(want) == 0 {
		r.t.Fatalf("one node sealed %d windows for %d minutes", len(want), r.load.closed())
	}
	settled := int64(r.load.closed() * roundsToWindow * roundOffsets)
	r.awaitSettled(settled)
	got, err := r.workspace.Catalog.Find(r.t.Context(), closed, false)
	r.must(err)
	if !slices.EqualFunc(got, want, func(a, b archive.Window) bool { return a.Window.Key == b.Window.Key && a.Window.Root == b.Window.Root }) {
		r.t.Fatalf("the cluster's %d windows differ from one node's %d", len(got), len(want))
	}
	r.checkReceived(got)
	r.checkSummary(settled, anchor)
	// The verify command compares every head on the chain with the archive, and so finds any fork.
	r.finish(r.command(s3test.Reader, "verifier", "verify", "--source", "--brokers", r.topic.Brokers[0], "--key", r.pinned), 0, "")
	r.checkRate()
	for _, auditor := range r.auditors {
		r.must(auditor.Running())
	}
}

// oneNodeRun seals the topic with a lone node that shares nothing else with the cluster.
func (r *rig) oneNodeRun(filter archive.Filter) []archive.Window {
	r.t.Helper()
	dir := r.path("alone")
	r.finish(exec.Command(r.binary, append([]string{"run", "--until-end", "--dir", dir, "--group", "alone"}, r.sourceFlags()...)...), 0, "sealed")
	w, err := workspace.Open(r.t.Context(), workspace.Options{Dir: dir})
	r.must(err)
	windows, err := w.Catalog.Find(r.t.Context(), filter, false)
	r.must(err)
	return windows
}

// checkReceived waits until each window was announced as sealed and as anchored, and has a verdict.
func (r *rig) checkReceived(windows []archive.Window) {
	r.t.Helper()
	testproc.Eventually(r.t, "every window has its messages", func(context.Context) error {
		for _, w := range slices.Backward(windows) {
			for _, kind := range []messages.Kind{messages.KindSealed, messages.KindAnchored, messages.KindVerdict} {
				if _, found := r.received.messages.Load(receivedKey{kind, w.Log.Origin(), w.Index}); !found {
					return fmt.Errorf("no %s message for entry %d of %s", kind, w.Index, w.Log)
				}
			}
		}
		return nil
	})
}

// checkRate checks the chain's rate limit between every two transactions. It allows a burst of
// the calls that an anchor actor may have in flight when another takes over.
func (r *rig) checkRate() {
	r.t.Helper()
	times := slices.SortedFunc(slices.Values(r.chain.Stats().Publishes), time.Time.Compare)
	for i, first := range times {
		for j, last := range times[i:] {
			if span := last.Sub(first); float64(j+1) > anchoring.DefaultRate*span.Seconds()+anchoring.DefaultInFlight {
				r.t.Fatalf("the chain got %d transactions in %s", j+1, span)
			}
		}
	}
}

// tips returns the newest head of each partition, or the zero head.
func (r *rig) tips(ctx context.Context) [partitions]format.Head {
	for partition := range int32(partitions) {
		log := r.workspace.Catalog.Log(format.LogID{Pipeline: workspace.DefaultPipeline, Topic: r.topic.Name, Partition: partition})
		count, err := log.Count(ctx, r.segments[partition])
		if err == nil && count > r.segments[partition] {
			if header, err := log.Header(ctx, count-1); err == nil {
				r.segments[partition], r.heads[partition] = count, header.Head.Head
			}
		}
	}
	return r.heads
}

// awaitSealing waits until every partition has sealed records that are produced from now on.
func (r *rig) awaitSealing() {
	r.t.Helper()
	r.load.Lock()
	offset := int64(r.load.rounds * roundOffsets)
	r.load.Unlock()
	r.awaitSettled(offset + 1)
}

func (r *rig) awaitSettled(offset int64) {
	r.t.Helper()
	testproc.Eventually(r.t, "all partitions are sealed", func(ctx context.Context) error {
		for partition, head := range r.tips(ctx) {
			if head.Settled < offset {
				time.Sleep(200 * time.Millisecond) // Each poll sends the store several requests.
				return fmt.Errorf("partition %d is settled to %d of %d", partition, head.Settled, offset)
			}
		}
		return nil
	})
}
