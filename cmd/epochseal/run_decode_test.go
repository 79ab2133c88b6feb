package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/registrytest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/testkit"
)

// estate is a broker and a registry with generated messages.
type estate struct {
	t        *testing.T
	broker   string
	registry *registrytest.Server
	topics   map[string]*kafkatest.Topic
}

func newEstate(t *testing.T) *estate {
	return &estate{t, testkit.NewKafka(t).Brokers()[0], registrytest.Start(t, registrytest.Options{}, registrytest.Generated().Schemas...), map[string]*kafkatest.Topic{}}
}

// send adds the messages of a case to a topic.
func (e *estate) send(topic, name string) *estate {
	if e.topics[topic] == nil {
		e.topics[topic] = kafkatest.NewNamedTopic(e.t, e.broker, topic, 1)
	}
	var records []*kgo.Record
	if strings.HasPrefix(name, "avro-") || strings.HasPrefix(name, "protobuf-") {
		for _, m := range registrytest.Generated().Topic(name) {
			records = append(records, &kgo.Record{Key: m.Key, Value: m.Value})
			for key, value := range m.Headers {
				records[len(records)-1].Headers = append(records[len(records)-1].Headers, kgo.RecordHeader{Key: key, Value: value})
			}
		}
	} else {
		for i, m := range fixture.KafkaCase(e.t, name+".kv") {
			records = append(records, &kgo.Record{Key: m.Key, Value: m.Value, Timestamp: time.Date(2026, 3, 1, 0, i, 0, 0, time.UTC)})
		}
	}
	e.topics[topic].SendRecords(records...)
	return e
}

func (e *estate) run(flags ...string) []string {
	return append([]string{"run", "--until-end", "--anchor", "heads", "--brokers", e.broker}, flags...)
}

// recipes returns the flags of each run command in a section of the manual, as a shell would split them.
func recipes(t *testing.T, section string) (all [][]string) {
	_, text, _ := strings.Cut(string(testenv.Must(os.ReadFile("../../docs/kafka.md"))), "# "+section+"\n")
	text, _, _ = strings.Cut(text, "\n##")
	for _, line := range regexp.MustCompile(`(?m)^epochseal run (.*)$`).FindAllStringSubmatch(text, -1) {
		words := testenv.Must(exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+line[1]).Output())
		all = append(all, strings.Split(strings.TrimSpace(string(words)), "\n"))
	}
	return all
}

// sealed sums up a pipeline as its stations, and the number of values in each field.
func (c *cli) sealed() string {
	stations, counts := map[string]bool{}, map[string]int64{}
	for _, w := range objects[messages.Checkpoint](c.ok("windows", "--json")) {
		stations[w.Station] = true
		for field, aggregate := range w.Aggregates {
			counts[field] += aggregate.Count
		}
	}
	return fmt.Sprint(slices.Sorted(maps.Keys(stations)), " ", strings.TrimPrefix(fmt.Sprint(counts), "map"))
}

func TestEachRecipeSealsItsTopic(t *testing.T) {
	t.Parallel()
	const fridges, both = "[fridge-1 fridge-2 fridge-3] ", "[north south] [humidity:2 temperature:4]"
	want := map[string]string{
		"avro-id": both, "protobuf-guid": both,
		"batch": fridges + "[battery:3 temperature:36]", "permetric": fridges + "[humidity:3 temperature:3]", "tts": fridges + "[BatV:3 Hum_SHT:3 TempC_SHT:3]",
		"telegraf-value": fridges + "[humidity:6 temperature:6]", "cloudevents": fridges + "[humidity:6 temperature:6]",
		"sparkplug-json": "[plant/edge1/fridge-1 plant/edge1/fridge-2 plant/edge1/fridge-3] [Hum:3 Temp:3]",
		"debezium":       fridges + "[temperature:6]", "connect-key": fridges + "[temperature:3]", "influx": fridges + "[fields.humidity:3 fields.temperature:3]",
		"senml": fridges + "[hum:3 temp:3]", "scalar": fridges + "[temp:3]",
	}
	all := recipes(t, "Other shapes")
	for _, flags := range all {
		topic := flags[1]
		t.Run(topic, func(t *testing.T) {
			t.Parallel()
			if topic != "protobuf-guid" {
				testenv.Slow(t)
			}
			c, e := newCLI(t), newEstate(t).send(topic, topic)
			if i := slices.Index(flags, "--schema-registry"); i >= 0 {
				flags[i+1] = e.registry.URL
			}
			c.ok(e.run(flags...)...).says(" 0 rejected")
			expect.Equal(t, "what is sealed", c.sealed(), want[topic])
			e.registry.SetOutage(registrytest.Disconnecting)
			if verdict := c.ok("verify", "--source", "--brokers", e.broker).says("mapped", "from offset 0 on, messages are decoded as"); strings.Contains(verdict.stdout, " 1 conflict") {
				t.Errorf("readings of different metrics are called conflicts:\n%s", verdict.stdout)
			}
		})
	}
	expect.Equal(t, "the number of recipes", len(all), len(want))
}

