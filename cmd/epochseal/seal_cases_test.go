package main

import (
	"bytes"
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

// readingCase is an entry of testdata/cases/index.json.
type readingCase struct {
	File          string       `json:"file"`
	Args          []string     `json:"args"`
	Windows       []caseWindow `json:"windows"`
	NotAggregated []string     `json:"not_aggregated"`
	OrStopNaming  string       `json:"or_stop_naming"`
}

type caseWindow struct {
	Station string `json:"station"`
	Start   string `json:"start"`
	Field   string `json:"field"`
	Count   int    `json:"count"`
	Min     string `json:"min"`
	Max     string `json:"max"`
	Mean    string `json:"mean"`
}

// try runs a command line as it stands, whatever its exit status.
func (c *cli) try(args ...string) result {
	var stdout, stderr sharedBuffer
	status := execute(c.t.Context(), args, strings.NewReader(c.stdin), &stdout, &stderr)
	return result{c.t, status, stdout.String(), stderr.String()}
}

// ways returns the arguments of each command that was printed as a way out, as a shell reads them.
func (r result) ways() (commands [][]string) {
	r.t.Helper()
	lines := strings.Split(r.stderr, "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "To ") && strings.HasSuffix(line, ":") {
			words, err := exec.CommandContext(r.t.Context(), "bash", "-c", `printf '%s\0' `+lines[i+1]).Output()
			if err != nil {
				r.t.Fatalf("the shell refuses %s: %v", lines[i+1], err)
			}
			commands = append(commands, strings.Split(string(bytes.TrimSuffix(words, []byte{0})), "\x00")[1:])
		}
	}
	return commands
}

// followWays runs a seal. While that stops, it takes the first way out. The slow tests check the others too.
// It returns what the stops said.
func (c *cli) followWays(args ...string) (last result, stops string) {
	c.t.Helper()
	last = c.try(append([]string{"--dir", c.dir, "seal"}, args...)...)
	for range 4 {
		ways := last.ways()
		if last.status != 2 || len(ways) == 0 {
			break
		}
		c.requireNothingWritten()
		if !testenv.Thorough() {
			ways = ways[:1]
		}
		for _, way := range ways[1:] {
			if r := c.try(append(way, "--dry-run")...); r.status != 0 && (len(r.ways()) == 0 || slices.Contains(way, "--accept-reading")) {
				c.t.Errorf("%q leads nowhere: %s", way, r.stderr)
			}
		}
		stops += last.stderr
		last = c.try(ways[0]...)
	}
	return last, stops
}

func (c *cli) requireWindows(want []caseWindow, notAggregated []string) {
	c.t.Helper()
	type window struct {
		Station    string                `json:"station"`
		Start      string                `json:"windowStart"`
		Conflicts  int                   `json:"conflicts"`
		Aggregates map[string]caseWindow `json:"aggregates"`
	}
	var got []caseWindow
	for _, w := range objects[window](c.ok("windows", "--json")) {
		for field, aggregate := range w.Aggregates {
			aggregate.Station, aggregate.Start, aggregate.Field = w.Station, w.Start, strings.ReplaceAll(field, `\.`, ".")
			if slices.Contains(notAggregated, aggregate.Field) {
				c.t.Errorf("%s is aggregated", field)
			}
			if aggregate.Count > 0 && slices.ContainsFunc(want, func(w caseWindow) bool { return w.Field == aggregate.Field }) {
				got = append(got, aggregate)
			}
		}
	}
	if len(got) != len(want) || slices.ContainsFunc(want, func(w caseWindow) bool { return !slices.Contains(got, w) }) {
		c.t.Errorf("got the windows %+v, want %+v", got, want)
	}
}

// caseStops has a phrase of the stop of each case that is not simply read right.
var caseStops = map[string]string{
	"lorawan-uplink.ndjson": `"received_at" disagrees`, "cdc-envelope.ndjson": `"after.measured_at" disagrees`,
	"flux-9999.csv": "--missing=-9999", "meter-overload.csv": "--missing 9.99999999e+37", "telegraf.ndjson": "--station-field tags.host",
	"influx2-annotated.csv": `"_field" names several quantities`, "hobo-year-first.csv": "may begin with its year",
	"date-and-zone-named-clock.csv": `"MST" holds a time of day`, "units-in-cells.csv": "carry a unit",
	"isd-with-coordinates.csv": "nothing measured would be aggregated", "home-assistant.csv": "--station-field entity_id", "senml.json": "SenML",
}

func TestSealReadsOrDoubtsEachCase(t *testing.T) {
	t.Parallel()
	var cases []readingCase
	testenv.Must(0, json.Unmarshal([]byte(contentOf(t, "testdata/cases/index.json")), &cases))
	for _, want := range cases {
		t.Run(want.File, func(t *testing.T) {
			t.Parallel()
			c, path := newCLI(t), filepath.Join("testdata/cases", want.File)
			// The quick tests seal only one case, and look at what would be done with the others.
			args, seals := append([]string{path}, want.Args...), testenv.Thorough() || want.File == "influx2-annotated.csv"
			if !seals {
				args = append(args, "--dry-run")
			}
			last, stops := c.followWays(args...)
			if last.status != 0 {
				stops += last.stderr
			}
			if phrase := caseStops[want.File]; (phrase == "") != (stops == "") || !strings.Contains(stops, phrase) || stops != "" && want.OrStopNaming == "" {
				t.Fatalf("want a stop with %q, got %s", phrase, cmp.Or(stops, "none"))
			}
			if last.status == 0 || want.Windows != nil {
				last.says(" 0 rejected")
				if !seals {
					return
				}
				c.requireWindows(want.Windows, want.NotAggregated)
				c.ok("verify", "--source", path)
			}
		})
	}
}
