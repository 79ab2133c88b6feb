package web

import (
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger/multichain"
	"github.com/epochseal/epochseal/internal/read/export"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit"
)

const first = "?station=a&at=2024-01-01T00:30Z"

// varied has an amended window with a conflict and a part on another partition, a gap, a
// window without values and a reject.
func varied(t *testing.T) (*archives.Site, *archives.Log) {
	site := archives.New(t)
	log := site.Log(0).Seal(archives.Reading("a", 0, "1"), archives.Reading("a", 10, "2")).Reject("junk").Commit()
	log.Seal(archives.Reading("a", 10, "4.5")).Seal(archives.Reading("a", 240, "null")).Seal(archives.Reading("b", 0, "7")).Commit()
	site.Log(1).Seal(archives.Reading("a", 0, "1"), archives.Reading("a", 20, "-3")).Commit()
	return site, log
}

func TestAnswersKeepTheirForm(t *testing.T) {
	site, _ := varied(t)
	c := newClient(t, site, Options{}, "").catchUp()
	var transcript strings.Builder
	for _, route := range []string{
		"status", "stations?limit=1", "stations?after=a", "windows?station=a", "windows?station=a&state=conflict", "windows?station=nobody",
		"series?station=a&field=temperature", "window" + first, "checkpoint" + first + "&log=readings/0&revision=0", "union" + first,
		"records" + first + "&offset=1&limit=2", "records" + first + "&log=readings/1", "payload" + first + "&log=readings/1",
		"proof" + first + "&log=readings/0", "receipt" + first + "&log=readings/0&record=2",
		"rejects", "gaps", "period?station=a&field=temperature", "conflicts" + first, "excluded" + first,
	} {
		fmt.Fprintf(&transcript, "GET /api/v1/%s\n%s\n", route, c.get(route, 200))
	}
	testenv.Golden(t, "testdata/api-v1.txt", []byte(transcript.String()))
	c.do(request("", "/metrics", ""), 200, "epochseal_archive_windows 4\n", `epochseal_archive_rejects{reason="not-json"} 1`,
		`epochseal_archive_unanchored_entries{partition="1",topic="readings"} 2`, "epochseal_ledger_up 1\n")
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	site, _ := varied(t)
	c := newClient(t, site, Options{}, "").catchUp()
	for route, cause := range map[string]string{
		"windows": "station is required", "window?station=a": "at is required", "window?station=a&at=noon": "write a time",
		"windows?station=a&limit=0": "from 1 to 1000", "windows?station=a&state=shut": "choose among", "stations?search=%zz": "malformed",
		"series?station=a&from=2024-02-01&to=2024-01-01": "not before", "series?station=a&field=wind": "temperature",
		"records" + first + "&offset=-1": "offset", "proof" + first: "log=readings/0", "receipt" + first + "&log=readings/1&record=2": "2 records",
		"windows?station=a&from=2024": "epoch milliseconds", "windows?station=a&from=1704067200": "epoch milliseconds", "window?station=a&at=999999999999999": "write a time",
		"windows?station=a&from=2024-01-01&timezone=Mars": "Europe/Berlin", "stations?sort=age": "choose among", "stations?sort=records&after=a": "give offset",
		"rejects?reason=dull": "not-json", "period?station=a": "field is required", "export": "format is required", "export?format=xls": "csv",
		"statement?station=a&field=temperature": "from is required",
	} {
		c.get(route, 400, cause)
	}
	for _, route := range []string{"nothing", "window?station=a&at=2024-01-01T02:00Z", "checkpoint" + first + "&revision=2", "payload" + first + "&log=../../keys"} {
		c.get(route, 404, `{"error":`)
	}
}

func TestATimeMayBeEpochMillisecondsOrInAZone(t *testing.T) {
	site, _ := varied(t)
	c := newClient(t, site, Options{}, "").catchUp()
	want := c.get("windows?station=a&from=2024-01-01T02:00Z&to=2024-01-01T05:00Z", 200, `"total":1`)
	expect.Equal(t, "by milliseconds", c.get("windows?station=a&from=1704074400000&to=1704085200000", 200), want)
	expect.Equal(t, "in a zone", c.get("windows?station=a&from=2024-01-01T11:00&to=2024-01-01T14:00&timezone=Asia/Tokyo", 200), want)
	c.get("windows?station=a&from=0", 200, `"total":3`)
	c.get("window?station=a&at=1704074399999", 200)
	c.get("window?station=a&at=1704074400000", 404)
}

