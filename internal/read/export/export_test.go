package export_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/piprate/json-gold/ld"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/read/export"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func reading(station, clock string, temperature float64) string {
	return string(format.Canonical(map[string]any{"station": station, "time": "2024-01-01T" + clock + ":00Z", "temperature": temperature}))
}

func sealed(t *testing.T, runs ...fixture.Run) export.Selection {
	w := fixture.Seal(t, t.TempDir(), runs...)
	return export.Selection{Catalog: w.Catalog, Heads: testenv.Must(w.ReadHeads(t.Context()))}
}

// weather has an amended window, one without a temperature, and one in two parts.
// Each run seals one window, so the packs do not depend on timing.
func weather(t *testing.T) export.Selection {
	return sealed(t,
		fixture.Run{Records: []string{reading("433", "00:10", -1.5), reading("433", "01:10", -2)}},
		fixture.Run{Records: []string{reading("433", "02:10", -999)}},
		fixture.Run{Records: []string{reading("433", "00:40", 0.5)}},
		fixture.Run{Topic: "readings", Partition: 1, Records: []string{reading("433", "02:20", 7)}})
}

func written(t *testing.T, write export.Writer, s export.Selection, windows int) []byte {
	t.Helper()
	var out bytes.Buffer
	same(t, testenv.Must(write(t.Context(), &out, s)).Windows, windows)
	return out.Bytes()
}

func column(table []byte, name string) (cells []string) {
	rows := testenv.Must(csv.NewReader(bytes.NewReader(table)).ReadAll())
	for _, row := range rows[1:] {
		cells = append(cells, row[slices.Index(rows[0], name)])
	}
	return cells
}

func TestGolden(t *testing.T) {
	s := weather(t)
	s.Heads = nil // Transactions differ from run to run.
	testenv.Golden(t, "testdata/v1.csv", written(t, export.CSV, s, 3))
	testenv.Golden(t, "testdata/v1.jsonld", written(t, export.Prov, s, 3))
}

func TestCSVHasTheLatestRevisionOfEachWindow(t *testing.T) {
	s := weather(t)
	table := written(t, export.CSV, s, 3)
	for name, want := range map[string][]string{
		"revision": {"1", "0", "0"}, "parts": {"1", "2", "2"}, "temperature.count": {"3", "0", "1"},
		"temperature.min": {"-2", "", "7"}, "temperature.mean": {"-1", "", "7"}, "anchored": {"yes", "yes", "yes"},
	} {
		same(t, column(table, name), want)
	}
	s.Heads = testenv.Must(ledger.ReadHeads(t.Context(), local.Open(t.TempDir()), "weather", trust.Keys{}))
	same(t, column(written(t, export.CSV, s, 3), "anchored"), []string{"no", "no", "no"})
	s.Filter.Station = "none"
	same(t, written(t, export.CSV, s, 0), table[:bytes.IndexByte(table, '\n')+1])
}

