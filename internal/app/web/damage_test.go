package web

import (
	"os"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestAnEditOfAnotherLengthAffectsOnlyItsOwnWindow(t *testing.T) {
	for _, replacement := range []string{`"temperature":22.25`, `"t":2`} {
		site := archives.New(t)
		log := site.Log(0).Seal(archives.Reading("a", 0, "1")).Seal(archives.Reading("b", 0, "2")).
			Seal(archives.Reading("c", 0, "3"), archives.Reading("c", 10, "4")).Seal(archives.Reading("c", 20, "5")).Reject("junk").Commit()
		c := newClient(t, site, Options{}, "").catchUp()
		untouched := []string{"rejects", "period?station=c&field=temperature"}
		for _, route := range []string{"payload", "receipt", "union"} {
			untouched = append(untouched, route+first, route+"?station=c&at=2024-01-01", route+"?station=c&at=2024-01-01&revision=0")
		}
		before := map[string]string{}
		for _, route := range untouched {
			before[route] = c.get(route, 200)
		}

		edit(t, site, log.Last().Pack, `"temperature":2`, replacement)
		for _, route := range untouched {
			expect.Equal(t, route, c.get(route, 200), before[route])
		}
		for station, want := range map[string]storage{"a": asCommitted, "b": altered, "c": moved} {
			expect.Equal(t, "the storage of "+station, decoded[recordsAnswer](c, "records?at=2024-01-01&station="+station).Stored, want)
		}
		c.get("period?station=b&field=temperature", 409, "not the ones that were sealed")
	}
}

func TestDamageLaterInALogLeavesEarlierWindowsProvable(t *testing.T) {
	for _, damaged := range []int64{1, 2} {
		site := archives.New(t)
		log := site.Log(0).Seal(archives.Reading("a", 0, "1")).Commit()
		log.Seal(archives.Reading("b", 0, "2")).Seal(archives.Reading("b", 120, "2")).Commit().Seal(archives.Reading("c", 0, "3")).Commit().Anchor()
		site.Register().Start(nil).Summarize(archives.States(log))
		early := newClient(t, site, Options{}, "").catchUp()
		expect.NoError(t, os.WriteFile(site.Path(log.ID.SegmentName(damaged)), []byte("damaged\n"), 0o644))
		late := newClient(t, site, Options{}, "").catchUp()
		for _, c := range []*client{early, late} {
			c.get("proof"+first+"&attested=true", 200, `"chain":`, `"damage":`, "is damaged")
			proven := testenv.Must(receipt.Read(strings.NewReader(c.get("receipt"+first, 200))))
			expect.Equal(t, "the receipt's head", proven.Head, log.Segments[0].Head.Note)
		}
		late.get("window?station=c&at=2024-01-01", 409, "not known whether this window exists", "is damaged")
		late.get("period?station=a&field=temperature", 409, "cannot be read to its end")
	}
}
