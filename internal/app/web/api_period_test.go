package web

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

const hours = "?station=a&field=temperature&from=2024-01-01T00:00Z&to=2024-01-01T06:00Z"

// indexed returns a client of a site with an index, two parts that share a record, and a correction.
func indexed(t *testing.T) *client {
	site := archives.New(t)
	log := site.Log(0).Seal(archives.Reading("a", 10, "1"), archives.Reading("a", 20, "2.5"), archives.Reading("a", 30, "90")).Seal(archives.Reading("a", 300, "-3")).Commit()
	other := site.Log(1).Seal(archives.Reading("a", 10, "1"), archives.Reading("a", 40, "null")).Commit()
	site.Register().Start(nil).Index("temperature").Correct(register.Correction{}, archives.Reading("a", 30, "90")).Summarize(archives.States(log, other))
	return newClient(t, site, Options{}, "").catchUp()
}

func TestAPeriodHasTheFiguresOfItsStatement(t *testing.T) {
	c := indexed(t)
	period := decoded[periodAnswer](c, "period"+hours)
	expect.Equal(t, "the figures", period.Figures, messages.Figures{
		Records: 5, Count: 3, Sum: "0.5", Min: "-3", Max: "2.5", Mean: "0.166667", Excluded: 1,
		First: archives.Start.Add(10 * time.Minute), Last: archives.Start.Add(5 * time.Hour), LongestGapMillis: 280 * 60_000,
	})
	made := testenv.Must(statement.Read(strings.NewReader(c.get("statement"+hours, 200))))
	proven := testenv.Must(made.Check(t.Context(), testenv.Must(c.page.Workspace.StatedKeys(t.Context())), nil))
	expect.Equal(t, "the statement's figures", proven.Figures, period.Figures)

	expect.Equal(t, "all time", decoded[periodAnswer](c, "period?station=a&field=temperature"), period)
	c.get("period?station=a&field=temperature&from=2024-01-01T00:11Z&to=2024-01-01T00:30Z", 200, `"records":1,"count":1,"sum":"2.5"`, `"longestGapMillis":600000`)
	c.get("period?station=a&field=temperature&to=9000-01-01", 200, `"to":"2024-01-01T06:00:00Z"`, `"unfinished":true`)
	c.get("period?station=a&field=wind", 200, `"records":5,"count":0`)
	c.get("period?station=nobody&field=temperature", 200, `{"figures":{"records":0`)
}

func TestALongPeriodComesFromTheIndex(t *testing.T) {
	testenv.Slow(t)
	site := archives.New(t)
	log := site.Log(0)
	for i := range quickWindows + 1 {
		log.Seal(archives.Reading("a", 120*i, strconv.Itoa(i)))
	}
	log.Commit()
	c := newClient(t, site, Options{}, "").catchUp()
	fromRecords := decoded[periodAnswer](c, "period?station=a&field=temperature")
	site.Register().Start(nil).Index("temperature").Summarize(archives.States(log))
	fromIndex := decoded[periodAnswer](c.catchUp(), "period?station=a&field=temperature")
	expect.Equal(t, "which have a summary", [2]bool{fromRecords.SummaryTime.IsZero(), fromIndex.SummaryTime.IsZero()}, [2]bool{true, false})
	expect.Equal(t, "the sum", fromIndex.Figures.Sum, "500500")
	expect.Equal(t, "the figures", fromIndex.Figures, fromRecords.Figures)
}

func TestAStatementIsMadeAsAskedOrRefusedWithItsBreaches(t *testing.T) {
	c := indexed(t)
	made := testenv.Must(statement.Read(strings.NewReader(
		c.get("statement?station=a&field=temperature&from=2023-12-31&to=2024-01-02&timezone=Europe/Berlin&by=day&between=-3,2.5&maxGap=48h&allowExcluded=true&withRecords=true", 200))))
	expect.Equal(t, "the cut", fmt.Sprint(len(made.Cuts), made.Cuts[0].Format(time.RFC3339)), "12024-01-01T00:00:00+01:00")
	expect.Equal(t, "the claims", fmt.Sprint(*made.Claims.Between, made.Claims.MaxGapMillis, made.Claims.AllowExcluded, made.Bundle != ""), "[-3 2.5] 172800000 true true")

	c.get("statement"+hours+"&between=0,8&maxGap=1h", 422, `{"kind":"out-of-range","time":"2024-01-01T05:00:00Z","value":"-3"}`,
		`{"kind":"gap","time":"2024-01-01T00:20:00Z","until":"2024-01-01T05:00:00Z"}`, `{"kind":"excluded"`)
	for query, cause := range map[string]string{"&between=8": `"between \"8\"`, "&between=8,2": "lower bound first", "&maxGap=0s": "positive", "&auditors=x": "auditor", "&policy=x": "policy", "&head=x": "head"} {
		c.get("statement"+hours+query, 400, cause)
	}
	c.get("statement"+strings.Replace(hours, "T00:00", "T00:01", 1), 400, "15-minute slots")
	c.get("statement"+strings.Replace(hours, "temperature", "wind", 1), 400, "epochseal index")
}