func TestEachTopicHasItsOwnMapping(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c, e := newCLI(t), newEstate(t).send("flat", "flat").send("tts", "tts").send("tts", "tts-later")
	c.exit(2, e.run("--topics", "flat,tts")...).says("would be rejected whole")
	c.exit(2, e.run("--topics", "flat", "--aggregate", "temprature")...).says(`"temprature"`)
	c.ok(e.run("--topics", "flat", "--aggregate", "temperature,door", "--accept-reading", "--dry-run")...)
	config := c.file("config.yml", regexp.MustCompile("(?s)```yaml\n(mappings:.*?)```").FindStringSubmatch(string(testenv.Must(os.ReadFile("../../docs/kafka.md"))))[1])
	c.exit(2, e.run("--config", config, "--topics", "flat")...).says("a mapping for topic tts, which this run does not seal")
	c.exit(2, e.run("--config", c.file("typo.yml", "mappings:\n  flat:\n    presets: telegraf\n"))...).says("field presets not found")

	fresh := newCLI(t)
	fresh.ok(e.run("--config", config, "--dry-run")...).says(`mapped by the preset "the-things-stack", as epochseal ships it`, `{"station":"fridge-1","temperature":5.8,"time":"2026-03-01T00:00:00Z"}`, "Nothing was written")
	if _, err := os.Stat(fresh.dir); err == nil {
		t.Error("a dry run has made the data folder")
	}
	c.ok(e.run("--config", config)...).says("9 accepted", " 0 rejected")
	c.ok("verify", "--source", "--brokers", e.broker)
}

func TestAChangeIsLoggedAndAnAuditFollowsIt(t *testing.T) {
	t.Parallel()
	c, e := newCLI(t), newEstate(t).send("flat", "flat")
	c.ok(e.run("--topics", "flat")...)
	e.send("flat", "renamed")
	mend := recipes(t, "Change over time")[0]
	c.exit(2, e.run(mend[:len(mend)-1]...)...).says("add --accept-change")
	c.exit(2, e.run("--topics", "flat", "--decode", "senml", "--accept-change")...).says("would be rejected whole")
	c.exit(2, e.run(append(mend, "--aggregate", "temperature,humidity")...)...).says(`["humidity"]`)
	c.ok(e.run(mend...)...)
	e.topics["flat"].Send(0, `{"device_id":"fridge-1","ts":1772423200001,"temp_c":4,"humidity":40}`)
	c.ok(e.run("--topics", "flat", "--aggregate", "temperature,humidity", "--accept-change")...)
	expect.Equal(t, "what is sealed", c.sealed(), "[fridge-1 fridge-2 fridge-3] [humidity:1 temperature:7]")
	c.ok("verify", "--source", "--brokers", e.broker).says("from offset 3 on, messages are decoded as json, then mapped by", `["humidity"] are aggregated too`)
	expect.NoError(t, os.RemoveAll(c.path("archive/weather/packs")))
	c.ok("replay", "--rebuild", "--brokers", e.broker)
	c.ok("verify")
}

func TestRunNamesWhyATopicWouldBeRejected(t *testing.T) {
	t.Parallel()
	e := newEstate(t).send("keys", "connect-key").send("avro", "avro-id").send("influx", "influx")
	empty := registrytest.Start(t, registrytest.Options{})
	for says, flags := range map[string][]string{
		"take the station from it with a mapping": {"--topics", "keys", "--station-from", "key"},
		"no decoder is set":                       {"--topics", "avro"},
		"give the registry with":                  {"--topics", "avro", "--decode", "avro"},
		"has no such schema":                      {"--topics", "avro", "--decode", "avro", "--schema-registry", empty.URL},
		"no battery":                              {"--topics", "keys", "--map", `error("no battery")`},
		"line 1":                                  {"--topics", "keys", "--map", ".a |"},
		"choose among chirpstack":                 {"--topics", "keys", "--preset", "ttn"},
		"only line protocol":                      {"--topics", "keys", "--precision", "s"},
		"would overwrite":                         {"--topics", "keys", "--time-from", "timestamp", "--map", `{station: "a", time: (.ts, .ts + 1)}`},
		"would apply to none":                     {"--mappings", "{keys: {preset: connect}}", "--preset", "telegraf"},
		"none is named":                           {"--topics", "keys", "--schema-registry-user", "me"},
	} {
		newCLI(t).exit(2, e.run(append(flags, "--dry-run")...)...).says(says)
	}
}

func TestSealDecodesAndMapsFiles(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	lines := c.file("a.lp", "fridge,device=f1 temperature=4 1772323200\n# a comment\nfridge,device=f1 temperature=5 1772323260\n")
	batches := c.file("b.ndjson", `{"id":"f2","readings":[["2026-03-01T00:00:00Z",1],["2026-03-01T00:01:00Z",2],["2026-03-01T09:00:00Z",3]]}`+"\n")
	plain := c.file("c.csv", "station,time,temperature\nf3,2026-03-01T00:00:00Z,6\n")
	c.exit(2, "seal", lines, "--decode", "line-protocol", "--station-field", "tags.device").says("would be in 1970", "--precision")
	c.ok("seal", lines, "--decode", "line-protocol", "--precision", "s", "--map-file", c.file("a.jq", "\ufeff{station: .tags.device,\r\n time: .timestamp} + .fields\r\n"))
	c.ok("seal", batches, "--map", `.id as $id | .readings[] | {station: $id, time: .[0], temperature: .[1]}`)
	c.ok("seal", plain)
	expect.Equal(t, "what is sealed", c.sealed(), "[f1 f2 f3] [temperature:6]")
	c.ok("verify", "--source", lines, batches, plain)
}

func TestAnotherMappingKeepsItsTopicsDecoderAndIsShownInFullAmongMany(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c, e := newCLI(t), newEstate(t).send("meters", "avro-id")
	e.topics["meters"].Grow(30)
	run := func(flags ...string) []string {
		return e.run(append(flags, "--topics", "meters", "--schema-registry", e.registry.URL)...)
	}
	c.ok(run("--decode", "avro")...)
	c.ok(run("--map", ". # harmless"+strings.Repeat(" ", 3000)+"\n| .temperature = 4", "--accept-change")...)
	e.send("meters", "avro-id")
	c.ok(run()...).says("4 accepted")
	c.ok("verify").says(`decoded as avro, then mapped by ". # harmless`, `| .temperature = 4"`, "and the same in 29 more entries")
}
