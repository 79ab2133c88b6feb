package detect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
)

const at = `"2024-01-01T00:00:00Z"`

func lines(text string) (sample [][]byte) {
	for line := range strings.SplitSeq(text, "\n") {
		sample = append(sample, []byte(line))
	}
	return sample
}

func TestSettings(t *testing.T) {
	const dwd = `{"STATIONS_ID":9001,"MESS_DATUM":` + at + `,"QN_9":3,"TT_TU":-999,"RF_TU":89.0,"eor":"eor"}`
	for name, c := range map[string]struct {
		sample string
		given  profile.Settings
		want   string // station, time, unit, aggregates, markers
	}{
		"dwd":             {sample: dwd, want: "STATIONS_ID MESS_DATUM s [RF_TU TT_TU] [-999]"},
		"registry prefix": {sample: "\x00\x00\x00\x00\x07" + dwd + "\nnot json\n", want: "STATIONS_ID MESS_DATUM s [RF_TU TT_TU] [-999]"},
		"given": {dwd, profile.Settings{Drop: []string{"RF_TU"}, Missing: []string{"9999"}},
			"STATIONS_ID MESS_DATUM s [TT_TU] [-999 9999]"},
		"none wanted": {dwd, profile.Settings{Aggregate: []string{}, Missing: []string{}}, "STATIONS_ID MESS_DATUM s [] []"},
		"only measurements": {
			sample: `{"SensorId":7,"location":3,"lat":1.5,"Lon":2,"altitude":9,"seq":1,"qualityFlag":0,"air_quality":4,"received":1704067300,` +
				`"Timestamp":1704067200000,"pressure":null,"note":null,"p1":"2.5","part":"007","ok":true}`,
			want: "SensorId Timestamp ms [air_quality p1 pressure] [-999]"},
		"nested": {sample: `{"device":{"id":"a"},"meta":{"ts":` + at + `},"main":{"pm2.5":1},"source_ids":{"sun":4},"list":[1]}`,
			want: `device.id meta.ts s [main.pm2\.5] [-999]`},
		"unusual names": {sample: `{"id":1,"city":"a","seen":` + at + `,"v":1}` + "\n" + `{"id":2,"city":"a","seen":` + at + `,"v":"n/a"}`,
			want: "city seen s [v] [-999]"},
		"key and timestamp": {`{"v":1}`, profile.Settings{StationFrom: profile.FromKey, TimeFrom: profile.FromTimestamp}, "station time s [v] [-999]"},
		"small epoch":       {`{"station":1,"time":5}`, profile.Settings{EpochUnit: "us"}, "station time us [] [-999]"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := Settings(lines(c.sample), c.given)
			if err != nil {
				t.Fatal(err)
			}
			p, err := s.Apply(profile.Default())
			if got := fmt.Sprintf("%s %s %s %v %v", p.StationField, p.TimeField, p.EpochUnit, p.Aggregate, p.Missing); err != nil || got != c.want {
				t.Errorf("got %s, %v; want %s", got, err, c.want)
			}
			if err := c.given.Confirm(p); err != nil {
				t.Errorf("the same flags again: %v", err)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	const rawDWD = `{"STATIONS_ID":9001,"MESS_DATUM":2018092400}`
	for name, c := range map[string]struct {
		sample string
		given  profile.Settings
		want   string
	}{
		"typo":            {`{"station":1,"time":` + at + `,"\u001b":1}`, profile.Settings{StationField: "staton"}, `--station-field. Fields seen: "station", "time", "\x1b"`},
		"unknown time":    {sample: `{"station":1,"time":"noon"}`, want: `which holds "noon"`},
		"avro":            {sample: "\x00\x00\x00\x00\x07\x0cberlin", want: "Avro or Protobuf"},
		"raw dwd":         {sample: rawDWD, want: "misread as Unix time"},
		"raw dwd in s":    {rawDWD, profile.Settings{TimeField: "MESS_DATUM", EpochUnit: "s"}, "epochseal produce"},
		"raw dwd as text": {sample: `{"STATIONS_ID":9001,"MESS_DATUM":"2018092400"}`, want: "epochseal produce"},
		"other hours":     {sample: `{"station":1,"time":2024010100}` + "\n" + `{"station":1,"time":2024010101}`, want: "YYYYMMDDHH"},
		"small epoch":     {sample: `{"station":1,"time":5}`, want: "--epoch-unit ms"},
		"split time":      {sample: `{"station":1,"date":"2024-01-01","time":"10:00"}`, want: "split over"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := Settings(lines(c.sample), c.given); fault.ClassOf(err) != fault.Usage || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want a usage error with %q", err, c.want)
			}
		})
	}
}
