package preset_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/source/decode/mapping"
	"github.com/epochseal/epochseal/internal/source/decode/preset"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// example is a generated message, and its records or else a part of its error.
type example struct{ value, want string }

func check(t *testing.T, name string, in mapping.Input, examples ...example) {
	t.Helper()
	chosen, _ := preset.Get(name)
	// A user's program must be able to follow.
	p, err := mapping.Compile("(" + chosen.Program + ") | (.)")
	expect.NoError(t, err)
	for _, e := range examples {
		in.Value = []byte(e.value)
		records, err := apply(p, chosen.Decode, in)
		if e.want[0] != '{' {
			if err == nil || !strings.HasPrefix(err.Error(), "mapping-failed") || !strings.Contains(err.Error(), e.want) {
				t.Errorf("%s\ngave %v, %v\nwant an error with %q", e.value, records, err, e.want)
			}
		} else if got := strings.Join(records, " "); err != nil || got != e.want {
			t.Errorf("%s\ngave %s, %v\nwant %s", e.value, got, err, e.want)
		}
	}
}

func TestEachPresetRefusesAnotherShape(t *testing.T) {
	expect.Equal(t, "names", strings.Join(preset.Names(), " "),
		"chirpstack cloudevents connect debezium senml sparkplug-b sparkplug-b-protobuf telegraf the-things-stack")
	for _, name := range preset.Names() {
		if p, _ := preset.Get(name); p.Decode != "senml" {
			check(t, name, mapping.Input{}, example{`{"station":"a","time":1,"t":4}`, "the message"})
		}
	}
	_, found := preset.Get("record")
	expect.Equal(t, "whether a shared file is a preset", found, false)
	expect.Equal(t, "the default for JSON", preset.DefaultFor("json"), "")
}

func TestTheThingsStack(t *testing.T) {
	const ids = `{"end_device_ids":{"device_id":"d"},"received_at":"T",`
	check(t, "the-things-stack", mapping.Input{},
		example{ids + `"uplink_message":{"decoded_payload":{"air":{"t":4.50},"log":[1]}}}`, `{"air_t":4.50,"log":[1],"station":"d","time":"T"}`},
		example{ids + `"uplink_message":{"decoded_payload":{"time":"T"}}}`, `{"station":"d","time":"T"}`},
		example{ids + `"uplink_message":{"decoded_payload":{"time":5}}}`, "two values for time"},
		example{ids + `"uplink_message":{"decoded_payload":{"a":{"b":1},"a_b":2}}}`, "two values for a_b"},
		example{ids + `"uplink_message":{"frm_payload":"AA=="}}`, "payload formatter"},
		example{ids + `"simulated":true,"uplink_message":{"decoded_payload":{}}}`, "simulated"},
		example{ids + `"join_accept":{}}`, "not an uplink"},
	)
}

func TestChirpStack(t *testing.T) {
	const device = `{"deviceInfo":{"devEui":"0101010101010101","deviceName":"f1"},`
	check(t, "chirpstack", mapping.Input{},
		example{device + `"time":"T","object":{"sensor":{"1":4.2}}}`, `{"device_name":"f1","sensor_1":4.2,"station":"0101010101010101","time":"T"}`},
		example{device + `"time":"T","batteryLevel":75}`, "no uplink"},
		example{device + `"object":{}}`, "no time"},
	)
}

func TestTelegraf(t *testing.T) {
	check(t, "telegraf", mapping.Input{},
		example{
			`{"metrics":[{"name":"t","tags":{"host":"a"},"fields":{"value":1},"timestamp":9},{"name":"t","tags":{"host":"a"},"fields":{"value":2},"timestamp":10},
				{"name":"air","tags":{"host":"a"},"fields":{"rh":3},"timestamp":9}]}`,
			`{"air_rh":3,"station":"a","t":1,"tag_host":"a","time":9} {"station":"a","t":2,"tag_host":"a","time":10}`,
		},
		example{
			`{"measurement":"cpu","tags":{"host":"a","cpu":"0"},"fields":{"idle":1},"timestamp":"T"}`,
			`{"cpu_idle":1,"station":"cpu=0,host=a","tag_cpu":"0","tag_host":"a","time":"T"}`,
		},
		example{`{"name":"t","tags":{},"fields":{"value":1},"timestamp":9}`, "no tags"},
	)
}

