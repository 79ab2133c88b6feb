package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/base/fault"
)

const (
	// matchInterval is how soon a topic that matches the pattern is noticed.
	matchInterval = 10 * time.Second
	// maxMatched bounds the topics that a pattern adds, since each partition has an actor and a connection.
	maxMatched = 1000
)

// matchAtStart adds the topics that match the pattern. A bounded run with nothing to seal is an
// error, whereas a service waits for topics.
func (t *topics) matchAtStart(ctx context.Context) error {
	if !t.pattern.IsSet() {
		return nil
	}
	if err := t.match(ctx); err != nil || slices.ContainsFunc(t.list(), t.pattern.Matches) {
		return err
	}
	problem := fmt.Sprintf("--topic-pattern %s matches no topic that can be sealed; it is a regular expression for the whole name, "+
		"and sees only topics that this user may describe and that do not begin with an underscore", t.pattern)
	if t.reading.Bounded && len(t.list()) == 0 {
		return fault.Usagef("%s", problem)
	}
	t.logger.Warn(problem)
	return nil
}

// match adds the matching topics that are new and can be sealed.
// A topic that cannot be sealed stops no other. It is named once, and looked at again each time.
func (t *topics) match(ctx context.Context) error {
	found, err := t.client.Matching(ctx, t.pattern)
	if err != nil {
		return err
	}
	known := t.list()
	fresh := slices.DeleteFunc(found, func(name string) bool { return slices.Contains(known, name) })
	var added, problems []string
	if room := max(0, maxMatched-len(known)); len(fresh) > room {
		fresh = fresh[:room]
		problems = append(problems, fmt.Sprintf("a run takes at most %d topics, so further ones are left out; narrow the pattern", maxMatched))
	}
	for _, name := range fresh {
		switch err := t.check(ctx, name); {
		case err == nil:
			added = append(added, name)
		case fault.ClassOf(err) == fault.Usage:
			problems = append(problems, err.Error())
		default:
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, problem := range problems {
		if !slices.Contains(t.passedOver, problem) {
			t.logger.Warn("a topic matches --topic-pattern, but is not sealed", "error", problem)
		}
	}
	t.names, t.passedOver = slices.Sorted(slices.Values(slices.Concat(known, added))), problems
	if len(added) > 0 {
		t.logger.Info("topics match the pattern", "topics", added)
		select {
		case t.grown <- struct{}{}:
		default:
		}
	}
	return nil
}

// follow adds matching topics as they appear, until stop is called.
func (t *topics) follow(clock clockwork.Clock) (stop func()) {
	failing := false
	return every(clock, matchInterval, func(ctx context.Context) {
		err := t.match(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			t.logger.Warn("cannot look for new topics; trying on", "error", err)
		}
		failing = err != nil
	})
}

// problems says why matching topics are not sealed.
func (t *topics) problems() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.passedOver
}
