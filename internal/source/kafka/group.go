package kafka

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
)

// DefaultSessionTimeout is how long a silent member keeps its partitions. It leaves time to
// rebalance and recover within 15 seconds of a node's death.
const DefaultSessionTimeout = 8 * time.Second

const (
	heartbeatInterval = 500 * time.Millisecond
	// discoveryInterval is how soon added partitions are noticed.
	discoveryInterval = 3 * time.Second
)

// Group describes a node's membership in a consumer group.
type Group struct {
	Name string
	// Instance makes membership static: a node that comes back under the same name has its
	// partitions again at once, and no other node is disturbed.
	Instance       string
	SessionTimeout time.Duration // DefaultSessionTimeout if 0
	Topics         []string
	// Label is what the member shows of itself to Members.
	Label string
}

// Check refuses settings that no broker would accept.
func (g *Group) Check() error {
	switch {
	case !format.ValidTopic(g.Instance): // Kafka has the same rule for instance and topic names.
		return fault.Usagef("--instance %q: use 1 to 249 letters, digits, dots, hyphens and underscores", g.Instance)
	case g.SessionTimeout != 0 && (g.SessionTimeout < time.Second || g.SessionTimeout > time.Hour):
		return fault.Usagef("--session-timeout %s: use 1s to 1h; brokers usually allow 6s to 30m", g.SessionTimeout)
	}
	return nil
}

// Expiry is the time after which a member that has died must be gone.
func (g *Group) Expiry() time.Duration {
	return cmp.Or(g.SessionTimeout, DefaultSessionTimeout) + 2*time.Second
}

func (g *Group) joining() string { return "join group " + g.Name }

// Owner is told which partitions the group assigns to a Member. Calls never overlap.
type Owner interface {
	Assigned(partitions []Partition)
	// Revoked returns once the partitions are no longer written. If lost is set, the group
	// may already have given them to another member.
	Revoked(partitions []Partition, lost bool)
}

var notInInstance = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

// DefaultInstance names the node that runs in dir on this host, the same at every start.
func DefaultInstance(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	host, _ := os.Hostname() // Without a host name, the folder alone identifies the node.
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%.200s-%x", notInInstance.ReplaceAllString(cmp.Or(host, "node"), "-"), sum[:4])
}

// Member is a member of a consumer group. It fetches no records.
type Member struct {
	client *kgo.Client
	failed chan error
	done   chan struct{}
	joins  atomic.Int64
}

// Join enters a group in the background.
func (c *Client) Join(group Group, owner Owner) (*Member, error) {
	tell := func(call func([]Partition)) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
			if partitions := flatten(topics); len(partitions) > 0 {
				call(partitions)
			}
		}
	}
	m := &Member{failed: make(chan error, 1), done: make(chan struct{})}
	client, err := c.newClient(kgo.ConsumerGroup(group.Name), kgo.InstanceID(group.Instance), kgo.ConsumeTopics(group.Topics...),
		kgo.Balancers(labeling{kgo.CooperativeStickyBalancer(), group.Label}), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(cmp.Or(group.SessionTimeout, DefaultSessionTimeout)), kgo.HeartbeatInterval(heartbeatInterval),
		kgo.MetadataMaxAge(discoveryInterval),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return min(time.Duration(tries)*100*time.Millisecond, time.Second) }),
		kgo.AdjustFetchOffsetsFn(fetchNothing),
		kgo.OnPartitionsAssigned(func(ctx context.Context, client *kgo.Client, topics map[string][]int32) {
			m.joins.Add(1)
			c.health.succeeded(group.joining())
			c.health.report(group.joining(), nil)
			tell(owner.Assigned)(ctx, client, topics)
		}),
		kgo.OnPartitionsRevoked(tell(func(partitions []Partition) { owner.Revoked(partitions, false) })),
		kgo.OnPartitionsLost(tell(func(partitions []Partition) { owner.Revoked(partitions, true) })))
	if err != nil {
		return nil, fault.Usagef("join group %q: %w", group.Name, err)
	}
	m.client = client
	go c.watch(m, group)
	return m, nil
}

func fetchNothing(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	return map[string]map[int32]kgo.Offset{}, nil
}

func flatten(topics map[string][]int32) (partitions []Partition) {
	for topic, numbers := range topics {
		for _, number := range numbers {
			partitions = append(partitions, Partition{topic, number})
		}
	}
	return partitions
}

