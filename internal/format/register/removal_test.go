package register_test

import (
	"os"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestRemovalsAreAsTheGoldenFiles(t *testing.T) {
	site := archives.New(t)
	log := site.Log(0).Seal(archives.Reading("a", 0, "1.5")).Seal(archives.Reading("b", 0, "2")).Reject("a").Commit()
	r, erasure := site.Register().Start(archives.States(log)), archives.Erasure("a", archives.Every, log)
	erasure.Logs[0].Rejects = [][2]int64{{3, 3}}
	erased := r.Remove(register.Removal{}, erasure).Last()
	expired := r.Remove(register.Removal{Before: archives.Start.AddDate(0, 0, 1)}, register.Removed{}).Last()
	for name, s := range map[string]*register.Segment{"erasure": erased, "expiry": expired} {
		testenv.Golden(t, "testdata/"+name+".segment", s.Encode())
		expect.Equal(t, name, string(testenv.Must(register.ParseSegment(s.Encode())).Encode()), string(s.Encode()))
	}

	stored := testenv.Must(os.ReadFile(site.Path(log.Stub(1).ID.SegmentName(0))))
	testenv.Golden(t, "testdata/erased-log.segment", stored)
	s := testenv.Must(format.ParseSegment(stored))
	expect.NoError(t, r.Decisions.Removals().MarkAll(s))
	var removedBy []int64
	for _, e := range s.Entries {
		removedBy = append(removedBy, e.Payload.Removal)
	}
	expect.Equal(t, "the removal of each entry", removedBy, []int64{0, 1, 2, 1})
	expect.Equal(t, "the head, pack and first station", []any{s.Head, s.Pack, s.Span.FirstStation}, []any{log.Last().Head, log.Last().Pack, "b"})
}

func TestARemovalsListMustFitIt(t *testing.T) {
	site := archives.New(t)
	log := site.Log(0).Seal(archives.Reading("a", 0, "1.5")).Commit()
	history, signer := register.History{Pipeline: archives.Pipeline}, register.Signer{Signer: site.Signer, Key: testenv.Must(trust.ParseKey(site.Signer.Public))}
	expect.NoError(t, history.Add(site.Register().Start(nil).Last()))
	for name, change := range map[string]func(*register.Removal, *register.Removed){
		"":                         func(*register.Removal, *register.Removed) {},
		"an expiry with a station": func(r *register.Removal, _ *register.Removed) { r.Before = archives.Start },
		"an erasure without one":   func(_ *register.Removal, r *register.Removed) { r.Station = format.HexHash{} },
		"the profile":              func(_ *register.Removal, r *register.Removed) { r.Logs[0].Windows[0].Index = 0 },
		"an entry yet to come":     func(_ *register.Removal, r *register.Removed) { r.Logs[0].Windows[0].Index = 2 },
		"a run that ends first":    func(_ *register.Removal, r *register.Removed) { r.Logs[0].Rejects = [][2]int64{{1, 0}} },
		"a log twice":              func(_ *register.Removal, r *register.Removed) { r.Logs = append(r.Logs, r.Logs[0]) },
		"no reason":                func(r *register.Removal, _ *register.Removed) { r.Reason = " " },
	} {
		removal, removed := register.Removal{Reason: "asked for"}, archives.Erasure("a", archives.Every, log)
		change(&removal, &removed)
		_, err := history.NextWith(register.Entry{Removal: &removal}, archives.States(log), register.Lists{Removed: &removed}, archives.Start, signer)
		expect.Equal(t, "whether it is refused: "+name, err != nil, name != "")
	}
}
