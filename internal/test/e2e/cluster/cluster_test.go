package cluster_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/test/s3test"
	"github.com/epochseal/epochseal/internal/test/testproc"
)

// TestCluster takes one cluster of real processes through one fault after another, under load.
func TestCluster(t *testing.T) {
	if os.Getenv("EPOCHSEAL_TEST_CLUSTER") == "" {
		t.Skip("needs Apache Kafka and SeaweedFS; run `make test-cluster`")
	}
	r := newRig(t)
	r.runDocumentedExample()
	r.load = startLoad(t, r.topic)
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"three nodes start together", r.startTogether},
		{"index beside the running nodes", r.index},
		{"an outage of NATS", r.loseNATS},
		{"an outage of the archive", r.loseArchive},
		{"kill -9 of the anchor's node", func() { r.kill(r.awaitAllRoles().anchor) }},
		{"a rolling restart", r.rollingRestart},
		{"kill -9 of another node", func() { r.kill(r.awaitAllRoles().worker) }},
		{"a pause past the session timeout", r.pause},
		{"rotate-key beside the running nodes", r.rotateKey},
		{"a node joins", func() { r.start("d") }},
	} {
		began := time.Now()
		step.run()
		anchor := r.awaitAllRoles().anchor
		r.awaitSealing()
		took := time.Since(began)
		r.check(anchor)
		t.Logf("%s: %.1f s, and %.1f s to check", step.name, took.Seconds(), (time.Since(began) - took).Seconds())
	}
	r.checkCosigned()
}

func (r *rig) names(without ...*member) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.nodes)), func(name string) bool { return slices.Contains(without, r.nodes[name]) })
}

func (r *rig) awaitAllRoles() roles {
	r.t.Helper()
	return r.awaitRoles(r.names()...)
}

func (r *rig) startTogether() {
	for _, name := range []string{"a", "b", "c"} {
		r.start(name)
	}
	r.startAuditor("auditor-1", "--cosign", r.path(auditorKey))
	r.startAuditor("auditor-2")
	now := r.awaitAllRoles()
	r.awaitLog(now.worker, `msg="handed off" address=`+now.anchor.listen)
	r.finish(r.command(s3test.Reader, now.worker.name, "status"), 0, "done for the cluster by "+now.anchor.name)
	r.load.Lock()
	defer r.load.Unlock()
	r.refuseMisconfiguredNodes()
	r.refuseClientWithoutCertificate(now.anchor.listen)
}

func (r *rig) awaitLog(m *member, phrase string) {
	r.t.Helper()
	testproc.Eventually(r.t, m.name+" logs "+phrase, func(context.Context) error {
		if log, _ := os.ReadFile(r.path(m.name + ".log")); !bytes.Contains(log, []byte(phrase)) {
			return errors.New("it has not")
		}
		return nil
	})
}

func (r *rig) refuseMisconfiguredNodes() {
	otherKey := r.path("other.key")
	_, err := keyfile.Generate(otherKey)
	r.must(err)
	for reason, flags := range map[string][]string{
		"--window":            {"--window", "2m"},
		"is another key":      {"--signing-key", otherKey},
		"has another profile": {"--window", "2m", "--archive", r.t.TempDir(), "--ledger", r.t.TempDir()},
		"does not know":       {"--signing-key", otherKey, "--archive", r.t.TempDir(), "--ledger", r.t.TempDir()},
	} {
		r.finish(r.nodeCommand("misconfigured", "127.0.0.1:0", flags...), 2, reason)
	}
}

func (r *rig) refuseClientWithoutCertificate(address string) {
	pem, err := os.ReadFile(r.tls.CAFile)
	r.must(err)
	config := &tls.Config{RootCAs: x509.NewCertPool(), NextProtos: []string{"h2"}}
	config.RootCAs.AppendCertsFromPEM(pem)
	conn, err := tls.Dial("tcp", address, config)
	r.must(err)
	defer conn.Close()
	if _, err := conn.Read(make([]byte, 1)); err == nil || !strings.Contains(err.Error(), "certificate required") {
		r.t.Errorf("a client without a certificate got %v", err)
	}
}

