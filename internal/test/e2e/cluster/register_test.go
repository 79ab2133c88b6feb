package cluster_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/cosign"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/test/s3test"
	"github.com/epochseal/epochseal/internal/test/testproc"
)

func (r *rig) register() register.History {
	r.t.Helper()
	h, err := r.workspace.Catalog.Register().History(r.t.Context())
	r.must(err)
	return h
}

// checkSummary waits for one summary in which every partition is settled to an offset. The node that anchors must have written it.
func (r *rig) checkSummary(settled int64, anchor *member) {
	r.t.Helper()
	var h register.History
	testproc.Eventually(r.t, "one summary covers all partitions", func(context.Context) error {
		h = r.register()
		if logs := h.Logs(); h.Newest.Entry.Summary == nil || len(logs) != partitions || slices.ContainsFunc(logs, func(l register.LogState) bool { return l.Settled < settled }) {
			time.Sleep(200 * time.Millisecond) // Each poll sends the store several requests.
			return fmt.Errorf("the newest entry is a %s of %+v", h.Newest.Entry.Kind, logs)
		}
		return nil
	})
	if writer, _ := r.registerWriters.Load(format.SegmentBase(h.Newest.Index())); writer != anchor.name {
		r.t.Fatalf("node %v wrote entry %d of the register, and %s anchors", writer, h.Newest.Index(), anchor.name)
	}
}

// checkCosigned pauses the load, and waits until the cluster has stored the auditor's cosignature of the
// register as it is now. The auditor has run through every fault, and knows only the first key.
func (r *rig) checkCosigned() {
	r.t.Helper()
	r.load.Lock()
	defer r.load.Unlock()
	auditor, err := keyfile.LoadAuditor(r.path(auditorKey))
	r.must(err)
	key, err := cosign.ParseKey(auditor.Public)
	r.must(err)
	size := r.register().Size()
	testproc.Eventually(r.t, "the auditor's cosignature is stored", func(ctx context.Context) error {
		later, err := r.workspace.Catalog.Register().Attested(ctx, attestation.Cosigner(attestation.Auditor, key), size-1)
		if err == nil && len(later) == 0 {
			return fmt.Errorf("there is none of size %d or more", size)
		}
		return err
	})
	r.finish(r.command(s3test.Reader, "verifier", "verify", "--key", keyfile.PublicPath(r.shared.SigningKey), "--auditor", keyfile.PublicPath(r.path(auditorKey))), 0, "PASSED")
	r.checkStatement(keyfile.PublicPath(r.path(auditorKey)))
}

// index turns the index on under load. Each later check recomputes it, and so does the auditor.
func (r *rig) index() {
	r.finish(r.command(s3test.Writer, "indexing", "index", "--signing-key", r.shared.SigningKey, "--fields", "temperature"), 0, "has an index")
}

// checkStatement makes a statement from the index that the nodes have kept, and checks it under the auditor's cosignature.
func (r *rig) checkStatement(auditor string) {
	r.t.Helper()
	file, end := r.path("statement.json"), firstReading.Add(index.SlotLength)
	r.finish(r.command(s3test.Reader, "stating", "statement", "--station", "s7", "--field", "temperature", "--between", "0.5,30.5",
		"--from", firstReading.Format(time.RFC3339), "--to", end.Format(time.RFC3339), "--auditor", auditor, "-o", file), 0, "Wrote")
	r.finish(r.command(s3test.Reader, "verifier", "verify", file, "--key", r.pinned, "--auditor", auditor), 0, "Audited")
}

// rotateKey hands the pipeline over under load. Each node must stop by itself, and goes on with the new key.
func (r *rig) rotateKey() {
	next := r.path("next.key")
	_, err := keyfile.Generate(next)
	r.must(err)
	r.finish(r.command(s3test.Writer, "rotation", "rotate-key", "--signing-key", r.shared.SigningKey, "--new-key", next), 0, "hands pipeline weather over")
	for _, name := range r.names() {
		if code, err := r.nodes[name].Wait(); code != 2 || err != nil {
			r.t.Fatalf("%s ended with %d, %v", name, code, err)
		}
		r.awaitLog(r.nodes[name], "start it again with that key")
	}
	r.finish(r.nodeCommand("retired", "127.0.0.1:0"), 2, "this key was retired")
	r.shared.SigningKey = next
	for _, name := range r.names() {
		r.start(name)
	}
}
