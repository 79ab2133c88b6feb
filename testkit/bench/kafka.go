package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/testkit/internal/rig"
	"github.com/epochseal/epochseal/testkit/internal/workload"
)

const (
	measuredTopic   = "generated"
	warmUpTopic     = "generated-warm-up"
	checkpointTopic = "checkpoints"
	partitions      = 4
)

// javaOptions keep the peer's cost low. The heap is a few times the size of the open windows, and
// the serial collector starts no extra threads.
var javaOptions = []string{"-Xmx256m", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"}

// raceStreams measures the contenders in turn with Kafka Streams on the records of topicWindows, and returns that peer.
// If an earlier row has measured the peer, that result counts.
func (b *bench) raceStreams(ctx context.Context, broker string, contenders ...*contender) (*contender, error) {
	if b.streamsPeer == nil {
		project := filepath.Join(b.Source, "testkit", "bench", "streams")
		if output, err := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", project, "compile").CombinedOutput(); err != nil {
			return nil, fmt.Errorf("build the Kafka Streams peer, which needs Maven and Java 17: %w\n%s", err, output)
		}
		for topic, spec := range map[string]workload.Spec{measuredTopic: b.topicWindows(), warmUpTopic: b.shaped(100, 10, 1000), checkpointTopic: {}} {
			if err := produce(ctx, broker, topic, spec); err != nil {
				return nil, err
			}
		}
		b.streamsPeer = b.streams(project, broker)
		contenders = append(contenders, b.streamsPeer)
	}
	return b.streamsPeer, b.race(ctx, b.repeat, contenders...)
}

func (b *bench) kafka(ctx context.Context) ([]result, error) {
	broker, err := b.startBroker(ctx)
	if err != nil {
		return nil, err
	}
	dir := b.Path("sealed")
	ours := b.afresh("run", dir, 0, runToEnd(broker)...)
	peer, err := b.raceStreams(ctx, broker, ours) // This row comes first, so this also fills the topic.
	if err != nil {
		return nil, err
	}
	smaller := goal{figure: ratio(peer.usage.Peak, ours.usage.Peak), target: 3, unit: "×", what: "less memory"}
	r := result{work: fmt.Sprint("`run --until-end`, plain JSON, ", b.topicWindows()), ours: ours, against: peer, goals: []goal{lessCPU(ours, peer, 12), smaller}}
	return []result{r}, b.sameRoots(ctx, dir, peer.roots)
}

func (b *bench) topicWindows() workload.Spec { return b.shaped(100, 50, 1000) }

func runToEnd(broker string) []string {
	return []string{"run", "--until-end", "--brokers", broker, "--topics", measuredTopic}
}

// startBroker runs Apache Kafka until the row ends, and returns its address.
func (b *bench) startBroker(ctx context.Context) (string, error) {
	if err := os.Mkdir(b.Path("broker"), 0o700); err != nil {
		return "", err
	}
	broker, err := kafkatest.StartApache(ctx, b.Path("broker"), kafkatest.Options{Optimize: true})
	if err != nil {
		return "", err
	}
	b.atRowEnd = broker.Kill
	return broker.Plain, nil
}

// produce creates a topic that holds the records of spec, keyed by station and not compressed.
func produce(ctx context.Context, broker, topic string, spec workload.Spec) error {
	return produceAs(ctx, broker, topic, spec, func(text []byte) ([]byte, error) { return slices.Clone(text), nil })
}

// produceAs is produce with the value that encode makes of each record.
func produceAs(ctx context.Context, broker, topic string, spec workload.Spec, encode func([]byte) ([]byte, error)) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := kadm.NewClient(client).CreateTopic(ctx, partitions, 1, nil, topic); err != nil {
		return err
	}
	var outcome kgo.FirstErrPromise
	for station, text := range spec.Records() {
		value, err := encode(text)
		if err != nil {
			return err
		}
		client.Produce(ctx, &kgo.Record{Key: []byte(workload.Station(station)), Value: value}, outcome.Promise())
	}
	return outcome.Err()
}

// streams returns the Kafka Streams peer. The peer reports its own CPU and wall time, which leave
// out its warm-up.
func (b *bench) streams(project, broker string) *contender {
	c, dir := &contender{name: "Kafka Streams " + kafkatest.Version}, b.Path("streams")
	classPath := filepath.Join(project, "target", "classes") + string(os.PathListSeparator) + filepath.Join(project, "target", "lib", "*")
	args := slices.Concat([]string{"java", "-cp", classPath}, javaOptions, []string{"epochseal.peer.Main", broker, dir, warmUpTopic, measuredTopic, checkpointTopic})
	c.run = func(ctx context.Context, _ ...string) (rig.Usage, error) {
		output, u, err := b.Output(ctx, rig.Command{Args: args})
		if err != nil {
			return u, err
		}
		var measured struct {
			CPUNanos, WallNanos time.Duration
			Roots               rig.Roots
		}
		if err := json.Unmarshal(output, &measured); err != nil {
			return u, fmt.Errorf("read the peer's report: %w", err)
		}
		c.roots, u.CPU, u.Wall = slices.Sorted(slices.Values(measured.Roots)), measured.CPUNanos, measured.WallNanos
		return u, os.RemoveAll(dir)
	}
	return c
}
