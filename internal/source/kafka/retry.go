package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/retry"
	"github.com/epochseal/epochseal/internal/source"
)

const (
	// commandTimeout is how long a command that has an end keeps retrying.
	commandTimeout = time.Minute
	// noTimeout is for a service, which outlasts any outage.
	noTimeout = time.Duration(math.MaxInt64)

	// A failure is logged once it has lasted for firstWarning, and then every nextWarning.
	firstWarning = 3 * time.Second
	nextWarning  = 30 * time.Second
)

var backoff = retry.Backoff{First: 25 * time.Millisecond, Max: 2 * time.Second}

// retry calls try until it succeeds, fails permanently, or has been failing for timeout.
// Messages name the work by what, as in "read weather/0".
func (c *Client) retry(ctx context.Context, what string, timeout time.Duration, try func() error) error {
	began, warnAfter := time.Now(), firstWarning
	defer c.health.report(what, nil)
	for failures := 1; ; failures++ {
		err := c.health.explain(what, try())
		if err == nil {
			c.health.succeeded(what)
		}
		_, gap := errors.AsType[*source.GapError](err)
		switch waited := time.Since(began); {
		case err == nil && warnAfter > firstWarning:
			c.log.Info("Kafka answers again", "work", what)
			return nil
		case err == nil, gap, fault.Permanent(err):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case waited >= timeout:
			return fault.Haltf("%s: Kafka has failed for %s: %w; run the command again when it is back", what, timeout, err)
		case waited >= warnAfter:
			c.log.Warn("Kafka is failing; trying on", "work", what, "for", waited.Round(time.Second), "error", err)
			c.health.report(what, err)
			warnAfter = waited + nextWarning
		}
		if err := retry.Sleep(ctx, retry.Jitter(backoff.Pause(failures), rand.Float64())); err != nil {
			return err
		}
	}
}

// explainDenied turns a failure of authorization into a permanent error that names the fix. It returns
// other errors unchanged. That includes a refused login: Connect has logged in, so a token may only
// have expired before its successor came.
func explainDenied(what string, err error) error {
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fault.Usagef("%s: %w; grant this user Describe, DescribeConfigs and Read on the topic, or Write to produce", what, err)
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fault.Usagef("%s: %w; grant this user Read on the group, or name another with --group", what, err)
	}
	return err
}

var errNoAnswer = fmt.Errorf("the broker's answer leaves it out: %w", kerr.BrokerNotAvailable)
