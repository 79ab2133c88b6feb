package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

func (p Partition) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Number) }

// Compare orders partitions by topic and number.
func (p Partition) Compare(other Partition) int {
	return cmp.Or(strings.Compare(p.Topic, other.Topic), cmp.Compare(p.Number, other.Number))
}

// ErrNoTopic is wrapped by the error for a topic that does not exist.
var ErrNoTopic = errors.New("the topic does not exist")

// CheckTopic refuses a name under which no topic can be sealed.
func CheckTopic(topic string) error {
	if !format.ValidTopic(topic) {
		return fault.Usagef("topic %q: use 1 to 249 letters, digits, dots, hyphens and underscores", topic)
	}
	if strings.EqualFold(topic, format.FilesTopic) {
		return fault.Usagef("topic %q: that name is kept for the log of sealed files; use another topic", topic)
	}
	return nil
}

// Partitions lists the partitions that a topic has now, in order.
func (c *Client) Partitions(ctx context.Context, topic string) (partitions []Partition, err error) {
	err = c.retry(ctx, "describe topic "+topic, commandTimeout, func() error {
		described, err := describe(ctx, c.control, topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			return fault.Usagef("%s: %w; create it, or correct the name", topic, ErrNoTopic)
		}
		for number := range int32(len(described.Partitions)) {
			partitions = append(partitions, Partition{topic, number})
		}
		return err
	})
	return partitions, err
}

// Prepare checks a topic's name and that it exists. On the embedded broker it creates it.
func (c *Client) Prepare(ctx context.Context, topic string) error {
	if err := CheckTopic(topic); err != nil {
		return err
	}
	if c.Embedded() {
		if _, err := c.admin.CreateTopic(ctx, embeddedPartitions, 1, nil, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("create topic %s: %w", topic, err)
		}
	}
	_, err := c.Partitions(ctx, topic)
	return err
}

// RefuseCompacted fails if compaction may remove records from the middle of the topic,
// since a reader cannot tell removed records from records that were never sent.
func (c *Client) RefuseCompacted(ctx context.Context, topic string) error {
	return c.retry(ctx, "read the settings of topic "+topic, commandTimeout, func() error {
		described, err := c.admin.DescribeTopicConfigs(ctx, topic)
		if err != nil {
			return err
		}
		settings, err := described.On(topic, nil)
		if err := errors.Join(err, settings.Err); err != nil {
			return err
		}
		for _, setting := range settings.Configs {
			if setting.Key == "cleanup.policy" && strings.Contains(setting.MaybeValue(), "compact") {
				return fault.Usagef("topic %s is compacted, so Kafka keeps only the newest record of each station, and others can vanish "+
					"unnoticed before they are sealed or audited; set cleanup.policy=delete, or accept that with --allow-compacted", topic)
			}
		}
		return nil
	})
}

// describe returns a topic's metadata. It bypasses kgo's cache, since a changed topic id is how a
// recreated topic is detected.
func describe(ctx context.Context, client *kgo.Client, topic string) (kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return kmsg.MetadataResponseTopic{}, err
	}
	if len(response.Topics) != 1 {
		return kmsg.MetadataResponseTopic{}, errNoAnswer
	}
	if err := kerr.ErrorForCode(response.Topics[0].ErrorCode); err != nil {
		return kmsg.MetadataResponseTopic{}, err
	}
	return response.Topics[0], nil
}

// formatTopicID writes an id as Kafka's own tools do.
func formatTopicID(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}
