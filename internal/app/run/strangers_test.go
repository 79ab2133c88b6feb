package run_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// sibling returns a pipeline in the same group and under the same key as p, with a folder and an archive of its own.
func (p *pipeline) sibling(topic *kafkatest.Topic, instance string) *pipeline {
	other := newPipeline(p.t, topic)
	other.Kafka, other.Instance, other.Workspace.SigningKey = p.Kafka, instance, p.Workspace.SigningKeyPath()
	return other
}

func TestANodeWithAnotherArchiveDoesNotJoinTheGroup(t *testing.T) {
	testenv.Slow(t)
	_, topic, p := ownCluster(t)
	p.Instance = "production"
	r := p.start()
	expect.Becomes(t, "read", []int64{1}, each(r, readTo))

	staging := p.sibling(topic, "staging")
	staging.SessionTimeout = time.Second
	refused := staging.start()
	<-refused.done
	expect.Fault(t, refused.err, fault.Usage, `another archive or pipeline, ["production"]`, "its own --pipeline or --group")
	expect.Equal(t, "it took a partition", strings.Contains(staging.logged(), "msg=sealing"), false)
	expect.NoError(t, r.stop())
}

func TestNodesWithTwoArchivesThatJoinedAtOnceSaySo(t *testing.T) {
	testenv.Slow(t)
	cluster, topic, p := ownCluster(t)
	p.Instance, p.HTTP.Address, p.HTTP.Logger = "production", "127.0.0.1:0", p.Node.Logger
	r := p.start()
	expect.Becomes(t, "read", []int64{1}, each(r, readTo))

	unseen := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeGroups}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	joins := make(chan struct{}, 1)
	cluster.ControlKey(kmsg.JoinGroup.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.DropControl()
		joins <- struct{}{}
		return nil, nil, false
	})
	staging := p.sibling(topic, "staging").start()
	<-joins
	unseen.Remove()
	expect.Becomes(t, "production's strangers", []string{"staging"}, func() []string { return p.status().Node.Strangers })
	expect.Becomes(t, "staging's strangers", []string{"production"}, func() []string { return staging.Status().Node.Strangers })
	expect.Equal(t, "readiness", p.readiness(), http.StatusServiceUnavailable)
	expect.Equal(t, "errors logged", strings.Count(p.logged(), `level=ERROR msg="members of the group write to another archive`), 1)
	expect.NoError(t, staging.stop())

	// The same instance comes back with the right archive.
	mended := p.sibling(topic, "staging")
	mended.Workspace.Archive, mended.Workspace.Ledger = p.Workspace.Path("archive"), p.Workspace.Path("ledger")
	staging = mended.start()
	expect.Becomes(t, "readiness", http.StatusOK, p.readiness)
	expect.NoError(t, staging.stop())
	expect.NoError(t, r.stop())
}

func TestAMemberFromBeforeAHandoverIsNoStranger(t *testing.T) {
	testenv.Slow(t)
	_, topic, p := ownCluster(t)
	r := p.start()
	expect.Becomes(t, "read", []int64{1}, each(r, readTo))
	expect.NoError(t, r.stop()) // It stays a member until its session times out.
	next := testenv.Must(keyfile.Generate(t.TempDir() + "/next.key"))
	expect.NoError(t, node.RotateKey(t.Context(), p.workspace(), node.Options{}, next, func(register.History) {}))

	later := p.sibling(topic, "later")
	later.Workspace.Archive, later.Workspace.Ledger, later.Node.Signer = p.Workspace.Path("archive"), p.Workspace.Path("ledger"), &next
	r = later.start()
	expect.Becomes(t, "it has looked at both members", true, func() bool { return strings.Contains(later.logged(), "other nodes share the group") })
	expect.Equal(t, "strangers", r.Status().Node.Strangers, nil)
	expect.NoError(t, r.stop())
}
