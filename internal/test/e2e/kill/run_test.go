//go:build unix

package kill

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/testkit"
)

// load produces readings, one hour of them at a time, until stop is called. stop returns the number
// of hours. Each call of surge produces 20 hours quickly. Otherwise load is slow, so that a slow
// machine does not get much more work.
func load(t *testing.T, brokers, stations []string) (surge func(), stop func() (hours int)) {
	producer, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.DefaultProduceTopic("weather"))
	expect.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done, hours := make(chan struct{}), 0
	var surging atomic.Int64
	go func() {
		defer close(done)
		defer producer.Close()
		for ticks := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-ticks {
			if left := surging.Add(-1); left < 0 && left%50 != 0 {
				continue
			}
			var messages []*kgo.Record
			readings(stations, hours, hours+1, 1, func(station string, line []byte) {
				messages = append(messages, &kgo.Record{Key: []byte(station), Value: line})
			})
			if err := producer.ProduceSync(context.WithoutCancel(ctx), messages...).FirstErr(); err != nil {
				t.Error(err)
			}
			hours++
		}
	}()
	t.Cleanup(func() { <-done })
	return func() { surging.Store(20) }, func() int {
		cancel()
		<-done
		return hours
	}
}

// terminate requires that SIGTERM ends a process with status 0 within 10 seconds.
func terminate(t *testing.T, process *testproc.Process) time.Duration {
	t.Helper()
	asked := time.Now()
	process.Signal(syscall.SIGTERM)
	status, err := process.Wait()
	expect.NoError(t, err)
	took := time.Since(asked)
	if status != 0 || took > 10*time.Second {
		t.Fatalf("SIGTERM ended the process with status %d after %s", status, took)
	}
	return took
}

func TestRunSurvivesKills(t *testing.T) {
	t.Parallel()
	s, stations, brokers := newSite(t), stationNames("generated", 50), testkit.NewKafka(t, "weather").Brokers()
	// With --idle 24h the clock seals nothing, so each window is sealed exactly once.
	run := []string{"run", "--brokers", brokers[0], "--nats-listen", bus.AnyPort, "--idle", "24h", "--anchor", "heads"}
	surge, stop := load(t, brokers, stations)
	service := append(slices.Clip(run), "--summary-every", "20ms")
	var slowest time.Duration
	for n := range kills {
		surge()
		if !s.strike(s.start(service...), n) {
			t.Fatal("the run ended by itself")
		}
		// A clean stop leaves a snapshot, which the next kills make stale.
		if n%25 == 10 {
			surge()
			process := s.start(service...)
			s.awaitFiles(process, 2)
			slowest = max(slowest, terminate(t, process))
		}
	}
	entries := s.register().Size()
	t.Logf("%d kills and %d entries in the register; the slowest SIGTERM took %s", kills, entries, slowest)
	if entries < kills/10 {
		t.Error("too few summaries were written among the kills")
	}
	hours := stop()
	s.exit(0, append(run, "--until-end")...)
	s.holds(undisturbed(t, readingsFile(t, stations, hours, 1)))
}

func TestEmbeddedBrokerSurvivesKills(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var files []string
	for n := range 5 {
		process := s.start("run", "--kafka-listen", kafka.AnyPort, "--nats-listen", bus.AnyPort, "--idle", "24h")
		if n%2 == 0 { // In odd rounds, produce races with the start of run.
			testproc.Eventually(t, "the run is up", func(context.Context) error {
				if output, _ := s.command([]string{"status"}).Output(); !bytes.Contains(output, []byte("(process")) {
					return errors.Join(errors.New("it is not"), process.Running())
				}
				return nil
			})
		}
		files = append(files, readingsFile(t, stationNames(string(rune('a'+n)), 20), 50, 1))
		s.exit(0, "produce", files[n])
		time.Sleep(time.Duration(n) * 200 * time.Millisecond)
		expect.NoError(t, process.Running())
		process.Kill()
	}
	s.exit(0, "run", "--until-end")
	s.holds(undisturbed(t, files...))
}