func TestCloudEvents(t *testing.T) {
	const event = `{"specversion":"1.0","source":"s","time":"T",`
	check(t, "cloudevents", mapping.Input{},
		example{
			`[` + event + `"subject":"a","data":1},` + event + `"data":{"t":2}}]`,
			`{"event_source":"s","station":"a","time":"T","value":1} {"event_source":"s","t":2,"time":"T"}`,
		},
		example{event + `"subject":"a","data":{"station":"b"}}`, "two values for station"},
		example{event + `"subject":"a","data":[1]}`, "program of your own"},
		example{event + `"subject":"a","data_base64":"AA=="}`, "program of your own"},
	)
	var binary mapping.Input
	for key, value := range map[string]string{"ce_specversion": "1.0", "ce_source": "s", "ce_subject": "a", "ce_time": "T"} {
		binary.Headers = append(binary.Headers, mapping.Header{Key: key, Value: []byte(value)})
	}
	check(t, "cloudevents", binary, example{`{"t":2}`, `{"event_source":"s","station":"a","t":2,"time":"T"}`})
}

func TestConnectsLogicalTypes(t *testing.T) {
	const connect, debezium = `"name":"org.apache.kafka.connect.data.`, `"name":"io.debezium.`
	decimal := func(scale int) string { return fmt.Sprintf(connect+`Decimal","parameters":{"scale":"%d"}`, scale) }
	var examples []example
	for _, c := range [][3]string{
		{connect + `Timestamp"`, `1772323200050`, `"2026-03-01T00:00:00.050Z"`},
		{connect + `Timestamp"`, `-1`, `"1969-12-31T23:59:59.999Z"`},
		{connect + `Timestamp"`, `null`, `null`},
		{connect + `Date"`, `20513`, `"2026-03-01"`},
		{debezium + `time.Timestamp"`, `1772323200000`, `"2026-03-01T00:00:00"`},
		{debezium + `time.MicroTimestamp"`, `1772323200000001`, `"2026-03-01T00:00:00.000001"`},
		{debezium + `time.NanoTimestamp"`, `1772323200999999999`, `"2026-03-01T00:00:00.999999999"`},
		{decimal(2), `"AaQ="`, `4.20`},
		{decimal(3), `"/w=="`, `-0.001`},
		{decimal(0), `"gAAA"`, `-8388608`},
		{decimal(1), `"AA=="`, `0.0`},
		{decimal(-2), `"Bw=="`, `700`},
		{decimal(19), `"AP//////////"`, `1.8446744073709551615`},
		{decimal(2), `4.2`, `4.2`},
		{debezium + `data.VariableScaleDecimal"`, `{"scale":1,"value":"AIA="}`, `12.8`},
		{`"type":"array","items":{` + connect + `Date"}`, `[0]`, `["1970-01-01"]`},
		{`"type":"map","values":{` + connect + `Date"}`, `{"a":0}`, `{"a":"1970-01-01"}`},
	} {
		examples = append(examples, example{
			`{"schema":{"type":"struct","fields":[{"field":"absent"},{"field":"x",` + c[0] + `}]},"payload":{"x":` + c[1] + `}}`, `{"x":` + c[2] + `}`,
		})
	}
	check(t, "connect", mapping.Input{}, append(examples,
		example{`{"schema":null,"payload":{"x":1}}`, `{"x":1}`},
		example{`{"schema":{` + decimal(1) + `},"payload":"4.2"}`, "not in base64"},
		example{`{"schema":{` + decimal(1) + `},"payload":""}`, "not in base64"},
		example{`{"schema":{` + connect + `Timestamp"},"payload":1.5}`, "not a whole number"},
	)...)
}

func TestDebezium(t *testing.T) {
	check(t, "debezium", mapping.Input{},
		example{
			`{"schema":{"type":"struct","fields":[{"field":"before"},{"field":"after","type":"struct","fields":[{"field":"at","name":"io.debezium.time.MicroTimestamp"}]}]},
				"payload":{"op":"r","after":{"at":1772323200000000,"id":9007199254740993}}}`,
			`{"at":"2026-03-01T00:00:00","id":9007199254740993}`,
		},
		example{`{"op":"u","before":{"t":1},"after":{"t":2}}`, `{"t":2}`},
		example{`{"op":"d","before":{"t":1},"after":null}`, "op is d"},
		example{`{"op":"c","after":"{}"}`, "not an object"},
	)
}

