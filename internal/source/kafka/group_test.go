package kafka_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
)

// owner keeps what a member is told.
type owner struct {
	*kafka.Member
	mu    sync.Mutex
	owned map[kafka.Partition]bool
}

func (o *owner) Assigned(partitions []kafka.Partition) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, partition := range partitions {
		o.owned[partition] = true
	}
}

func (o *owner) Revoked(partitions []kafka.Partition, _ bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, partition := range partitions {
		delete(o.owned, partition)
	}
}

func (o *owner) Close() { _ = o.Member.Close(context.Background()) } // fails only if its context ends

func (o *owner) count() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.owned)
}

func join(t *testing.T, client *kafka.Client, group kafka.Group) *owner {
	t.Helper()
	o := &owner{owned: map[kafka.Partition]bool{}}
	var err error
	o.Member, err = client.Join(group, o)
	expect.NoError(t, err)
	t.Cleanup(o.Close)
	return o
}

// patient is a session timeout that no test outlasts, so none can pass by waiting it out.
const patient = 4 * time.Minute

func groupOf(topic *kafkatest.Topic, instance string, sessionTimeout time.Duration) kafka.Group {
	return kafka.Group{Name: topic.Name, Instance: instance, Topics: []string{topic.Name}, SessionTimeout: sessionTimeout}
}

func TestMembersShareOutPartitionsAndTakeOver(t *testing.T) {
	t.Parallel()
	var fetches atomic.Int32
	topic := newTopic(t, 4)
	client := connect(t, intercepted(func(key int16) {
		if key == kmsg.Fetch.Int16() {
			fetches.Add(1)
		}
	}))
	a := join(t, client, groupOf(topic, "a", 0))
	expect.Becomes(t, "a's partitions", 4, a.count)
	b := join(t, client, groupOf(topic, "b", 0))
	expect.Becomes(t, "partitions", []int{2, 2}, func() []int { return []int{a.count(), b.count()} })
	owners, err := client.Members(t.Context(), topic.Name)
	expect.NoError(t, err)
	expect.Equal(t, "owners", []int{len(owners), len(owners["a"].Partitions), len(owners["b"].Partitions)}, []int{2, 2, 2})

	// A static member tells the group nothing when it ends, just as if it were killed.
	a.Close()
	died := time.Now()
	expect.Equal(t, "a's partitions", a.count(), 0)
	expect.Becomes(t, "b's partitions", 4, b.count)
	t.Logf("taken over after %s", time.Since(died))
	expect.Equal(t, "fetches by members", fetches.Load(), 0)
}

func TestLoneMemberComesBackAtOnceAndFindsNewPartitions(t *testing.T) {
	t.Parallel()
	topic, client := newTopic(t, 1), connect(t, plain())
	member := join(t, client, groupOf(topic, "a", patient))
	expect.Becomes(t, "partitions", 1, member.count)
	topic.Grow(2)
	expect.Becomes(t, "partitions added while running", 2, member.count)
	expect.NoError(t, member.Commit(t.Context(), map[kafka.Partition]int64{first(topic): 7}))
	expect.Equal(t, "committed", topic.Committed(topic.Name, 0), 7)
	member.Close()

	topic.Grow(3)
	expect.Becomes(t, "partitions added while stopped", 3, join(t, client, groupOf(topic, "a", patient)).count)
}

func TestALabelIsShownAndReplacedAndDisturbsNoMemberWithoutOne(t *testing.T) {
	t.Parallel()
	topic, client := newTopic(t, 2), connect(t, plain())
	unlabeled := join(t, client, groupOf(topic, "a", patient))
	expect.Becomes(t, "partitions", 2, unlabeled.count)
	for _, label := range []string{"first", "second"} {
		group := groupOf(topic, "b", patient)
		group.Label = label
		labeled := join(t, client, group)
		expect.Becomes(t, "partitions", []int{1, 1}, func() []int { return []int{unlabeled.count(), labeled.count()} })
		expect.Becomes(t, "labels", []string{"", label}, func() []string {
			members, err := client.Members(t.Context(), topic.Name)
			expect.NoError(t, err)
			return []string{members["a"].Label, members["b"].Label}
		})
		labeled.Close()
	}
}

func TestInstanceNameCannotBeShared(t *testing.T) {
	t.Parallel()
	topic, client := newTopic(t, 1), connect(t, plain())
	old := join(t, client, groupOf(topic, "a", patient))
	expect.Becomes(t, "partitions", 1, old.count)
	twin := join(t, client, groupOf(topic, "a", patient))
	select {
	case err := <-old.Failed():
		expect.Fault(t, err, fault.Unfinished, "its own --instance")
	case err := <-twin.Failed():
		expect.Fault(t, err, fault.Unfinished, "its own --instance")
	}
	if kafka.DefaultInstance("one") == kafka.DefaultInstance("two") || kafka.DefaultInstance("one") != kafka.DefaultInstance("./one") {
		t.Error("default instance names do not follow the folder")
	}
}

func TestOutsiderWaitsForAnEmptyGroup(t *testing.T) {
	t.Parallel()
	topic, client := newTopic(t, 1), connect(t, plain())
	member := join(t, client, groupOf(topic, "a", patient))
	expect.Becomes(t, "partitions", 1, member.count)
	err := client.Vacate(t.Context(), groupOf(topic, "b", time.Millisecond))
	expect.Fault(t, err, fault.Usage, `"a" is running`)

	member.Close()
	err = client.Vacate(t.Context(), groupOf(topic, "a", patient))
	expect.NoError(t, err)
	expect.NoError(t, client.Commit(t.Context(), topic.Name, map[kafka.Partition]int64{first(topic): 3}))
	expect.Equal(t, "committed", topic.Committed(topic.Name, 0), 3)
}