// awkward maps station names that need escaping to their CSV cells.
var awkward = map[string]string{
	"=1+1": "'=1+1", "+A1": "'+A1", "-1+2": "'-1+2", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "＝1": "'＝1", "a;=1": "a;'=1", "-5": "-5",
	"\t=1": `"\t=1"`, "a\r\n=1": `"a\r\n=1"`, "\x1b[2J": `"\x1b[2J"`, "=\n": `'"=\n"`,
	`a,"b"\`: `a,"b"\`, "Köln-Süd 🌡": "Köln-Süd 🌡", "> . <x> {a}|^`%": "> . <x> {a}|^`%", "..": "..", "a/b#c": "a/b#c",
}

func awkwardStations(t *testing.T) (s export.Selection, stations []string) {
	var run fixture.Run
	for station := range awkward {
		stations, run.Records = append(stations, station), append(run.Records, reading(station, "00:00", 1))
	}
	slices.Sort(stations)
	return sealed(t, run), stations
}

func TestCSVKeepsTextFromBecomingAFormula(t *testing.T) {
	s, stations := awkwardStations(t)
	for i, cell := range column(written(t, export.CSV, s, len(stations)), "station") {
		same(t, cell, awkward[stations[i]])
	}
}

type graph []*ld.Quad

var prefixes = strings.NewReplacer("prov:", "http://www.w3.org/ns/prov#", "sosa:", "http://www.w3.org/ns/sosa/", "time:", "http://www.w3.org/2006/time#",
	"es:", "urn:epochseal:terms:1#", "rdfs:", "http://www.w3.org/2000/01/rdf-schema#", "rdf:", "http://www.w3.org/1999/02/22-rdf-syntax-ns#")

func parse(document []byte) graph {
	options := ld.NewJsonLdOptions("")
	options.SafeMode, options.DocumentLoader = true, nil // No member may be dropped, and nothing fetched.
	dataset := testenv.Must(ld.NewJsonLdProcessor().ToRDF(testenv.Must(ld.DocumentFromReader(bytes.NewReader(document))), options))
	return dataset.(*ld.RDFDataset).GetQuads("@default")
}

// follow walks predicates from nodes; one that starts with ^ is walked backward.
func (g graph) follow(nodes []string, path ...string) []string {
	for _, step := range path {
		predicate, backward := strings.CutPrefix(step, "^")
		var next []string
		for _, triple := range g {
			from, to := triple.Subject.GetValue(), triple.Object.GetValue()
			if backward {
				from, to = to, from
			}
			if slices.Contains(nodes, from) && triple.Predicate.GetValue() == prefixes.Replace(predicate) {
				next = append(next, to)
			}
		}
		nodes = slices.Sorted(slices.Values(next))
	}
	return nodes
}

func (g graph) all(class string) []string {
	return g.follow([]string{prefixes.Replace(class)}, "^rdf:type")
}

func TestProvLeadsFromAMeanToItsSourceAndAnchor(t *testing.T) {
	s := weather(t)
	g := parse(written(t, export.Prov, s, 3))
	same(t, g.follow(g.all("es:Aggregate"), "es:mean"), []string{"-1", "-1.75", "7"})
	aggregate := g.follow([]string{"-1"}, "^es:mean")
	revision := g.follow(aggregate, "prov:wasDerivedFrom")
	anchor := s.Heads.Newest(format.LogID{Pipeline: "weather", Topic: "files"})
	for path, want := range map[string][]string{
		"prov:wasGeneratedBy prov:used es:offsetEnd":                          {"3"},
		"prov:wasDerivedFrom prov:wasDerivedFrom es:topic":                    {"files"},
		"prov:wasRevisionOf es:recordCount":                                   {"2"},
		"prov:specializationOf ^prov:specializationOf es:revision":            {"0", "1"},
		"prov:specializationOf es:period time:hasEnd time:inXSDDateTimeStamp": {"2024-01-01T02:00:00Z"},
		"^prov:used sosa:hasFeatureOfInterest rdfs:label":                     {"433"},
		"^prov:used sosa:observedProperty rdfs:label":                         {"temperature"},
		"^prov:wasDerivedFrom es:txId":                                        {anchor.TxID},
		"^prov:wasDerivedFrom es:signedHead":                                  {anchor.Head.Note},
	} {
		same(t, g.follow(revision, strings.Fields(path)...), want)
	}
}

func TestProvKeepsToTheDomainsAndRangesOfItsVocabularies(t *testing.T) {
	g := parse(written(t, export.Prov, weather(t), 3))
	for _, rule := range []string{
		"prov:Activity prov:used prov:Entity", "prov:Entity prov:wasGeneratedBy prov:Activity", "prov:Entity prov:wasDerivedFrom prov:Entity",
		"prov:Entity prov:wasRevisionOf prov:Entity", "prov:Entity prov:specializationOf prov:Entity", "prov:Entity prov:atLocation prov:Location",
		"prov:Activity prov:wasAssociatedWith prov:SoftwareAgent", "prov:Entity prov:wasAttributedTo prov:SoftwareAgent",
		"sosa:Observation sosa:hasResult sosa:Result", "sosa:Observation sosa:madeBySensor sosa:Sensor", "sosa:Observation sosa:phenomenonTime time:Interval",
		"sosa:Observation sosa:hasFeatureOfInterest sosa:FeatureOfInterest", "sosa:Observation sosa:observedProperty sosa:ObservableProperty",
	} {
		terms, uses := strings.Fields(prefixes.Replace(rule)), 0
		domain, rangeOf := g.all(terms[0]), g.all(terms[2])
		for _, triple := range g {
			if triple.Predicate.GetValue() == terms[1] {
				uses++
				if !slices.Contains(domain, triple.Subject.GetValue()) || !slices.Contains(rangeOf, triple.Object.GetValue()) {
					t.Errorf("%v breaks %s", triple, rule)
				}
			}
		}
		if uses == 0 {
			t.Errorf("nothing uses %s", rule)
		}
	}
}

func TestProvKeepsAnyStationsName(t *testing.T) {
	s, stations := awkwardStations(t)
	g := parse(written(t, export.Prov, s, len(stations)))
	same(t, g.follow(g.all("es:Window"), "es:station", "rdfs:label"), stations)
}

func TestToFileReplacesAFileOnlyWithAWholeExport(t *testing.T) {
	dir, broken := t.TempDir(), errors.New("broken")
	path := filepath.Join(dir, "out.csv")
	for _, outcome := range []error{nil, broken} {
		err := export.ToFile(path, func(w io.Writer) error {
			fmt.Fprint(w, outcome)
			return outcome
		})
		same(t, []any{errors.Is(err, outcome), string(testenv.Must(os.ReadFile(path))), len(testenv.Must(os.ReadDir(dir)))}, []any{true, "<nil>", 1})
	}
	for _, bad := range []string{dir, filepath.Join(dir, "no", "folder")} {
		same(t, fault.ClassOf(export.ToFile(bad, nil)), fault.Usage)
	}
}
