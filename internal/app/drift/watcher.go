package drift

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/semaphore"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/write/control"
)

const (
	// maxRecalls is how many logs are read at once, each for at most recallTimeout.
	maxRecalls    = 4
	recallTimeout = 30 * time.Second
)

// Watcher follows the logs that a run writes, and logs each warning as it begins and ends. It is
// safe for concurrent use.
type Watcher struct {
	clock  clockwork.Clock
	logger *slog.Logger

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	turns   *semaphore.Weighted
	recalls sync.WaitGroup

	mu       sync.Mutex
	topics   map[string]map[int32]*watchedLog
	warnings map[string][]Warning // by topic
}

// watchedLog is guarded by Watcher.mu, except for history. That belongs to the goroutine that recalls
// the log until live is set, and to the commit hook from then on.
type watchedLog struct {
	history history
	live    bool
	// next is the number of the first segment that was neither committed nor recalled so far.
	next     int64
	findings findings
}

// NewWatcher returns a watcher of no logs. The caller must close it.
func NewWatcher(clock clockwork.Clock, logger *slog.Logger) *Watcher {
	ctx, cancel := context.WithCancel(context.Background())
	return &Watcher{clock: clock, logger: logger, ctx: ctx, cancel: cancel, turns: semaphore.NewWeighted(maxRecalls),
		topics: map[string]map[int32]*watchedLog{}, warnings: map[string][]Warning{}}
}

// Watch returns the hook for a log's commits, which must come one at a time. The end of the log is
// read in the background, so that a change shows across a restart too. The hook never waits for that.
func (w *Watcher) Watch(log archive.Log) func(control.Commit) {
	l := new(watchedLog)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.topics[log.ID.Topic] == nil {
		w.topics[log.ID.Topic] = map[int32]*watchedLog{}
	}
	w.topics[log.ID.Topic][log.ID.Partition] = l
	w.recalls.Go(func() { w.recall(l, log) })
	return func(commit control.Commit) {
		w.mu.Lock()
		fresh := l.live && commit.Number >= l.next
		l.next = max(l.next, commit.Number+1)
		w.mu.Unlock()
		if fresh {
			l.history.add(commit.Segment, w.clock.Now())
			found := l.history.findings()
			w.mu.Lock()
			defer w.mu.Unlock()
			l.findings = found
			w.judge(log.ID.Topic)
		}
	}
}

// recall reads the end of the log, and then what was committed meanwhile, until it has caught up.
func (w *Watcher) recall(l *watchedLog, log archive.Log) {
	if w.turns.Acquire(w.ctx, 1) != nil {
		return
	}
	defer w.turns.Release(1)
	ctx, cancel := context.WithTimeout(w.ctx, recallTimeout)
	defer cancel()
	next, err := l.history.recall(ctx, log, w.clock.Now())

	w.mu.Lock()
	defer w.mu.Unlock()
	for err == nil && next < l.next {
		end := l.next
		w.mu.Unlock()
		next, err = end, l.history.read(ctx, log, next, end, w.clock.Now())
		w.mu.Lock()
	}
	if err != nil {
		w.logger.Debug("cannot read the end of a log, so changes in its topic are noticed only from here on", "log", log.ID.String(), "error", err)
		l.history, next = history{}, 0
	}
	l.live, l.next, l.findings = true, max(l.next, next), l.history.findings()
	w.judge(log.ID.Topic)
}

// Forget stops watching a log that another node has taken over.
func (w *Watcher) Forget(log format.LogID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.topics[log.Topic], log.Partition)
	w.judge(log.Topic)
}

// judge waits for all of a topic's logs, since the first that is read may not be like the others.
func (w *Watcher) judge(topic string) {
	var logs []findings
	for _, l := range w.topics[topic] {
		if !l.live {
			return
		}
		logs = append(logs, l.findings)
	}
	before, now := w.warnings[topic], warningsOf(topic, logs)
	w.warnings[topic] = now
	for _, warning := range now {
		if !slices.ContainsFunc(before, warning.sameAs) {
			w.logger.Warn(warning.String(), warning.attributes()...)
		}
	}
	for _, warning := range before {
		if !slices.ContainsFunc(now, warning.sameAs) {
			w.logger.Info("a warning no longer holds for this node's partitions", warning.attributes()...)
		}
	}
}

func (w Warning) attributes() []any {
	attributes := []any{"kind", w.Kind, "topic", w.Topic}
	if w.Field != "" {
		attributes = append(attributes, "field", w.Field)
	}
	return attributes
}

// Warnings returns those that hold now, in order of topic.
func (w *Watcher) Warnings() (all []Warning) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(w.warnings)) {
		all = append(all, w.warnings[topic]...)
	}
	return all
}

// Close lets the reading of logs finish until ctx ends, so that a short run gives its warnings too.
func (w *Watcher) Close(ctx context.Context) error {
	defer w.cancel()
	defer context.AfterFunc(ctx, w.cancel)()
	w.recalls.Wait()
	return nil
}