func TestSparkplug(t *testing.T) {
	metrics := func(list string) string { return `{"timestamp":1772323200000,"metrics":[` + list + `]}` }
	const rest = `"station":"g/n","time":"2026-03-01T00:00:00Z"}`
	check(t, "sparkplug-b-protobuf", mapping.Input{Key: []byte(`"spBv1.0/g/NBIRTH/n"`)},
		example{
			metrics(`{"name":"bdSeq","long_value":0},{"name":"Node Control/Rebirth","boolean_value":false},{"name":"a","float_value":3.1},
				{"name":"a","timestamp":1772323200001,"double_value":0},{"name":"b","boolean_value":false},{"name":"c","is_null":true}`),
			`{"a":3.1,"b":false,"c":null,` + rest + ` {"a":0,"station":"g/n","time":"2026-03-01T00:00:00.001Z"}`,
		},
		example{
			metrics(`{"name":"a","datatype":1,"int_value":255},{"name":"b","datatype":2,"int_value":4294967294},{"name":"c","datatype":7,"int_value":4294967295},
				{"name":"d","datatype":4,"long_value":18446744073709551613},{"name":"e","datatype":8,"longValue":"18446744073709551615"},{"name":"f","int_value":7}`),
			`{"a":-1,"b":-2,"c":4294967295,"d":-3,"e":18446744073709551615,"f":7,` + rest,
		},
		example{metrics(`{"name":"a","datatype":"Int16","intValue":65535}`), `{"a":-1,` + rest},
		example{metrics(`{"name":"a","dataType":"Int16","intValue":65535}`), `{"a":-1,` + rest},
		example{metrics(`{"name":"a","int_value":4294967295}`), "may be negative"},
		example{metrics(`{"alias":3,"int_value":1}`), "only an alias"},
		example{metrics(`{"name":"a","dataset_value":"AA=="}`), "not a number"},
		example{metrics(`{"name":"a","value":1},{"name":"a","value":2}`), "two values for a"},
		example{`{"metrics":[{"name":"a","value":1}]}`, "no timestamp"},
		example{`{"uuid":"SPBV1.0_COMPRESSED","body":"AA=="}`, "compressed"},
	)
	check(t, "sparkplug-b", mapping.Input{Key: []byte(`"spBv1.0/g/DCMD/n/d"`)}, example{metrics(`{"name":"a","value":1}`), "DCMD has no readings"})
}

func TestSenML(t *testing.T) {
	const at = `"time":"2026-03-01T00:00:00Z"`
	check(t, "senml", mapping.Input{TimestampMillis: march},
		example{
			`[{"bn":"a/","n":"door","vb":false},{"n":"energy","s":5,"t":-60},{"bn":"b/","n":"door","vs":"ajar"}]`,
			`{"energy_sum":5,"station":"a","time":"2026-02-28T23:59:00Z"} {"door":false,"station":"a",` + at + `} {"door":"ajar","station":"b",` + at + `}`,
		},
		example{`[{"bn":"urn:dev:1","u":"Cel","v":1},{"u":"%RH","v":2},{"v":3}]`, `{"%RH":2,"Cel":1,"station":"urn:dev:1",` + at + `,"value":3}`},
		example{`[{"bn":"/3303/0/","n":"5700","v":1}]`, "names no device"},
		example{`[{"n":"a","v":1},{"n":"a","v":2}]`, "two values for value"},
	)
	check(t, "senml", mapping.Input{TimestampMillis: -1}, example{`[{"n":"a","v":1}]`, "relative"})
}

func TestLargeBatchesFitTheBounds(t *testing.T) {
	testenv.Slow(t)
	const n = 2000
	for name, form := range map[string][2]string{
		"senml":       {`[%s]`, `{"bn":"a:","n":"temp","u":"Cel","t":-%d,"v":4.2}`},
		"telegraf":    {`{"metrics":[%s]}`, `{"name":"air","tags":{"host":"a"},"fields":{"t":1,"rh":2},"timestamp":%d}`},
		"sparkplug-b": {`{"metrics":[%s]}`, `{"name":"a","timestamp":%d,"float_value":4.2}`},
	} {
		elements := make([]string, n)
		for i := range elements {
			elements[i] = fmt.Sprintf(form[1], i)
		}
		p, _ := preset.Get(name)
		records, err := apply(testenv.Must(mapping.Compile(p.Program)), p.Decode, mapping.Input{
			Value: fmt.Appendf(nil, form[0], strings.Join(elements, ",")), Key: []byte(`"spBv1.0/g/NDATA/n"`), TimestampMillis: march,
		})
		if err != nil || len(records) != n {
			t.Errorf("%s: %d records, %v", name, len(records), err)
		}
	}
}
