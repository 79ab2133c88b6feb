package kafka

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source"
)

const (
	// brief is how long work that has an end waits for brokers that fail it.
	brief = time.Minute
	// endless is the patience of a service, which outlasts any outage.
	endless = time.Duration(1<<63 - 1)

	minBackoff   = 25 * time.Millisecond
	maxBackoff   = 2 * time.Second
	firstWarning = 3 * time.Second
	nextWarning  = 30 * time.Second
)

// retry calls try until it succeeds, fails for good, or has failed for as long as patience.
// What names the work, as in "read weather/0".
func (c *Client) retry(ctx context.Context, what string, patience time.Duration, try func() error) error {
	began, warnAfter := time.Now(), firstWarning
	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		err := refusal(what, try())
		_, gap := errors.AsType[*source.GapError](err)
		switch waited := time.Since(began); {
		case err == nil && warnAfter > firstWarning:
			c.log.Info("Kafka answers again", "work", what)
			return nil
		case err == nil, gap, fault.Permanent(err):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case waited >= patience:
			return fault.Haltf("%s: Kafka has failed for %s: %w; run the command again when it is back", what, patience, err)
		case waited >= warnAfter:
			c.log.Warn("Kafka is failing; trying on", "work", what, "for", waited.Round(time.Second), "error", err)
			warnAfter = waited + nextWarning
		}
		if err := pause(ctx, backoff/2+rand.N(backoff/2)); err != nil {
			return err
		}
	}
}

// refusal marks the errors that only an operator can mend.
func refusal(what string, err error) error {
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fault.Usagef("%s: %w; grant this user Describe, DescribeConfigs and Read on the topic, or Write to produce", what, err)
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fault.Usagef("%s: %w; grant this user Read on the group, or name another with --group", what, err)
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return fault.Usagef("%s: %w; check --kafka-user and the password", what, err)
	}
	return err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

var errNoAnswer = fmt.Errorf("the broker's answer leaves it out: %w", kerr.BrokerNotAvailable)