// kill ends a node, waits for the others to take over, and starts it again without its folder.
func (r *rig) kill(victim *member) {
	limit, err := time.ParseDuration(cmp.Or(os.Getenv("EPOCHSEAL_TEST_RESUME"), "15s"))
	r.must(err)
	before := r.tips(r.t.Context())
	was, err := r.status(victim)
	r.must(err)
	victim.Kill()
	killed := time.Now()
	r.awaitSealing()
	sealing := time.Since(killed)
	// A second later, none of the victim's calls is still in flight.
	anchoring := r.awaitPublish(killed.Add(time.Second)).Sub(killed)
	r.t.Logf("after the kill, all partitions sealed again within %.1f s, and the chain got a transaction after %.1f s", sealing.Seconds(), anchoring.Seconds())
	if max(sealing, anchoring) > limit {
		r.t.Errorf("that is over %s; on an overloaded machine, allow more with EPOCHSEAL_TEST_RESUME", limit)
	}

	for name := range r.awaitRoles(r.names(victim)...).owned {
		seen, err := r.status(r.nodes[name])
		r.must(err)
		for _, p := range seen.Partitions {
			moved := slices.ContainsFunc(was.Partitions, func(q status.Partition) bool { return q.Partition == p.Partition && q.Live != nil })
			if moved && p.Live != nil && p.Live.Totals.Read > p.ReadTo+p.Live.Lag-before[p.Partition].Settled {
				r.t.Errorf("%s read %d records of partition %d, which was settled to %d of %d", name, p.Live.Totals.Read, p.Partition, before[p.Partition].Settled, p.ReadTo)
			}
		}
	}
	r.must(os.RemoveAll(r.path(victim.name)))
	r.start(victim.name)
}

func (r *rig) awaitPublish(after time.Time) (at time.Time) {
	r.t.Helper()
	testproc.Eventually(r.t, "the chain gets a transaction", func(context.Context) error {
		for _, at = range r.chain.Stats().Publishes {
			if at.After(after) {
				return nil
			}
		}
		return errors.New("it has not")
	})
	return at
}

// pause stops the anchor's node until others have both its partitions and its lease.
func (r *rig) pause() {
	paused := r.awaitAllRoles().anchor
	paused.Signal(syscall.SIGSTOP)
	r.awaitRoles(r.names(paused)...)
	r.awaitSealing()
	paused.Signal(syscall.SIGCONT)
	r.awaitLog(paused, "no longer anchors")
}

func (r *rig) rollingRestart() {
	for _, name := range r.names() {
		r.restart(name)
		r.awaitAllRoles()
	}
}

func (r *rig) restart(name string) {
	r.nodes[name].Signal(syscall.SIGTERM)
	if code, err := r.nodes[name].Wait(); code != 0 || err != nil {
		r.t.Fatalf("%s ended with %d, %v", name, code, err)
	}
	r.start(name)
}

// loseNATS stops NATS until the lease is given up, and requires sealing to go on.
func (r *rig) loseNATS() {
	anchor := r.awaitAllRoles().anchor
	r.nats.Stop()
	testproc.Eventually(r.t, "the lease is given up", func(context.Context) error {
		seen, err := r.status(anchor)
		if err == nil && seen.Anchoring.Node != "" {
			return errors.New("it is not")
		}
		return err
	})
	stopped, entries := time.Now(), r.register().Size()
	r.awaitSealing()
	if r.register().Size() != entries {
		r.t.Error("the register got an entry while nobody had the lease")
	}
	if publishes := r.chain.Stats().Publishes; publishes[len(publishes)-1].After(stopped) {
		r.t.Error("the chain got a transaction while nobody had the lease")
	}
	r.nats.Resume()
}

// loseArchive makes the archive unreachable until every node has failed to commit.
func (r *rig) loseArchive() {
	r.archiveDown.Store(true)
	for _, m := range r.nodes {
		testproc.Eventually(r.t, m.name+" reports the outage", func(context.Context) error {
			seen, err := r.status(m)
			if err == nil && !slices.ContainsFunc(seen.Partitions, func(p status.Partition) bool { return strings.Contains(p.Problem, "s3://") }) {
				return errors.New("it does not")
			}
			return err
		})
	}
	r.archiveDown.Store(false)
}
