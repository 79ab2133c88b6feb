package run_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/app/run"
	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

var broker kafkatest.Suite

func TestMain(m *testing.M) { os.Exit(broker.Run(m)) }

func newTopic(t *testing.T, partitions int32, settings ...string) *kafkatest.Topic {
	t.Helper()
	return kafkatest.NewTopic(t, broker.Plain, partitions, settings...)
}

func plain() kafka.Connection { return kafka.Connection{Brokers: []string{broker.Plain}} }

// day is when the generated readings are taken.
var day = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

// reading returns a generated record. Windows are two hours long.
func reading(station string, at time.Duration) string {
	return fmt.Sprintf(`{"station":%q,"time":%q,"temperature":1.5}`, station, day.Add(at).Format(time.RFC3339))
}

// pipeline runs the service on a test's own folder and group.
type pipeline struct {
	run.Options
	t   *testing.T
	log string
}

func newPipeline(t *testing.T, topics ...*kafkatest.Topic) *pipeline {
	t.Helper()
	p := &pipeline{t: t, log: filepath.Join(t.TempDir(), "log")}
	file, err := os.Create(p.log)
	expect.NoError(t, err)
	t.Cleanup(func() {
		file.Close()
		if t.Failed() {
			t.Log(p.logged())
		}
	})
	p.Options = run.Options{
		Workspace: workspace.Options{Dir: t.TempDir()}, Kafka: plain(), Group: topics[0].Name, SessionTimeout: 4 * time.Minute,
		Node: node.Options{Pace: &control.Pace{Retry: 10 * time.Millisecond}, Logger: slog.New(slog.NewTextHandler(file, nil))},
	}
	p.Cluster.NATSListen = bus.AnyPort
	for _, topic := range topics {
		p.Topics = append(p.Topics, topic.Name)
	}
	return p
}

func (p *pipeline) logged() string {
	text, err := os.ReadFile(p.log)
	expect.NoError(p.t, err)
	return string(text)
}

// atTime gives the pipeline a clock that stands still until the test moves it.
func (p *pipeline) atTime(now time.Duration) *clockwork.FakeClock {
	clock := clockwork.NewFakeClockAt(day.Add(now))
	p.Node.Clock = clock
	return clock
}

func (p *pipeline) untilEnd() (control.Totals, error) {
	options := p.Options
	options.UntilEnd = true
	last, err := run.Run(p.t.Context(), options)
	if last.Node == nil {
		return control.Totals{}, err
	}
	return last.Node.Totals, err
}

// seals runs to the end, requires these totals, and verifies the archive.
func (p *pipeline) seals(want control.Totals) {
	p.t.Helper()
	totals, err := p.untilEnd()
	expect.NoError(p.t, err)
	expect.Equal(p.t, "totals", totals, want)
	p.verifies()
}

// running is an endless run.
type running struct {
	*run.Pipeline
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func (p *pipeline) start() *running {
	p.t.Helper()
	ctx, cancel := context.WithCancel(p.t.Context())
	r, options, listening := &running{cancel: cancel, done: make(chan struct{})}, p.Options, make(chan *run.Pipeline, 1)
	options.OnListen = func(p *run.Pipeline) { listening <- p }
	go func() {
		defer close(r.done)
		_, r.err = run.Run(ctx, options)
	}()
	p.t.Cleanup(func() { <-r.done })
	select {
	case r.Pipeline = <-listening:
	case <-r.done:
		p.t.Fatalf("the run ended: %v", r.err)
	}
	return r
}

func (r *running) stop() error {
	r.cancel()
	<-r.done
	return r.err
}

// each returns something of each of the run's own partitions.
func each[T any](r *running, get func(control.PartitionStatus) T) func() []T {
	return func() (all []T) {
		statuses, _ := r.Partitions()
		for _, status := range statuses {
			all = append(all, get(status))
		}
		return all
	}
}

func readTo(s control.PartitionStatus) int64        { return s.ReadTo }
func settled(s control.PartitionStatus) int64       { return s.Head.Settled }
func phase(s control.PartitionStatus) control.Phase { return s.Phase }

func (p *pipeline) workspace() *workspace.Workspace {
	w, err := workspace.Open(p.t.Context(), p.Workspace)
	expect.NoError(p.t, err)
	return w
}

func (p *pipeline) revisions() []archive.Window {
	found, err := p.workspace().Catalog.Find(p.t.Context(), archive.Filter{}, true)
	expect.NoError(p.t, err)
	return found
}

// windows describes every revision as "station start rREVISION nRECORDS", sorted.
func (p *pipeline) windows() (all []string) {
	for _, w := range p.revisions() {
		all = append(all, fmt.Sprintf("%s %s r%d n%d", w.Window.Station, w.Window.Start.Time().Format("2006-01-02T15"), w.Window.Revision, w.Window.Records))
	}
	return slices.Sorted(slices.Values(all))
}

// entries returns the entries of a kind in all logs.
func (p *pipeline) entries(kind format.Kind) (entries []format.Entry) {
	c := p.workspace().Catalog
	logs, err := c.Logs(p.t.Context())
	expect.NoError(p.t, err)
	for _, log := range logs {
		for segment, err := range c.Log(log).Segments(p.t.Context(), 0) {
			expect.NoError(p.t, err)
			entries = append(entries, slices.DeleteFunc(segment.Entries, func(e format.Entry) bool { return e.Kind != kind })...)
		}
	}
	return entries
}

func (p *pipeline) verifies() *finding.Report {
	p.t.Helper()
	w := p.workspace()
	keys, err := w.OperatorKeys(p.t.Context())
	expect.NoError(p.t, err)
	anchors, err := w.OpenLedger(p.t.Context())
	expect.NoError(p.t, err)
	report, err := verify.Run(p.t.Context(), verify.Options{Catalog: w.Catalog, Keys: keys, Ledger: anchors})
	expect.NoError(p.t, err)
	if err := report.Err(); err != nil {
		p.t.Fatalf("%v: %v", err, report.Findings())
	}
	return report
}

func (p *pipeline) status() status.Status {
	status, err := status.Read(p.t.Context(), p.Workspace)
	expect.NoError(p.t, err)
	return status
}

func (p *pipeline) wroteNothing() {
	p.t.Helper()
	pipelines, err := archive.Pipelines(p.t.Context(), p.workspace().Catalog.Archive)
	expect.NoError(p.t, err)
	expect.Equal(p.t, "pipelines", pipelines, nil)
}
