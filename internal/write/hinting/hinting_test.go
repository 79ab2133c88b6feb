package hinting_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/hint"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/hinting"
	"github.com/epochseal/epochseal/testkit"
)

// site is a log in memory.
type site struct {
	*archives.Site
	t     *testing.T
	store *memstore.Archive
	log   *archives.Log
}

func newSite(t *testing.T) *site {
	s := &site{Site: archives.New(t), t: t, store: new(memstore.Archive)}
	s.Catalog.Archive = s.store
	s.log = s.Log(0)
	return s
}

// grow commits segments of windows that are new or amended, rejects, or nothing.
func (s *site) grow(random *rand.Rand, segments int) *site {
	for range segments {
		for range random.IntN(3) {
			s.log.Seal(archives.Reading(fmt.Sprint("station-", random.IntN(5)), 120*(random.IntN(40)-10), fmt.Sprint(s.log.Next)))
		}
		if random.IntN(10) == 0 {
			s.log.Reject("x", "y")
		}
		if random.IntN(50) == 0 {
			s.log.Map(archives.Batches)
		}
		s.log.Commit()
	}
	return s
}

func (s *site) update() *site {
	expect.NoError(s.t, hinting.New(s.Catalog, s.t.TempDir()).UpdateLogs(s.t.Context(), s.Signer))
	return s
}

// tables returns the names of the log's tables.
func (s *site) tables() (names []string) {
	folder := path.Dir(hint.Range{}.Name(s.log.ID))
	for _, base := range testenv.Must(s.store.List(s.t.Context(), folder, "")) {
		names = append(names, folder+"/"+base)
	}
	return names
}

func (s *site) put(name string, data []byte) {
	s.store.Remove(name)
	expect.NoError(s.t, s.store.Create(s.t.Context(), name, bytes.NewReader(data), int64(len(data))))
}

// requireExact compares what the archive's readers find with what the log holds.
func (s *site) requireExact(random *rand.Rand) {
	s.t.Helper()
	ctx, log := s.t.Context(), s.Catalog.Log(s.log.ID)
	at := func() *time.Time { return new(archives.Start.Add(time.Duration(random.IntN(90)-25) * time.Hour)) }
	station := func() string { return fmt.Sprint("station-", random.IntN(6)) }
	for _, f := range []archive.Filter{archive.At(station(), *at()), {Station: station()}, {Station: station(), From: at()}, {Station: station(), To: at()}, {From: at(), To: at()}} {
		var got [][2]int64
		for w, err := range log.Windows(ctx, f) {
			expect.NoError(s.t, err)
			got = append(got, [2]int64{w.Segment, w.Index})
		}
		expect.Equal(s.t, fmt.Sprint("the windows of ", f), got, s.places(func(e *format.Entry) bool { return e.Window != nil && f.Matches(e.Window) }))
	}
	var mappings int
	for _, err := range log.Decodings(ctx, 0) {
		expect.NoError(s.t, err)
		mappings++
	}
	total := testenv.Must(log.Totals(ctx))
	expect.Equal(s.t, "mappings, revisions and entries of rejects", []int{mappings, int(total.Revisions), int(total.Rejected / 2)}, []int{
		len(s.places(func(e *format.Entry) bool { return e.Mapping != nil })),
		len(s.places(func(e *format.Entry) bool { return e.Window != nil })),
		len(s.places(func(e *format.Entry) bool { return e.Rejects != nil })),
	})
	earlier := s.log.Segments[random.IntN(len(s.log.Segments))].Head
	expect.Equal(s.t, "an earlier root", testenv.Must(tlog.TreeHash(earlier.Size, log.Hashes(ctx, int64(len(s.log.Segments))))), earlier.Root)
}

func (s *site) places(wanted func(*format.Entry) bool) (places [][2]int64) {
	for _, segment := range s.log.Segments {
		for i := range segment.Entries {
			if wanted(&segment.Entries[i]) {
				places = append(places, [2]int64{segment.Number, segment.Entries[i].Index})
			}
		}
	}
	return places
}

