package web

import (
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/lifecycle"
)

// removable returns a site with an index, a correction and rejects, whose first pack holds only what ends by 02:00.
func removable(t *testing.T) (*archives.Site, *archives.Log, *archives.Register) {
	site := archives.New(t)
	log := site.Log(0).Seal(archives.Reading("a", 0, "1"), archives.Reading("a", 10, "90")).Reject("junk").Commit().
		Seal(archives.Reading("a", 120, "3")).Seal(archives.Reading("b", 120, "7")).Commit().Anchor()
	return site, log, site.Register().Start(nil).Index("temperature").Correct(register.Correction{}, archives.Reading("a", 10, "90")).Summarize(archives.States(log))
}

// remove takes the last step of a removal, as the commands do.
func remove(t *testing.T, site *archives.Site) {
	sweep := testenv.Must(lifecycle.NewSweep(site.Catalog, testenv.Must(site.Catalog.Register().Removals(t.Context()))))
	expect.NoError(t, sweep.Run(t.Context()))
}

func TestAnExpiredWindowIsGoneAndNeverDamaged(t *testing.T) {
	site, log, r := removable(t)
	c := newClient(t, site, Options{}, "").catchUp()
	rejects := register.NothingOf(log.ID)
	rejects.Rejects = [][2]int64{{2, 2}}
	r.Remove(register.Removal{Before: archives.Start.Add(2 * time.Hour)}, register.Removed{Logs: []register.RemovedOfLog{rejects}})
	remove(t, site)
	r.Summarize(archives.States(log))

	// At first the page has not polled since.
	c.page.examine(t.Context())
	for range 2 {
		for _, route := range []string{"records", "payload", "receipt", "union", "conflicts"} {
			c.get(route+first, 410, "removed by entry 4")
		}
		c.get("proof"+first, 200)
		c.expectHealth("ok")
		c.catchUp()
	}
	const removals = `"removals":[{"entry":4,"kind":"expiry","time":`
	for _, route := range correctedRoutes {
		if answer := c.get(route, 200); strings.Contains(answer, "correctionsProblem") {
			t.Errorf("%s: %s", route, answer)
		}
	}
	c.get("window"+first, 200, `"removed":4`, removals)
	c.get("series?station=a&field=temperature", 200, `"max":90`, removals, `"reason":"the retention period has ended","from":"2024-01-01T00:00:00Z","to":"2024-01-01T02:00:00Z"`)
	c.get("rejects", 200, `{"rejects":[],"total":0,"pending":0,"removed":1}`)

	// A late record starts the window afresh, and counts in no figure.
	log.Forget().Seal(archives.Reading("a", 30, "2")).Commit()
	r.Summarize(archives.States(log))
	c.catchUp().get("records"+first, 200, `\"temperature\":2`)
	c.get("window"+first, 200, removals)
	period := decoded[periodAnswer](c, "period"+hours)
	expect.Equal(t, "the values and the removed slots", [2]int64{period.Figures.Count, period.Figures.Removed}, [2]int64{1, 8})
	made := testenv.Must(statement.Read(strings.NewReader(c.get("statement"+hours, 200))))
	expect.Equal(t, "the statement's figures", testenv.Must(made.Check(t.Context(), site.Keys(), nil)).Figures, period.Figures)
}

func TestAnErasedWindowLeavesTheListsAndItsNeighborsHold(t *testing.T) {
	site, log, r := removable(t)
	c := newClient(t, site, Options{}, "").catchUp()
	const ofB = "?station=b&at=2024-01-01T02:00Z"
	r.Remove(register.Removal{}, archives.Erasure("b", archives.Every, log))
	remove(t, site)
	for range 2 {
		c.get("checkpoint"+ofB, 410, "removed by entry 4")
		c.get("receipt?station=a&at=2024-01-01T02:00Z&attested=true", 200)
		c.expectHealth("ok")
		c.catchUp()
	}
	c.get("stations", 200, `"total":1`)
	c.get("window"+ofB, 200, `{"parts":[],"open":[],"removals":[{"entry":4,"kind":"erasure"`)
	c.get("series?station=b", 200, `"points":[]`, `"kind":"erasure"`)

	log.Stub(3, 4)
	newClient(t, site, Options{}, "").catchUp().expectHealth("failed log", "no erasure in the register accounts")
}
