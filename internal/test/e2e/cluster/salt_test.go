package cluster_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// TestClusterSalts has three nodes race to create a salted pipeline, and one come back without the flag.
func TestClusterSalts(t *testing.T) {
	if os.Getenv("EPOCHSEAL_TEST_CLUSTER") == "" {
		t.Skip("needs Apache Kafka and SeaweedFS; run `make test-cluster`")
	}
	r := newRig(t)
	r.nodeFlags = []string{"--salt"}
	for _, name := range []string{"a", "b", "c"} {
		r.start(name)
	}
	r.startAuditor("auditor", "--cosign", r.path(auditorKey))
	r.load = startLoad(t, r.topic)
	r.awaitAllRoles()
	r.awaitSealing()

	// With the cluster's profile and secret, the lone node of each check must get the cluster's roots.
	c := r.workspace.Catalog
	secretName := c.Pipeline + "/salt/" + testenv.Must(c.Profile(t.Context())).Salt + ".secret"
	for _, name := range []string{secretName, format.ProfileName(c.Pipeline)} {
		copied := r.path("alone", "archive", name)
		r.must(os.MkdirAll(filepath.Dir(copied), 0o755))
		r.must(os.WriteFile(copied, testenv.Must(c.ReadSmall(t.Context(), name)), 0o644))
	}
	r.nodeFlags = nil
	r.kill(r.awaitAllRoles().worker)
	anchor := r.awaitAllRoles().anchor
	r.awaitSealing()
	r.check(anchor)

	secret := bytes.TrimSpace(testenv.Must(c.ReadSmall(t.Context(), secretName)))
	for _, name := range append(r.names(), "auditor") {
		expect.Equal(t, "the secret is in the log of "+name, bytes.Contains(testenv.Must(os.ReadFile(r.path(name+".log"))), secret), false)
	}
}
