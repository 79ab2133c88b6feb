package web

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
)

var correctedRoutes = []string{"windows?station=a", "series?station=a&field=temperature", "window" + first}

func TestCorrectionsShowWhileServing(t *testing.T) {
	site, log := varied(t)
	r := site.Register().Start(nil).Summarize(archives.States(log))
	c := newClient(t, site, Options{}, "").catchUp()
	answers := func() (all string) {
		for _, route := range correctedRoutes {
			all += c.get(route, 200)
		}
		return all
	}
	change := func() string { return regexp.MustCompile(`"change":"[^"]*"`).FindString(c.get("status", 200)) }
	sealed, before := answers(), change()

	wrong := archives.Reading("a", 10, "4.5")
	r.Correct(register.Correction{}, wrong)
	c.catchUp()
	const part = `"corrected":{"aggregates":{"temperature":{"count":2,"max":"2","mean":"1.5","min":"1","sum":"3"}},"excluded":1,"excludedByField":{"temperature":1},"corrections":[{"entry":2,`
	expect.Equal(t, "corrected parts", strings.Count(c.get(correctedRoutes[0], 200, part, `"max":4.5`, `"by":"the laboratory"`), `"corrected"`), 1)
	c.get(correctedRoutes[1], 200, `"max":4.5},"corrected":{"valued":1,"values":{"count":4,"min":-3,"mean":0.25,"max":2},"excluded":1}`)
	c.get(correctedRoutes[1], 200, `"by":"the laboratory","from":"2024-01-01T00:00:00Z","to":"2024-01-01T02:00:00Z"}]`)
	c.get("excluded"+first+"&log=readings/0", 200, `{"records":[{"index":2,"by":[{"entry":2}]}],"total":1}`)
	c.get("excluded"+first+"&limit=2", 200, `{"records":[],"total":1}`)
	c.get(correctedRoutes[2], 200, part, `{"count":3,"max":"2","mean":"0","min":"-3","sum":"0"}`)
	if change() == before {
		t.Error("the status does not tell of the correction")
	}

	r.Correct(register.Correction{Undoes: 2}, wrong)
	c.catchUp()
	expect.Equal(t, "the answers after undoing", answers(), sealed)

	r.Correct(register.Correction{Field: "temperature"}, wrong)
	c.catchUp().get(correctedRoutes[2], 200, `"entry":4`)
	log.Seal(archives.Reading("a", 30, "3")).Commit()
	c.catchUp().get(correctedRoutes[0], 200, `{"count":3,"max":"3","mean":"2","min":"1","sum":"6"}`)
}

func TestConflictsSayWhatDiffersAndWhichCameLater(t *testing.T) {
	site := archives.New(t)
	site.Log(0).Seal(archives.Reading("a", 0, "5"), archives.Reading("a", 10, "1"), archives.Reading("a", 10, "2"), archives.Reading("a", 20, "7")).Commit().
		Seal(archives.Reading("a", 0, "3"), archives.WithHumidity(archives.Reading("a", 20, "7"), "50")).Commit()
	site.Log(1).Seal(archives.Reading("a", 0, "9")).Commit()
	c := newClient(t, site, Options{}, "").catchUp()
	pairs := func(query string) (all []string) {
		for _, p := range decoded[conflictsAnswer](c, "conflicts"+first+query).Pairs {
			value := regexp.MustCompile(`"temperature":(\d)`)
			all = append(all, fmt.Sprintf("%v %s %s %t", p.Fields, value.FindStringSubmatch(p.Records[0].Text)[1], value.FindStringSubmatch(p.Records[1].Text)[1], p.Ordered))
		}
		return all
	}
	expect.Equal(t, "in a part", pairs("&log=readings/0"), []string{"[temperature] 5 3 true", "[temperature] 1 2 false"})
	expect.Equal(t, "in its first revision", pairs("&log=readings/0&revision=0"), []string{"[temperature] 1 2 false"})
	expect.Equal(t, "across parts", pairs("&offset=1&limit=1"), []string{"[temperature] 5 9 false"})
}

func TestAnswersAdmitThatCorrectionsCannotBeRead(t *testing.T) {
	site, log := varied(t)
	site.Register().Start(nil).Summarize(archives.States(log)).Correct(register.Correction{}, archives.Reading("a", 10, "4.5"))
	pack := site.Path(log.Last().Entries[0].Payload.Path)
	for _, damaged := range []string{pack, site.Path(register.SegmentName(archives.Pipeline, 2))} {
		expect.NoError(t, os.WriteFile(damaged, []byte("damaged"), 0o644))
		c := newClient(t, site, Options{}, "").catchUp()
		for _, route := range correctedRoutes {
			if answer := c.get(route, 200, `"correctionsProblem":`); strings.Contains(answer, `"corrected"`) {
				t.Errorf("%s: %s", route, answer)
			}
		}
	}
}