// watch polls for the group's errors, which is the only way in which kgo reports them.
func (c *Client) watch(m *Member, group Group) {
	defer close(m.done)
	var warned time.Time
	for {
		joins := m.joins.Load()
		fetches := m.client.PollFetches(context.Background())
		if fetches.IsClientClosed() {
			return
		}
		err := c.health.explain(group.joining(), explainGroup(group, fetches.Err()))
		// If the member has joined since, the error may be out of date. One that lasts comes again.
		if _, left := errors.AsType[*kgo.ErrGroupSession](fetches.Err()); left && joins == m.joins.Load() {
			c.health.report(group.joining(), err)
		}
		if fault.Permanent(err) {
			m.failed <- err
			return
		}
		if err != nil && time.Since(warned) > nextWarning {
			warned = time.Now()
			c.log.Warn("the consumer group is failing; joining again", "group", group.Name, "error", err)
		}
	}
}

func explainGroup(group Group, err error) error {
	switch {
	case errors.Is(err, kerr.FencedInstanceID):
		return fault.Haltf("another process has joined group %s as %s; give each node its own --instance", group.Name, group.Instance)
	case errors.Is(err, kerr.InvalidSessionTimeout):
		return fault.Usagef("the brokers refuse the session timeout; give a --session-timeout between their group.min.session.timeout.ms and group.max.session.timeout.ms")
	case errors.Is(err, kerr.InconsistentGroupProtocol), errors.Is(err, kerr.InvalidGroupID):
		return fault.Usagef("join group %q: %w; name a group that nothing else uses with --group", group.Name, err)
	}
	return err
}

// Subscribe adds topics to those that the member joined with. The group shares them out among the
// members that have them too.
func (m *Member) Subscribe(topics []string) { m.client.AddConsumeTopics(topics...) }

// Failed yields the error after which the member cannot stay in its group.
func (m *Member) Failed() <-chan error { return m.failed }

// Commit publishes offsets for tools that watch lag.
func (m *Member) Commit(ctx context.Context, offsets map[Partition]int64) (err error) {
	topics := map[string]map[int32]kgo.EpochOffset{}
	for partition, offset := range offsets {
		if topics[partition.Topic] == nil {
			topics[partition.Topic] = map[int32]kgo.EpochOffset{}
		}
		topics[partition.Topic][partition.Number] = kgo.EpochOffset{Epoch: noEpoch, Offset: offset}
	}
	m.client.CommitOffsetsSync(ctx, topics, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		if err = failure; err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
			}
		}
	})
	return err
}

// Close revokes the member's partitions. The group keeps them for this instance until the
// session timeout. If ctx ends first, closing continues in the background.
func (m *Member) Close(ctx context.Context) error {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		m.client.Close()
		<-m.done
	}()
	select {
	case <-closed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Peer is a member as its group describes it. A broker may leave it empty while the group rebalances.
type Peer struct {
	Partitions []Partition
	Label      string
}

// Members returns the members of a group, by instance name.
func (c *Client) Members(ctx context.Context, group string) (map[string]Peer, error) {
	groups, err := c.admin.DescribeGroups(ctx, group)
	if err == nil {
		err = groups.Error()
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, err
	}
	peers := map[string]Peer{}
	for _, member := range groups[group].Members {
		topics := map[string][]int32{}
		if assignment, ok := member.Assigned.AsConsumer(); ok {
			for _, topic := range assignment.Topics {
				topics[topic.Topic] = topic.Partitions
			}
		}
		peer := Peer{Partitions: flatten(topics)}
		if metadata, ok := member.Join.AsConsumer(); ok {
			peer.Label = labelIn(metadata.UserData)
		}
		peers[*cmp.Or(member.InstanceID, &member.MemberID)] = peer
	}
	return peers, nil
}

// Vacate prepares for reading all partitions without joining the group. It removes this instance
// from the group, and fails if other members remain once dead ones must have expired.
func (c *Client) Vacate(ctx context.Context, group Group) error {
	deadline := time.Now().Add(group.Expiry())
	return c.retry(ctx, "look at group "+group.Name, commandTimeout+time.Until(deadline), func() error {
		owners, err := c.Members(ctx, group.Name)
		if _, member := owners[group.Instance]; member {
			delete(owners, group.Instance)
			_, err = c.admin.LeaveGroup(ctx, kadm.LeaveGroup(group.Name).InstanceIDs(group.Instance))
		}
		for other := range owners {
			if time.Now().After(deadline) {
				return fault.Usagef("%q is running this pipeline in group %s; stop it before a bounded run, or name another --group if it has another archive", other, group.Name)
			}
			return fmt.Errorf("%q is still a member", other)
		}
		return err
	})
}

// Commit publishes offsets for tools that watch lag. The group must have no members.
func (c *Client) Commit(ctx context.Context, group string, offsets map[Partition]int64) error {
	var all kadm.Offsets
	for partition, offset := range offsets {
		all.AddOffset(partition.Topic, partition.Number, offset, noEpoch)
	}
	return c.admin.CommitAllOffsets(ctx, group, all)
}
