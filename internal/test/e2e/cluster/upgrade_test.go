package cluster_test

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/epochseal/epochseal/internal/test/release"
	"github.com/epochseal/epochseal/internal/test/s3test"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// TestClusterUpgrades starts three nodes of the release, and replaces them one by one under load, as docs/operations.md says.
func TestClusterUpgrades(t *testing.T) {
	if os.Getenv("EPOCHSEAL_TEST_CLUSTER") == "" {
		t.Skip("needs Apache Kafka and SeaweedFS; run `make test-cluster`")
	}
	released := t.TempDir() + "/epochseal"
	if err := release.Build(t.Context(), "../../../..", released); errors.Is(err, release.ErrNoHistory) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	r := newRig(t)
	r.load = startLoad(t, r.topic)
	for _, name := range []string{"a", "b", "c"} {
		r.startBinary(name, released)
	}
	r.startAuditor("auditor", "--cosign", r.path(auditorKey))
	before := r.awaitAllRoles()
	r.awaitSealing()

	// The node that anchors goes second, so that a new node has to work with a released one that anchors.
	for _, name := range []string{before.worker.name, before.anchor.name, r.names(before.worker, before.anchor)[0]} {
		r.restart(name)
		now := r.awaitAllRoles()
		r.awaitSealing()
		if name == before.worker.name {
			r.awaitLog(r.nodes[name], `msg="handed off" address=`+before.anchor.listen)
		}
		t.Logf("%s is upgraded, and %s anchors", name, now.anchor.name)
	}
	r.check(r.awaitAllRoles().anchor)

	for _, name := range r.names() {
		for _, loss := range []string{"cannot use the snapshot", "will be rebuilt"} {
			if bytes.Contains(testenv.Must(os.ReadFile(r.path(name+".log"))), []byte(loss)) {
				t.Errorf("%s did not take over the release's state: it logged %q", name, loss)
			}
		}
	}
	r.load.Lock()
	defer r.load.Unlock()
	releasedVerifier := r.command(s3test.Reader, "released-verifier", "verify", "--key", r.pinned)
	releasedVerifier.Path = released
	r.finish(releasedVerifier, 0, "PASSED")
}
