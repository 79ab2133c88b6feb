package main

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/testkit"
)

const generatedTable = `station;time;temperature
north;2024-01-01 00:10;1,5
south;2024-01-01 00:20;2,5
north;2024-01-01 03:00;0,5
`

// background runs a command until stop is called. stop requires the exit status want.
func (c *cli) background(args ...string) (stop func(want int) result) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var stdout, stderr sharedBuffer
	done, status := make(chan struct{}), 0
	go func() {
		defer close(done)
		status = execute(ctx, append([]string{"--dir", c.dir}, args...), strings.NewReader(""), &stdout, &stderr)
	}()
	c.t.Cleanup(func() { <-done })
	return func(want int) result {
		c.t.Helper()
		cancel()
		<-done
		if status != want {
			c.t.Fatalf("epochseal %s: exit %d, want %d\nstderr: %.3000s", strings.Join(args, " "), status, want, &stderr)
		}
		return result{c.t, status, stdout.String(), stderr.String()}
	}
}

// awaitStatus waits until the output of status contains phrase.
func (c *cli) awaitStatus(phrase string) {
	c.t.Helper()
	testproc.Eventually(c.t, "the status says "+phrase, func(ctx context.Context) error {
		var output sharedBuffer
		execute(ctx, []string{"--dir", c.dir, "status"}, strings.NewReader(""), &output, &output)
		if !strings.Contains(output.String(), phrase) {
			return errors.New(output.String())
		}
		return nil
	})
}

func TestProduceThenRunUntilEndNeedsNoFlags(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("run", "--until-end").says("no pipeline was created")
	c.ok("produce", c.file("readings.csv", generatedTable), "--timezone", "+01:00").says("Produced 3 records to topic weather.")
	run := c.ok("run", "--until-end", "--json").says("aggregate=[temperature]", "no independent trust")
	if got := objects[control.Totals](run); len(got) != 1 || got[0] != (control.Totals{Read: 3, Accepted: 3, Windows: 3}) {
		t.Errorf("totals are %v", got)
	}
	c.ok("cat", "--station", "south", "--at", "2023-12-31T23:20Z").says(`{"station":"south","temperature":2.5,"time":"2023-12-31T23:20:00Z"}`)
	c.ok("verify", "--require-anchored")
	c.ok("status").says("is not running", "weather/2", "every entry is under a confirmed head")
}

func TestProduceAndStatusWorkBesideRun(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	stop := c.background("run", "--kafka-listen", kafka.AnyPort, "--nats-listen", bus.AnyPort, "--instance", "garden")
	c.awaitStatus("waiting for its first records")
	c.exit(2, "run", "--until-end").says("another epochseal process")
	c.ok("produce", c.file("readings.csv", generatedTable))
	c.awaitStatus("Read 3 records and sealed 1 window")
	c.ok("status").says("is sealing, as garden", "FILLING", "AMENDMENTS", "running")

	var open int64
	for _, partition := range objects[status.Status](c.ok("status", "--json"))[0].Partitions {
		open += partition.Live.Open.Count()
	}
	if open != 2 {
		t.Errorf("%d windows are open, want 2", open)
	}
	stop(0).says("Read 3 records and sealed 1 window")
	c.ok("status").says("is not running")
	c.ok("run", "--until-end").says("sealed 2 windows")
}

func TestProduceLosesNothingQuietly(t *testing.T) {
	t.Parallel()
	c, brokers := newCLI(t), testkit.NewKafka(t, "weather").Brokers()[0]
	good := `{"station":"a","time":"2024-01-01T00:00:00Z"}` + "\n"
	file := c.file("readings.ndjson", good+good+`{"time":"2024-01-01T00:00:00Z"}`+"\n{broken\n"+`{"station":"`+strings.Repeat("x", 1<<20)+`"}`+"\n")
	c.exit(2, "produce", file, "--brokers", brokers).says("Produced 4 records", "Sent 2 records without a key", "left out 1 record", "line 5")
	c.ok("run", "--until-end", "--brokers", brokers).says("1 accepted, 1 duplicate, 2 rejected")
	c.ok("cat", "--rejects").says("no-station", "not-json")
	c.exit(2, "produce", file, "--brokers", brokers, "--topic", "misspelled").says("does not exist")
}

func TestKafkaPasswordComesFromTheEnvironment(t *testing.T) {
	broker, err := kafkatest.StartFake(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	c := newCLI(t)
	run := []string{"run", "--until-end", "--brokers", broker.SASL, "--kafka-ca", broker.CAFile, "--kafka-sasl", "scram-sha-256", "--kafka-user", kafkatest.User}
	c.exit(2, run...).says("EPOCHSEAL_KAFKA_PASSWORD")
	t.Setenv("EPOCHSEAL_KAFKA_PASSWORD", kafkatest.Password)
	c.exit(2, run...).says("weather: the topic does not exist") // This error shows that the login succeeded.
}

func TestRunRefusesBadSettingsBeforeItStarts(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	for says, args := range map[string][]string{
		"kept for the log of sealed files": {"--topics", "files"},
		"use earliest, latest":             {"--start", "soon"},
		"positive duration":                {"--idle", "0s"},
		"use record or key":                {"--station-from", "header"},
		"--window":                         {"--window", "0s"},
		"--instance":                       {"--instance", "a b"},
		"--session-timeout":                {"--session-timeout", "1ms"},
		"loopback":                         {"--kafka-listen", ":0"},
	} {
		c.exit(2, append([]string{"run", "--until-end"}, args...)...).says(says)
	}
	c.exit(2, "status").says("nothing is sealed")
}

func TestRunSaysWhereItWritesAndWhichSafeguardsAreOff(t *testing.T) {
	t.Setenv("EPOCHSEAL_HTTP_TOKEN", "")
	c, ledger := newCLI(t), "127.0.0.1:"+testproc.FreePort(t)
	stop := c.background("run", "--kafka-listen", kafka.AnyPort, "--nats-listen", "127.0.0.1:0", "--http", "127.0.0.1:0",
		"--ledger", "http://rpc:sesame@"+ledger, "--replace-key", "--accept-gap")
	c.awaitStatus("waiting for its first records")
	logged := stop(0).says("archive="+filepath.Join(c.dir, "archive"), "ledger=http://"+ledger,
		"--replace-key lets any key", "--accept-gap passes over", "the HTTP token is empty")
	expect.Equal(t, "the password is logged", strings.Contains(logged.stderr, "sesame"), false)
}