func TestStationsAreFoundFilteredAndSorted(t *testing.T) {
	site, log := varied(t)
	log.Seal(archives.Reading("München", -120, "1")).Commit().Anchor()
	site.Register().Start(nil).Correct(register.Correction{}, archives.Reading("b", 0, "7"))
	c := newClient(t, site, Options{}, "").catchUp()
	for query, want := range map[string]string{
		"search=munchen+": "München", "search=MU%CC%88N": "München", "search=x": "", "search=+": "München a b",
		"state=sealed": "a", "state=anchored": "München a b", "state=amended": "a", "state=conflict": "a", "state=corrected": "b", "state=open": "",
		"sort=records": "a München b", "sort=silence": "München b a", "sort=silence&offset=1&limit=1": "b", "after=München&offset=1": "b", "offset=9": "",
	} {
		var names []string
		for _, s := range decoded[stationsAnswer](c, "stations?"+query).Stations {
			names = append(names, s.Name)
		}
		expect.Equal(t, query, strings.Join(names, " "), want)
	}
	c.get("stations?after=München&limit=1", 200, `"next":"a","total":3,"skipped":1`)
	c.get("windows?station=b&state=corrected", 200, `"total":1`)
	c.get("windows?station=a&state=corrected", 200, `"total":0`)
}

func TestAnExportIsTheCommandsOrAnError(t *testing.T) {
	site, log := varied(t)
	c := newClient(t, site, Options{}, "").catchUp()
	for name, e := range exporters {
		var want strings.Builder
		testenv.Must(e.write(t.Context(), &want, export.Selection{Catalog: site.Catalog, Filter: archive.Filter{Station: "b"}, Heads: c.page.ledger.Load().heads}))
		expect.Equal(t, name, c.get("export?station=b&format="+name, 200), want.String())
	}
	edit(t, site, log.ID.SegmentName(1), `"station":"b"`, `"station":"c"`)
	c.get("export?format=csv", 409, "is damaged")
}

func TestStationNamesAreOnlyText(t *testing.T) {
	site := archives.New(t)
	log, names := site.Log(0), []string{"<script>", "..", "a/b", "\x00\n", "a&at=1"}
	for i, name := range names {
		log.Seal(archives.Reading(name, 0, fmt.Sprint(i)))
	}
	log.Commit()
	c := newClient(t, site, Options{}, "").catchUp()
	if list := c.get("stations", 200, `\u003cscript\u003e`); strings.Contains(list, "<") {
		t.Errorf("markup in %s", list)
	}
	for i, name := range names {
		c.get("payload?at=2024-01-01&station="+url.QueryEscape(name), 200, archives.Reading(name, 0, fmt.Sprint(i)))
	}
}

func TestThePageFollowsTheArchiveWhileTheLedgerIsAway(t *testing.T) {
	chain := testkit.NewMultiChain(testkit.MultiChainOptions{User: "reader", Password: "hush"})
	node := httptest.NewServer(chain)
	defer node.Close()
	address := strings.Replace(node.URL, "//", "//reader:hush@", 1)
	site, log := varied(t)
	var err error
	if site.Ledger, err = multichain.New(multichain.Config{URL: address}); err == nil {
		err = site.Ledger.Prepare(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	log.Anchor()
	chain.Mine()

	chain.SetFault(testkit.NodeDown)
	c := newClient(t, site, Options{}, address).catchUp()
	if status := c.get("status", 200, `"kind":"multichain","read":false,"problem":`); strings.Contains(status, "hush") {
		t.Errorf("the password is in %s", status)
	}
	c.do(request("", "/readyz", ""), 200)
	c.get("receipt?station=b&at=2024-01-01", 200)
	c.get("windows?station=b", 200, `"states":["sealed"]`)

	chain.SetFault(testkit.NodeHealthy)
	c.catchUp().get("receipt?station=b&at=2024-01-01", 200, `"ledger": "multichain"`)

	chain.SetFault(testkit.NodeDown)
	log.Seal(archives.Reading("b", 120, "8")).Commit()
	c.catchUp().get("windows?station=b", 200, `"total":2`, `"states":["sealed"]`, `"states":["anchored"]`)
}

func TestDamageIsAConflictAndPayloadsComeAsStored(t *testing.T) {
	site, log := varied(t)
	c := newClient(t, site, Options{}, "").catchUp()
	pack := site.Path(log.Last().Pack)
	data, err := os.ReadFile(pack)
	if err != nil || os.Remove(pack) != nil {
		t.Fatal(err)
	}
	for _, route := range []string{"records", "payload", "receipt", "union"} {
		c.get(route+first+"&log=readings/0", 409, "epochseal verify")
	}
	if err := os.WriteFile(pack, []byte(strings.Replace(string(data), "4.5", "4\xff6", 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	c.get("payload"+first+"&log=readings/0", 200, "4\xff6")
	c.get("records"+first+"&log=readings/0", 200, "4\ufffd6")
	c.get("receipt"+first+"&log=readings/0", 409, "does not give the checkpoint's root")
	c.get("records"+first, 409)
}
