package detect

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func minute(i int) string {
	return strconv.Quote(time.Date(2024, 3, 1, 10, i, 0, 0, time.UTC).Format(time.RFC3339))
}

func generated(n int, record func(i int) string) (sample [][]byte) {
	for i := range n {
		sample = append(sample, []byte(record(i)))
	}
	return sample
}

// readings returns records of one station, a minute apart, with further members.
func readings(n int, members func(i int) string) [][]byte {
	return generated(n, func(i int) string { return `{"station":"a","time":` + minute(i) + "," + members(i) + "}" })
}

func cycle(values ...string) func(int) string {
	return func(i int) string { return `"v":` + values[i%len(values)] }
}

func TestCheck(t *testing.T) {
	for name, c := range map[string]struct {
		sample [][]byte
		given  profile.Settings
		sign   doubt.Sign
		way    string // the flags of the first way
	}{
		"nines":                {sample: readings(9, cycle("1.5", "2.5", "99.00")), sign: doubt.Marker, way: "map[missing:[99]]"},
		"two markers":          {sample: readings(9, cycle("12", "-6999", "14", "7999")), sign: doubt.Marker, way: "map[missing:[-6999 7999]]"},
		"any far number":       {sample: readings(12, cycle("12", "13", "14", "5000")), sign: doubt.Marker, way: "map[missing:[5000]]"},
		"a further marker":     {readings(9, cycle("1", "-99", "9999.9")), profile.Settings{Missing: []string{"-99"}}, doubt.Marker, "map[missing:[-99 9999.9]]"},
		"no markers wanted":    {sample: readings(9, cycle("1", "2", "9999")), given: profile.Settings{Missing: []string{}}},
		"humid":                {sample: readings(9, cycle("71", "85", "99"))},
		"pressure":             {sample: readings(9, cycle("999.9", "1003", "1001.5"))},
		"a cloudburst":         {sample: readings(12, cycle("0", "0.1", "0.2", "35"))},
		"mostly dashes":        {sample: readings(8, cycle("1", `"-"`, `"n/a"`, `"-"`))},
		"mostly a word":        {sample: readings(8, func(i int) string { return `"w":1,` + cycle(strconv.Itoa(i), `"off"`, `"off"`)(i) }), sign: doubt.LeftOut, way: "map[aggregate:[w v]]"},
		"units":                {sample: readings(4, cycle(`"1 kW"`, `"2 kW"`)), sign: doubt.LeftOut},
		"no numbers":           {sample: readings(4, cycle(`"open"`)), sign: doubt.NothingAggregated},
		"no aggregates wanted": {sample: readings(4, cycle(`"open"`)), given: profile.Settings{Aggregate: []string{}}},
		"a typo":               {readings(2, cycle("1")), profile.Settings{Aggregate: []string{"V"}}, doubt.NoSuchField, "map[aggregate:[v]]"},
		"dots and commas":      {sample: readings(2, func(int) string { return `"PM2.5, dry":1` }), given: profile.Settings{Aggregate: []string{"PM2.5", " dry"}}},
		"probes in turn": {sample: readings(6, func(i int) string { return fmt.Sprintf(`"probe":"p%d","v":%d`, i%2, i) }),
			sign: doubt.Series, way: "map[station:[] station-by-file:[] station-field:[probe]]"},
		"a status": {sample: readings(40, func(i int) string { return fmt.Sprintf(`"level":"l%d","v":%d`, i/5%2, i/5%2*50+i%3) })},
		"a row for each quantity": {sample: generated(8, func(i int) string {
			return fmt.Sprintf(`{"station":"a","time":%s,"metric":"m%d","value":%d}`, minute(i/2), i%2, i*i)
		}), sign: doubt.Series, way: `map[map:[.[getpath(["metric"]) | tostring] = getpath(["value"]) | delpaths([["metric"], ["value"]])]]`},
		"a field for each quantity": {sample: generated(8, func(i int) string { return fmt.Sprintf(`{"station":"a","time":%s,"m%d":%d}`, minute(i/2), i%2, i*i) })},
		"an envelope's time": {sample: generated(4, func(i int) string {
			return fmt.Sprintf(`{"ts":%d,"row":{"station":"a","taken":%s,"v":1}}`, 1719000000+i, minute(i*90))
		}), sign: doubt.RivalTime, way: "map[time-field:[row.taken]]"},
		"a late upload":    {sample: readings(4, func(i int) string { return `"v":1,"uploaded_at":` + minute(90_000+i*600) })},
		"the end of a day": {sample: readings(4, func(i int) string { return `"v":1,"until":` + minute(1440+i) })},
		"a deep time": {sample: generated(3, func(i int) string {
			return fmt.Sprintf(`{"station":"a","v":1,"received_at":%s,"up":{"radio":{"time":%[1]s}}}`, minute(i))
		}), sign: doubt.RivalTime, way: "map[time-field:[received_at]]"},
		"a counter as the time": {sample: generated(6, func(i int) string { return fmt.Sprintf(`{"station":"a","v":1,"ts":%d}`, 600_000_007*(1+i%4)) }), sign: doubt.ScatteredTime},
		"many rejects":          {sample: append(readings(9, cycle("1")), lines("{}\n{}\nx")...), sign: doubt.Rejects},
		"key and timestamp":     {sample: lines(`{"v":1}` + "\n" + `{"v":2}`), given: profile.Settings{StationFrom: profile.FromKey, TimeFrom: profile.FromTimestamp}},
	} {
		t.Run(name, func(t *testing.T) {
			err := Check(c.sample, testenv.Must(Profile(c.sample, c.given)), c.given)
			doubts, _ := errors.AsType[doubt.List](err)
			if c.sign == "" && err == nil {
				return
			}
			if len(doubts) == 0 || doubts[0].Sign != c.sign {
				t.Fatalf("got %v, want the sign %q", err, c.sign)
			}
			var way string
			if ways := doubts[0].Ways; len(ways) > 0 {
				way = fmt.Sprint(ways[0].Flags)
			}
			if way != c.way {
				t.Errorf("%v\nhas the way %s, want %s", err, way, c.way)
			}
		})
	}
}

