package registrar_test

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/jonboulle/clockwork"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/internal/write/registrar"
)

func signerOf(site *archives.Site) register.Signer {
	return register.Signer{Signer: site.Signer, Key: testenv.Must(trust.ParseKey(site.Signer.Public))}
}

// join returns the registrar of a new process, which has started the site's register or found it.
func join(t *testing.T, site *archives.Site) *registrar.Registrar {
	r := &registrar.Registrar{
		Catalog: site.Catalog, State: new(memstore.State), Pinned: site.Keys(), Guard: &logwriter.Guard{Keys: site.Keys()}, Clock: clockwork.NewFakeClockAt(archives.Start),
	}
	expect.NoError(t, r.Start(t.Context(), register.Start{Profile: site.Profile, Key: site.Signer.Public}, signerOf(site)))
	return r
}

// countingArchive counts the segments of logs that are read to their end. Of a header, only a part is asked for.
type countingArchive struct {
	*memstore.Archive
	segments int
}

func (a *countingArchive) Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	if strings.Contains(name, "/logs/") && length != format.UsualHeaderBytes/4 && length != format.UsualHeaderBytes {
		a.segments++
	}
	return a.Archive.Open(ctx, name, offset, length)
}

func siteInMemory(t *testing.T) (*archives.Site, *countingArchive) {
	site, store := archives.New(t), &countingArchive{Archive: new(memstore.Archive)}
	site.Catalog.Archive = store
	return site, store
}

func TestASummaryIsTheSameWhicheverCommitsItsWriterWasToldOf(t *testing.T) {
	mostCommits := 6
	if testenv.Thorough() {
		mostCommits = 20
	}
	testenv.Check(t, func(rt *rapid.T) {
		site, _ := siteInMemory(t)
		logs := []*archives.Log{site.Log(0), site.Log(1)}
		writers := []*registrar.Registrar{join(t, site), join(t, site)}
		for range rapid.IntRange(1, mostCommits).Draw(rt, "commits") {
			log, writer := logs[rapid.IntRange(0, 1).Draw(rt, "log")], rapid.IntRange(0, 1).Draw(rt, "writer")
			switch rapid.IntRange(0, 3).Draw(rt, "content") {
			case 0:
				log.Seal(archives.Reading("a", int(log.Next), "1"))
			case 1:
				log.Reject("x", "y")
			case 2:
				log.Add(format.Gap{OffsetStart: log.Next, OffsetEnd: log.Next, Reason: format.GapRestarted, OffsetBase: log.Next + 1}.Entry(), nil)
				log.Next++
			}
			log.Commit()
			for _, told := range writers {
				if rapid.IntRange(0, 4).Draw(rt, "told") < 4 {
					told.Committed(log.Last())
				}
			}
			if rapid.IntRange(0, 2).Draw(rt, "sum up") > 0 {
				continue
			}
			expect.NoError(t, writers[writer].Summarize(t.Context(), signerOf(site)))
			summed := testenv.Must(site.Catalog.Register().History(t.Context())).Logs()
			for _, log := range logs {
				if want := recount(t, site.Catalog.Log(log.ID)); summed.Of(log.ID) != want {
					rt.Fatalf("the summary has %+v, and the segments give %+v", summed.Of(log.ID), want)
				}
			}
		}
	})
}

func recount(t *testing.T, log archive.Log) register.LogState {
	state := register.EmptyLog(log.ID)
	for segment, err := range log.Segments(t.Context(), 0) {
		expect.NoError(t, err)
		state = state.After(segment)
	}
	return state
}

func TestASummaryReadsOnlyTheSegmentsOfOtherProcesses(t *testing.T) {
	site, store := siteInMemory(t)
	log := site.Log(0).Commit()
	r := join(t, site)
	for _, round := range []struct{ own, foreign int }{{3, 0}, {1, 2}, {2, 0}} {
		for range round.own {
			r.Committed(log.Reject("x").Commit().Last())
		}
		for range round.foreign {
			log.Reject("x").Commit()
		}
		store.segments = 0
		expect.NoError(t, r.Summarize(t.Context(), signerOf(site)))
		expect.Equal(t, "segments read", store.segments, round.foreign)
	}
}

func TestASummaryNamesNoOwnCommitThatTheArchiveHasLost(t *testing.T) {
	site := archives.New(t)
	log, r := site.Log(0), join(t, site)
	for range 3 {
		r.Committed(log.Reject("x").Commit().Last())
	}
	expect.NoError(t, os.Remove(site.Path(log.ID.SegmentName(2))))
	expect.NoError(t, r.Summarize(t.Context(), signerOf(site)))
	expect.Equal(t, "segments summed up", testenv.Must(r.Load(t.Context())).Logs().Of(log.ID).Segments, 2)
}

func TestOwnCommitsThatForkFromTheLastSummaryAreNotSummedUp(t *testing.T) {
	site := archives.New(t)
	summed, r := site.Log(0), join(t, site)
	summed.Reject("summed up").Commit()
	expect.NoError(t, join(t, site).Summarize(t.Context(), signerOf(site)))
	expect.NoError(t, os.Remove(site.Path(summed.ID.SegmentName(0))))
	fork := site.Log(0)
	for range 2 {
		r.Committed(fork.Reject("forked").Commit().Last())
	}
	expect.Fault(t, r.Summarize(t.Context(), signerOf(site)), fault.Evidence, "does not continue")
}
