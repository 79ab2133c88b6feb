package preset_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/mapping"
	"github.com/epochseal/epochseal/internal/source/decode/preset"
	"github.com/epochseal/epochseal/internal/source/decode/textform"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const march = 1772323200000 // 2026-03-01T00:00:00Z

func program(name string) string {
	p, _ := preset.Get(name)
	return p.Program
}

// apply decodes a message and maps its values.
func apply(p *mapping.Program, decode string, in mapping.Input) (records []string, err error) {
	run := func(value []byte) {
		in.Value = value
		if reason, explanation := p.Run(in, func(out []byte) { records = append(records, string(out)) }); reason != "" {
			err = fmt.Errorf("%s: %w", reason, explanation)
		}
	}
	var reason record.Reason
	switch decode {
	case "senml":
		reason = textform.SenML(in.Value, in.TimestampMillis, run)
	case "text":
		reason = textform.Text(in.Value, run)
	case "line-protocol":
		reason = textform.LineProtocol(in.Value, time.Nanosecond, run)
	default:
		run(in.Value)
	}
	if reason != "" {
		return nil, fmt.Errorf("the decoder says %s", reason)
	}
	return records, err
}

func keyJSON(key []byte) []byte {
	if jsontext.Value(key).IsValid() {
		return key
	}
	return testenv.Must(json.Marshal(string(key)))
}

// These programs are in docs/mapping.md.
const (
	batch      = `.device_id as $id | {station: $id, time: .timestamp, battery}, (.readings[] | {station: $id, time: .ts, temperature})`
	perMetric  = `{station: .device_id, time: .ts, (.metric): .value}`
	renamed    = `if has("temp_c") then .temperature = .temp_c | del(.temp_c) end`
	connectKey = `.station = $key.payload.device`
	keyPath    = `($key | split("/")) as [$site, $station, $metric] | {$station, time: $timestamp, ($metric): .}`
)

func TestKafkaCasesGiveTheirRightRecords(t *testing.T) {
	for _, c := range []struct {
		file, decode, program string
		fields                string // the station field, the time field and the unit of epochs
		records               int
		want                  string // the first canonical records
	}{
		{"batch.kv", "json", batch, "station time ms", 39, `{"battery":3.1,"station":"fridge-1","time":"2026-03-01T01:00:00Z"}
			{"station":"fridge-1","temperature":14,"time":"2026-03-01T00:00:00Z"} {"station":"fridge-1","temperature":3.7,"time":"2026-03-01T00:05:00Z"}`},
		{"permetric.kv", "json", perMetric, "station time ms", 6,
			`{"station":"fridge-1","temperature":5.2,"time":"2026-03-01T00:00:00Z"} {"humidity":41,"station":"fridge-1","time":"2026-03-01T00:00:00Z"}`},
		{"telegraf-value.kv", "json", program("telegraf"), "station time s", 12, `{"station":"fridge-1","tag_host":"fridge-1","temperature":5.2,"time":"2026-03-01T00:00:00Z"}
			{"humidity":42.4,"station":"fridge-1","tag_host":"fridge-1","time":"2026-03-01T00:00:00Z"}`},
		{"debezium.kv", "json", program("debezium"), "device_id measured_at us", 6,
			`{"device_id":"fridge-1","id":1,"measured_at":"2026-03-01T00:00:00Z","temperature":6}`},
		{"cloudevents.kv", "json", program("cloudevents"), "station time ms", 6,
			`{"event_source":"/sites/berlin/gw1","humidity":36.1,"station":"fridge-1","temperature":5.3,"time":"2026-03-01T00:00:00Z"}`},
		{"tts.kv", "json", program("the-things-stack"), "station time ms", 3,
			`{"BatV":3.05,"Hum_SHT":44.3,"TempC_SHT":5.8,"application_id":"coldchain","station":"fridge-1","time":"2026-03-01T00:00:00.820096753Z"}`},
		{"tts-later.kv", "json", program("the-things-stack"), "station time ms", 3,
			`{"BatV":3.05,"Hum_SHT":44.3,"TempC_SHT":5.8,"application_id":"coldchain","station":"fridge-1","time":"2026-03-02T00:00:00.820096753Z"}`},
		{"flat.kv", "json", renamed, "device_id ts ms", 3, `{"device_id":"fridge-1","temperature":5.8,"ts":"2026-03-01T00:00:00Z"}`},
		{"renamed.kv", "json", renamed, "device_id ts ms", 3, `{"device_id":"fridge-1","temperature":25,"ts":"2026-03-02T03:46:40Z"}`},
		{"sparkplug-json.kv", "json", program("sparkplug-b"), "station time ms", 3,
			`{"Hum":40.7,"Temp":5,"station":"plant/edge1/fridge-1","time":"2026-03-01T00:00:00Z"}`},
		{"connect-key.kv", "json", connectKey, "station ts ms", 3, `{"station":"fridge-1","temperature":4.7,"ts":"2026-03-01T00:00:00Z"}`},
		{"influx.kv", "line-protocol", ".", "tags.device timestamp ms", 3,
			`{"fields":{"humidity":42,"temperature":4},"measurement":"fridge","tags":{"device":"fridge-1"},"timestamp":"2026-03-01T00:00:00Z"}`},
		{"senml.kv", "senml", preset.DefaultFor("senml"), "station time ms", 3,
			`{"hum":42.4,"hum_unit":"%RH","station":"fridge-1","temp":4.2,"temp_unit":"Cel","time":"2026-03-01T00:00:00Z"}`},
		{"scalar.kv", "text", preset.DefaultFor("text"), "station time ms", 3, `{"station":"site/fridge-1/temp","time":"2026-03-01T00:00:00Z","value":4.3}`},
		{"scalar.kv", "text", keyPath, "station time ms", 3, `{"station":"fridge-1","temp":4.3,"time":"2026-03-01T00:00:00Z"}`},
	} {
		t.Run(c.file, func(t *testing.T) {
			p, err := mapping.Compile(c.program)
			expect.NoError(t, err)
			settings, fields := fixture.Profile(), strings.Fields(c.fields)
			settings.StationField, settings.TimeField, settings.EpochUnit = fields[0], fields[1], fields[2]
			canonical := testenv.Must(canon.New(settings, nil))
			var got []string
			stations := map[string]int{}
			for _, m := range fixture.KafkaCase(t, c.file) {
				records, err := apply(p, c.decode, mapping.Input{Value: m.Value, Key: keyJSON(m.Key), TimestampMillis: march})
				expect.NoError(t, err)
				for _, r := range records {
					out, f, reason := canonical.Append(nil, []byte(r))
					expect.Equal(t, "the reason for "+r, reason, "")
					got = append(got, string(out))
					stations[string(f.Station)]++
				}
			}
			expect.Equal(t, "records", len(got), c.records)
			want := strings.Fields(c.want)
			expect.Equal(t, "the first records", got[:len(want)], want)
			for station, n := range stations {
				expect.Equal(t, "the records of "+station+", one of three fridges", n, c.records/3)
			}
		})
	}
}

func TestTheManualHasTheProgramsAndPresets(t *testing.T) {
	manual := string(testenv.Must(os.ReadFile("../../../../docs/mapping.md")))
	want := []string{batch, perMetric, renamed, connectKey, keyPath, strings.TrimSpace(preset.DefaultFor("text"))}
	for _, name := range preset.Names() {
		want = append(want, "| `"+name+"` |")
	}
	for _, text := range want {
		if !strings.Contains(manual, text) {
			t.Errorf("docs/mapping.md lacks %s", text)
		}
	}
}