func TestEvidenceIsBounded(t *testing.T) {
	trial := NewTrial(Proposal{Profile: profile.Default()})
	const n = 3 * maxInstants
	for i := range 2 * n { // The second quantity begins after more instants than are followed.
		trial.Add(int64(i+1), fmt.Appendf(nil, `{"station":"s%d","time":%s,"kind":"k%d","v":%d,"note":"n%[4]d"}`, i%n%50, minute(i%n), i/n, i*7), "")
	}
	if doubts := trial.Doubts(); len(doubts) != 1 || !strings.Contains(doubts[0].Evidence, `"kind" tells them apart`) {
		t.Errorf("got %v", doubts)
	}
	v, note := trial.Named("v"), trial.Named("note")
	if len(trial.shared.followed) > maxInstants || len(trial.series) > maxSeriesStations || len(v.ends) > 2*keptEnds || len(note.words) > keptTexts || len(note.Values) > shapeSample {
		t.Error("the evidence grows with the records")
	}
}

// plainLeaves does what walk does, with the JSON library.
func plainLeaves(object jsontext.Value, parent profile.Path, into map[string]string) {
	var members map[string]jsontext.Value
	testenv.Must(0, json.Unmarshal(object, &members))
	for key, value := range members {
		path, content := append(slices.Clip(parent), key), ""
		switch value.Kind() {
		case '{':
			plainLeaves(value, path, into)
			continue
		case '"':
			testenv.Must(0, json.Unmarshal(value, &content))
		case '0':
			content = string(value)
		}
		number, err := strconv.ParseFloat(content, 64)
		if err != nil || !jsontext.Value(content).IsValid() || strings.TrimSpace(content) != content {
			number, err = 0, strconv.ErrSyntax
		}
		into[path.String()] = fmt.Sprint(value.Kind(), content, number, err == nil)
	}
}

func TestWalkAgreesWithTheJSONLibrary(t *testing.T) {
	var value func(t *rapid.T, depth int) any
	object := func(t *rapid.T, depth int) map[string]any {
		members := map[string]any{}
		for _, key := range rapid.SliceOfN(rapid.StringMatching(`[ab."\\}é]{1,2}`), 0, 4).Draw(t, "keys") {
			members[key] = value(t, depth+1)
		}
		return members
	}
	value = func(t *rapid.T, depth int) any {
		switch kind := rapid.IntRange(0, 6-2*min(depth/3, 1)).Draw(t, "kind"); kind {
		case 0:
			return jsontext.Value(rapid.StringMatching(`-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,9})?(e-?[0-9])?`).Draw(t, "number"))
		case 1, 2:
			return rapid.StringMatching([]string{`[-01.e_]{0,5}`, `[a"\\\]},\n]{0,4}`}[kind-1]).Draw(t, "text")
		case 3, 4:
			return []any{nil, true}[kind-3]
		case 5:
			return []any{value(t, depth+1), "]"}
		}
		return object(t, depth)
	}
	testenv.Check(t, func(t *rapid.T) {
		fields := newFields(0)
		for range 3 {
			text := testenv.Must(json.Marshal(object(t, 0), json.Deterministic(true), jsontext.Multiline(rapid.Bool().Draw(t, "indented"))))
			got, want := map[string]string{}, map[string]string{}
			plainLeaves(text, nil, want)
			isObject := fields.walk(text)
			for _, l := range fields.leaves {
				got[l.field.Name] = fmt.Sprint(l.kind, string(l.text), map[bool]float64{true: l.number}[l.isNumber], l.isNumber)
			}
			if !isObject || !maps.Equal(want, got) {
				t.Fatalf("%s:\n%s", text, cmp.Diff(want, got))
			}
			if cut := text[:rapid.IntRange(0, len(text)-1).Draw(t, "cut")]; fields.walk(cut) {
				t.Fatalf("%s is taken for an object", cut)
			}
		}
	})
}

func BenchmarkTrial(b *testing.B) {
	sample := generated(10_000, func(i int) string {
		return fmt.Sprintf(`{"station":"s%d","time":%s,"temperature":%d.%d,"humidity":%d,"pressure":10%d.5,"status":"ok"}`, i%100, minute(i/100), i%31, i%10, i%89, 10+i%23)
	})
	try := func(b *testing.B, trial *Trial) {
		for i := 0; b.Loop(); i++ {
			if text := sample[i%len(sample)]; trial.Wants(text) {
				trial.Add(0, text, "")
			}
		}
	}
	b.Run("trial", func(b *testing.B) {
		try(b, NewTrial(Proposal{Profile: profile.Default()}))
	})
	b.Run("without the screen", func(b *testing.B) {
		trial := NewTrial(Proposal{Profile: profile.Default()})
		trial.screen.head = math.MaxInt64
		try(b, trial)
	})
	b.Run("tokens alone by the JSON library", func(b *testing.B) {
		var decoder jsontext.Decoder
		for i := 0; b.Loop(); i++ {
			decoder.Reset(bytes.NewBuffer(sample[i%len(sample)]))
			for err := error(nil); err == nil; {
				_, err = decoder.ReadToken()
			}
		}
	})
}