func TestSearchesAreExactWithHintsThatAreSoundMissingDamagedOrStale(t *testing.T) {
	testenv.Slow(t)
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, other := newSite(t).grow(random, 100+random.IntN(60)), newSite(t).grow(random, 160).update()
		s.requireExact(random)
		s.update().requireExact(random)
		for _, name := range s.tables() {
			switch data := testenv.Must(s.store.Bytes(name)); random.IntN(5) {
			case 0:
				s.store.Remove(name)
			case 1:
				data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			case 2:
				s.put(name, data[:random.IntN(len(data))])
			case 3:
				s.put(name, testenv.Must(other.store.Bytes(name)))
			}
		}
		s.requireExact(random)
		// Longer tables are built over the damage.
		s.grow(random, 120).update().requireExact(random)
	}
}

func TestALongerTableDoesWithoutPartsThatAreDamaged(t *testing.T) {
	sound, damaged := newSite(t).grow(rand.New(rand.NewPCG(1, 0)), 128), newSite(t).grow(rand.New(rand.NewPCG(1, 0)), 128)
	whole := hint.Range{End: 128}.Name(sound.log.ID)
	for _, name := range damaged.update().tables() {
		data := testenv.Must(damaged.store.Bytes(name))
		data[len(data)-1]++
	}
	damaged.store.Remove(whole)
	expect.Equal(t, "the table", testenv.Must(damaged.update().store.Bytes(whole)), testenv.Must(sound.update().store.Bytes(whole)))
}

func TestTheSameEntriesInOtherSegmentsAreFound(t *testing.T) {
	// Both logs have the same head after 16 segments.
	sealed := func(empty int) *site {
		s := newSite(t)
		for n := range 16 {
			if n != empty {
				s.log.Seal(archives.Reading("a", len(s.log.Source), "1"))
			}
			s.log.Commit()
		}
		return s
	}
	before, after := sealed(1).update(), sealed(14)
	after.put(before.tables()[0], testenv.Must(before.store.Bytes(before.tables()[0])))
	testenv.Must(after.Catalog.Log(after.log.ID).Hints().Table(t.Context(), hint.Range{End: 16}))
	expect.Equal(t, "revisions", len(testenv.Must(after.Catalog.Find(t.Context(), archive.Filter{Station: "a"}, true))), 15)
}

func TestALookupLooksPastAHoleInALongLog(t *testing.T) {
	testenv.Slow(t)
	s := newSite(t).grow(rand.New(rand.NewPCG(1, 0)), 1030).update()
	for n := int64(1024); n < 1029; n++ {
		name := s.log.ID.SegmentName(n)
		data := testenv.Must(s.store.Bytes(name))
		s.store.Remove(name)
		_, err := s.Catalog.Find(t.Context(), archive.Filter{Station: "station-1"}, false)
		expect.Fault(t, err, fault.Evidence, "is missing, though later segments exist")
		s.put(name, data)
	}
}

func TestNoHintIsWrittenThatReadersWouldRefuseOrThatSpansAFork(t *testing.T) {
	s := newSite(t).grow(rand.New(rand.NewPCG(1, 0)), 16)
	expect.Fault(t, hinting.New(s.Catalog, t.TempDir()).UpdateLogs(t.Context(), archives.Key(2)), fault.Unfinished, "does not list the signing key")
	s.put(s.log.ID.SegmentName(7), newSite(t).grow(rand.New(rand.NewPCG(2, 0)), 8).log.Last().Encode())
	expect.Fault(t, hinting.New(s.Catalog, t.TempDir()).UpdateLogs(t.Context(), s.Signer), fault.Evidence, "do not continue each other")
	expect.Equal(t, "tables", s.tables(), nil)
}

