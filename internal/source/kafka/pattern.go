package kafka

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// Pattern selects topics by their whole names. The zero Pattern is not set.
type Pattern struct {
	expression *regexp.Regexp
}

// ParsePattern reads a regular expression in RE2's syntax. The empty one gives the zero Pattern.
func ParsePattern(text string) (Pattern, error) {
	if text == "" {
		return Pattern{}, nil
	}
	expression, err := regexp.Compile(text)
	if err != nil {
		return Pattern{}, fault.Usagef(`--topic-pattern: %w; write a regular expression, such as 'sensors\..*'`, err)
	}
	expression.Longest()
	return Pattern{expression}, nil
}

// IsSet reports whether there is a pattern.
func (p Pattern) IsSet() bool { return p.expression != nil }

func (p Pattern) String() string {
	if !p.IsSet() {
		return ""
	}
	return p.expression.String()
}

// Matches reports whether the pattern covers all of a topic's name. A name that begins with an
// underscore never matches: Kafka, schema registries and vendors name their own topics so.
func (p Pattern) Matches(topic string) bool {
	return p.IsSet() && !strings.HasPrefix(topic, "_") && p.expression.FindString(topic) == topic
}

// Matching lists, in order, the topics that match and that this user may describe.
func (c *Client) Matching(ctx context.Context, pattern Pattern) (topics []string, err error) {
	err = c.retry(ctx, "list the topics", commandTimeout, func() error {
		response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c.control)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			if topic.Topic != nil && !topic.IsInternal && pattern.Matches(*topic.Topic) {
				topics = append(topics, *topic.Topic)
			}
		}
		return nil
	})
	slices.Sort(topics)
	return topics, err
}
