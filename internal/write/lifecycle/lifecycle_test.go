package lifecycle

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestWhichRejectsNameAStation(t *testing.T) {
	plan := &Plan{Request: Request{Erase: archive.Filter{Station: "küche/7"}}, name: "küche/7", stationField: []string{"station"}}
	for data, named := range map[string]bool{
		`{"station":"küche/7"`: true, "küche/7;warm": true, `{"station":"k\u00fcche\/7"}`: true, "\x00\x12aküche/7b": true,
		`{"station":"küche/70"}`: false, "teeküche/7": false, "küche/70 and küche/7": true, "": false,
		`{"station":"hall","note":"küche/7"}`: false, `{"station":null,"note":"küche/7"}`: true, `{"id":"küche/7"}`: true,
	} {
		line := format.EncodeReject(record.Reject{Reason: record.NotJSON, Data: []byte(data)})
		expect.Equal(t, data, testenv.Must(anyLine(bytes.NewReader(line), plan.isOwnReject)), named)
	}
}

// enter appends the removals that a request takes, and returns their number.
func enter(t *testing.T, site *archives.Site, r *archives.Register, request Request) (count int) {
	request.Reason = "asked for"
	plan := testenv.Must(Survey(t.Context(), site.Catalog, request))
	for ; ; count++ {
		removal, removed, err := plan.Next(t.Context(), r.Last().Logs, r.Decisions.Removals())
		expect.NoError(t, err)
		if removal == nil {
			return count
		}
		r.Remove(*removal, *removed)
		plan.Entered(removed)
	}
}

// removedOf returns a letter for each entry of the log after its profile: x if it is removed, and else a dot.
func removedOf(t *testing.T, r *archives.Register, log *archives.Log) string {
	var letters strings.Builder
	for _, s := range log.Segments {
		for _, e := range s.Entries {
			expect.NoError(t, r.Decisions.Removals().Mark(log.ID, &e))
			letters.WriteByte(".x"[min(e.Payload.Removal, 1)])
		}
	}
	return letters.String()[1:]
}

func TestALongErasureTakesSeveralEntriesAndKeepsRevisionsTogether(t *testing.T) {
	defer func(was int) { listedAtOnce = was }(listedAtOnce)
	listedAtOnce = 3
	site := archives.New(t)
	log := site.Log(0)
	for _, minute := range []int{0, 1000, 2000, 1, 1001} {
		log.Seal(archives.Reading("a", minute, "4")).Seal(archives.Reading("b", minute, "4"))
	}
	log.Reject(`{"station":"a"}`).Reject(`{"station":"b"}`).Reject("a").Commit()
	r := site.Register().Start(archives.States(log))
	expect.Equal(t, "removals", enter(t, site, r, Request{Erase: archive.Filter{Station: "a"}}), 3)
	expect.Equal(t, "what is removed", removedOf(t, r, log), "x.x.x.x.x.x.x")
}

func TestRejectsExpireWithTheWindowsAroundThemOrWithTheirSummary(t *testing.T) {
	site := archives.New(t)
	old, recent := func(station string) string { return archives.Reading(station, 0, "4") }, archives.Reading("a", 99_999, "4")
	log := site.Log(0).Reject("1").Seal(old("a")).Reject("2").Seal(old("b")).Reject("3").Seal(recent).Reject("4").Seal(old("c")).Reject("5").Commit()
	r := site.Register().Start(archives.States(log))
	enter(t, site, r, Request{Before: archives.Start.Add(24 * time.Hour)})
	expect.Equal(t, "what is removed", removedOf(t, r, log), "xxxx...x.")
	enter(t, site, r, Request{Before: r.Last().Entry.Time})
	expect.Equal(t, "what is removed once the summary is as old", removedOf(t, r, log), "xxxxx.xxx")
}

func TestASweepLeavesWhatAnotherLogKeepsInASharedPack(t *testing.T) {
	site := archives.New(t)
	first := site.Log(0).Reject("the same").Commit()
	second := site.Log(1).Reject("the same").Commit()
	listed := register.NothingOf(first.ID)
	listed.Rejects = [][2]int64{{1, 1}}
	r := site.Register().Start(archives.States(first, second)).Remove(register.Removal{Before: archives.Start}, register.Removed{Logs: []register.RemovedOfLog{listed}})
	expect.NoError(t, testenv.Must(NewSweep(site.Catalog, r.Decisions.Removals())).Run(t.Context()))
	expect.Equal(t, "the pack and its size", []any{first.Last().Pack, testenv.Must(site.Catalog.Archive.Size(t.Context(), first.Last().Pack))}, []any{second.Last().Pack, second.Last().PackBytes()})
}

func TestBlankingIsThatOfThePlainVersion(t *testing.T) {
	testenv.Check(t, func(r *rapid.T) {
		bounds := rapid.SliceOfNDistinct(rapid.Int64Range(0, 30), 0, 10, rapid.ID).Draw(r, "bounds")
		slices.Sort(bounds)
		content := strings.Repeat("abc", 10)
		want, blanks := []byte(content), []place{}
		for ; len(bounds) >= 2; bounds = bounds[2:] {
			blanks = append(blanks, place{bounds[0], bounds[1]})
			copy(want[bounds[0]:bounds[1]], strings.Repeat("\n", 30))
		}
		for _, pieces := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			if got := testenv.Must(io.ReadAll(&blanking{pieces(strings.NewReader(content)), blanks, 0})); !bytes.Equal(got, want) {
				r.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