func TestATableIsAsReleasedAndNamesNoStation(t *testing.T) {
	s := newSite(t).grow(rand.New(rand.NewPCG(1, 0)), 16).update()
	data := testenv.Must(s.store.Bytes(s.tables()[0]))
	testenv.Golden(t, "testdata/log.hint", data)
	expect.Equal(t, "a station is named", strings.Contains(string(data), "station-"), false)
}

func TestAnchorsAreThoseThatAllHeadsGive(t *testing.T) {
	testenv.Slow(t)
	ctx, random, s, chain := t.Context(), rand.New(rand.NewPCG(1, 0)), newSite(t), testkit.NewMultiChain(testkit.MultiChainOptions{BlockTime: time.Hour})
	s.Ledger = ledgertest.Prepared(t, chain)
	logs := []*archives.Log{s.log, s.Log(1), s.Log(2)}
	stranger := testenv.Must(format.Head{Log: s.log.ID, Size: 1 << 20}.Sign(archives.Key(2)))
	publish := func(transactions int, logs ...*archives.Log) {
		for range transactions {
			items := []ledger.Item{ledger.HeadItem(stranger)}[:random.IntN(2)]
			for range 1 + random.IntN(3) {
				l := logs[random.IntN(len(logs))]
				if random.IntN(4) > 0 {
					l.Reject("x")
				}
				l.Skip("duplicate").Commit()
				items = append(items, ledger.HeadItem(l.Segments[max(0, len(l.Segments)-1-random.IntN(3))].Head))
			}
			s.Publish(items...)
		}
		chain.Mine()
	}
	update := func() (hints int64) {
		expect.NoError(t, hinting.New(s.Catalog, t.TempDir()).UpdateAnchors(ctx, s.Ledger, s.Keys(), s.Signer))
		return testenv.Must(s.Catalog.AnchorHints(ctx, testenv.Must(s.Ledger.Identity(ctx)).ID))
	}
	requireSame := func(when string) {
		t.Helper()
		all := testenv.Must(ledger.ReadHeads(ctx, s.Ledger, archives.Pipeline, s.Keys()))
		for _, l := range logs {
			anchors := testenv.Must(ledger.FindAnchors(ctx, s.Ledger, s.Catalog, s.Keys()))
			expect.Equal(t, "the greatest head "+when, testenv.Must(anchors.Greatest(ctx))[l.ID], all.Newest(l.ID))
			for _, index := range append(random.Perm(int(l.Last().Head.Size))[:10], 0, int(l.Last().Head.Size)) {
				expect.Equal(t, "an anchor "+when, testenv.Must(anchors.Covering(ctx, l.ID, int64(index))), all.Covering(l.ID, int64(index)))
			}
		}
	}
	publish(50, logs...)
	publish(300, logs[:2]...)
	first := update()
	requireSame("after the first hints")
	publish(200, logs[:2]...)
	second := update()
	requireSame("after further hints")
	chain.Lose(1)
	requireSame("after the chain has lost a block")
	publish(20, logs[:2]...)
	third := update()
	requireSame("in a new series")
	if first < 3 || second <= first || third < second+first || update() != third {
		t.Errorf("there were %d, %d and %d hints", first, second, third)
	}
	s.store.Remove(hint.AnchorsName(archives.Pipeline, testenv.Must(s.Ledger.Identity(ctx)).ID, second))
	requireSame("without a hint")
}

func TestAHintForALedgerIsAsReleased(t *testing.T) {
	place := hint.Place{Origin: "epochseal/weather/readings/0", Size: 300, Settled: 1000, TxID: strings.Repeat("ab", 32)}
	want := &hint.Anchors{Pipeline: archives.Pipeline, Number: 1, Items: 512, LastTx: place.TxID, LastBlock: 7, Rising: []hint.Place{place}, Greatest: []hint.Place{place}}
	data := testenv.Must(want.Sign(archives.Key(1)))
	testenv.Golden(t, "testdata/ledger.hint", data)
	expect.Equal(t, "the hint", testenv.Must(hint.OpenAnchors(data, archives.New(t).Keys())), want)
}
