package verify_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/persistence"
)

func TestHonestArchive(t *testing.T) {
	site, log := stream(t, 25)
	log.Seal(reading("s3", 10, "7"), reading("s3", 30, "8")).Reject("x", "y").Commit()
	log.Add(format.Gap{OffsetStart: 80, OffsetEnd: 89, Reason: format.GapRetention}.Entry(), nil)
	log.Commit().Anchor()
	// Nothing unsigned is evidence.
	edit(t, site.Path(format.ProfileName(archives.Pipeline)), replace("7200000", "1"))
	var done atomic.Int64
	o := options(site)
	o.RequireAnchored, o.Progress = true, func(n, total int64) {
		if n == total {
			done.Store(n)
		}
	}
	got := check(t, o, fault.None, "gap").Summary()
	if want := (finding.Totals{Windows: 25, Revisions: 26, Records: 77, Conflicts: 1, Rejects: 2, Anchored: 26}); got.Totals != want || done.Load() != 29 {
		t.Errorf("got %+v after %d entries, want %+v", got.Totals, done.Load(), want)
	}
}

// Whatever the real actors seal passes.
func TestWhatThePipelineSealsPasses(t *testing.T) {
	records := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		if rapid.IntRange(0, 9).Draw(t, "reject") == 9 {
			return "oops"
		}
		return reading(rapid.SampledFrom([]string{"a", "b", "ü\"/"}).Draw(t, "station"), rapid.IntRange(-300, 300).Draw(t, "minute"), "1.5")
	}), 60, 60)
	dir, topic := t.TempDir(), []string{}
	for seed := range 3 {
		batch := append([]string{reading("a", 0, "1")}, records.Example(seed)...)
		topic = append(topic, batch...)
		w := fixture.Seal(t, dir, fixture.Run{Records: batch}, fixture.Run{Topic: "weather", Records: topic})
		o := verify.Options{Catalog: w.Catalog, Keys: testenv.Must(w.OperatorKeys(t.Context())), Ledger: testenv.Must(w.OpenLedger(t.Context())), RequireAnchored: true}
		if report := testenv.Must(verify.Run(t.Context(), o)); report.Err() != nil || report.Summary().Windows == report.Summary().Revisions {
			t.Fatalf("%v: %v", report.Summary(), report.Findings())
		}
	}
}

func TestNotYetAnchored(t *testing.T) {
	site, log := stream(t, 1)
	log.Seal(reading("late", 0, "1")).Commit()
	o := options(site)
	if got := check(t, o, fault.None, "not-anchored").Summary().String(); !strings.Contains(got, "1 checkpoint not yet anchored") {
		t.Error(got)
	}
	o.RequireAnchored = true
	check(t, o, fault.Evidence, "not-anchored", "not-anchored late")
	o.Filter = at("s0", 0)
	check(t, o, fault.None)
}

func TestStrangersDoNotFailAnHonestArchive(t *testing.T) {
	site, log := stream(t, 25)
	stranger := archives.New(t)
	stranger.Signer, stranger.Ledger = archives.Key(9), site.Ledger
	fill(stranger.Log(1), 1, true)
	fill(stranger.Log(0).Seal(reading("s7", 200, "99")), 30, true)
	tampered := log.Last().Head
	tampered.Note = strings.Replace(tampered.Note, "\n26\n", "\n99\n", 1)
	site.Publish(ledger.HeadItem(tampered), ledger.HeadItem(log.Segments[0].Head), ledger.CheckpointItem(log.ID, &log.Last().Entries[0]),
		ledger.Item{Keys: []string{"weather/head"}, Text: "hello"}, ledger.Item{Keys: []string{"junk"}, Text: "\x1b[2J"},
		ledger.Item{Keys: []string{"climate/head"}, Text: "theirs"})
	o := options(site)
	o.RequireAnchored = true
	// Two repeats are harmless. The strangers have 7 heads, 32 checkpoints and 3 other items.
	if got := check(t, o, fault.None, "stranger", "other-pipeline").Summary(); got.Findings[finding.Stranger] != 42 || got.Omitted != 17 {
		t.Errorf("summary: %+v", got)
	}
	o.Filter = at("s7", 0)
	check(t, o, fault.None, "stranger")
}

func TestAReplacedKey(t *testing.T) {
	site, log := stream(t, 5)
	old := site.Signer.Public
	site.Signer = archives.Key(2)
	log.Seal(reading("a", 0, "1")).Commit().Anchor()
	o := options(site)
	check(t, o, fault.Evidence, "wrong-key", "stranger")
	for _, o.Pinned = range []bool{true, false} {
		o.Keys = []string{old, site.Signer.Public}
		check(t, o, fault.None)
	}
	o.Keys = append(o.Keys, "junk")
	check(t, o, fault.Evidence, "altered")
}

func TestNothingToVerifyIsNeverAPass(t *testing.T) {
	refused := func(o verify.Options) {
		t.Helper()
		if report, err := verify.Run(t.Context(), o); fault.ClassOf(err) != fault.Usage || report.Verdict() == finding.Passed {
			t.Errorf("%s, %v", report.Verdict(), err)
		}
	}
	refused(options(archives.New(t)))
	site, _ := stream(t, 1)
	o := options(site)
	o.Filter = at("nobody", 0)
	refused(o)

	// With the keys gone too, the heads on the ledger are nobody's, and still tell of a log.
	remove(t, site.Path(""))
	o = verify.Options{Catalog: site.Catalog, Ledger: site.Ledger}
	check(t, o, fault.Evidence, "missing", "stranger")
	o.Catalog.Pipeline = "climate"
	check(t, o, fault.Evidence, "missing", "other-pipeline")
}

func TestADamagedSegmentDoesNotHideOtherFindings(t *testing.T) {
	site, log := stream(t, 25)
	log.Seal(reading("s6", 30, "1")).Commit().Anchor()
	edit(t, site.Path(log.ID.SegmentName(1)), replace(`"recordCount":3,"revision":0,"station":"s7"`, `"recordCount":?,"revision":0,"station":"s7"`))
	edit(t, site.Path(log.Segments[4].Pack), replace(reading("s22", 0, "1.5"), reading("s22", 0, "1.6")))
	o := options(site)
	check(t, o, fault.Evidence, "altered", "altered s7", "altered s22")
	o.Ledger = nil
	edit(t, site.Path(log.ID.SegmentName(2)), replace(`"max":"3.5"`, `"max":"3.4"`))
	check(t, o, fault.Evidence, "altered", "altered s7", "altered s10", "altered s22")
}

func TestADamagedRevisionIsNotBlamedOnTheNext(t *testing.T) {
	site, log := stream(t, 1)
	log.Seal(reading("s0", 30, "1")).Commit().Anchor()
	edit(t, site.Path(log.Segments[0].Pack), replace("1.5", "1.6"))
	if found := check(t, options(site), fault.Evidence, "altered s0", "not-checked").Findings(); len(found) != 2 || *found[0].Revision != 0 {
		t.Errorf("findings: %v", found)
	}
}

func TestPartsAndTheirUnion(t *testing.T) {
	site, _ := stream(t, 5)
	site.Log(1).Seal(reading("s1", 0, "1.5")).Seal(reading("s1", 30, "4.5")).Seal(reading("alone", 0, "1")).Commit().Anchor()
	o := options(site)
	for _, o.Filter = range []archive.Filter{{}, at("s1", 0)} {
		f := check(t, o, fault.None, "split", "split s1").Findings()[1]
		if len(f.Parts) != 2 || f.Parts[1].RecordCount != 2 || f.Union.RecordCount != 4 || !strings.Contains(f.Error(), `"mean":"3"`) {
			t.Errorf("%v: %+v", f, f.Parts)
		}
	}
}

// spy counts the reads of packs, and fails those of the object named broken.
type spy struct {
	persistence.Archive
	broken       string
	reads, bytes atomic.Int64
}

var errBroken = errors.New("the store is away")

func (s *spy) Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	if name == s.broken {
		return nil, errBroken
	}
	if strings.Contains(name, "/packs/") {
		s.reads.Add(1)
		s.bytes.Add(length)
	}
	return s.Archive.Open(ctx, name, offset, length)
}

func spied(site *archives.Site) (verify.Options, *spy) {
	o, s := options(site), &spy{Archive: site.Catalog.Archive}
	o.Catalog.Archive = s
	return o, s
}

func TestSmallWindowsShareARequest(t *testing.T) {
	site, log := stream(t, 25)
	o, spy := spied(site)
	check(t, o, fault.None)
	if spy.reads.Load() != int64(len(log.Segments)) {
		t.Errorf("%d reads of %d packs", spy.reads.Load(), len(log.Segments))
	}
}

func TestAFailingStoreIsNoEvidence(t *testing.T) {
	site, log := stream(t, 25)
	o, spy := spied(site)
	for _, spy.broken = range []string{log.Segments[2].Pack, log.ID.SegmentName(2)} {
		if report, err := verify.Run(t.Context(), o); !errors.Is(err, errBroken) || report.Verdict() != finding.Incomplete {
			t.Errorf("%s: %s, %v", spy.broken, report.Verdict(), err)
		}
	}
}

func TestAPayloadLargerThanARead(t *testing.T) {
	site := archives.New(t)
	var records []string
	for minute := range 6 {
		records = append(records, reading("big", minute, `"`+strings.Repeat("x", 800<<10)+`"`))
	}
	log := site.Log(0).Seal(reading("a", 0, "1")).Seal(records...).Seal(reading("b", 0, "1")).Commit().Anchor()
	check(t, options(site), fault.None)
	edit(t, site.Path(log.Last().Pack), replace("xx", "x"))
	check(t, options(site), fault.Evidence, "altered big", "altered")
}

// busy is a ledger on which a pipeline commits and anchors before and after each reading.
type busy struct {
	ledger.Reader
	work func()
}

func (b busy) Items(ctx context.Context, key string) iter.Seq2[ledger.Filed, error] {
	return func(yield func(ledger.Filed, error) bool) {
		b.work()
		defer b.work()
		b.Reader.Items(ctx, key)(yield)
	}
}

func TestBesideARunningPipeline(t *testing.T) {
	site, log := stream(t, 5)
	o := options(site)
	o.Ledger = busy{site.Ledger, func() { log.Seal(reading(fmt.Sprint("x", log.Next), 0, "1")).Commit().Anchor() }}
	check(t, o, fault.None, "not-anchored")
}

func TestFindingsAreBounded(t *testing.T) {
	var report finding.Report
	var adding sync.WaitGroup
	for range 3 {
		adding.Go(func() {
			for range 500 {
				report.Add(finding.Newf(finding.Altered, format.LogID{}, "%3000s", "\x1b"))
			}
		})
	}
	adding.Wait()
	if got, kept := report.Summary(), report.Findings(); got.Findings[finding.Altered] != 1500 || got.Omitted != 500 || len(kept) != 1000 || len(kept[0].Detail) > 2100 {
		t.Errorf("kept %d: %+v", len(kept), got)
	}
}

// A narrow run passes an honest archive however its heads were anchored, and counts what a search finds.
func TestFilteredRunsAgreeWithASearch(t *testing.T) {
	site := archives.New(t)
	log := site.Log(0)
	for i := range 40 {
		log.Seal(reading(fmt.Sprint("s", i%3), i%17*120+i/17, "1"))
		if i%3 == 0 {
			log.Commit()
			if i%12 == 0 {
				log.Anchor()
			}
		}
	}
	site.Publish(ledger.HeadItem(log.Commit().Last().Head))
	testenv.Check(t, func(rt *rapid.T) {
		o := options(site)
		o.RequireAnchored, o.Filter = true, at(rapid.SampledFrom([]string{"", "s0", "s1", "s2"}).Draw(rt, "station"), rapid.IntRange(0, 17*120).Draw(rt, "minute"))
		if rapid.Bool().Draw(rt, "open") {
			o.Filter.To = nil
		}
		want := int64(len(testenv.Must(site.Catalog.Find(t.Context(), o.Filter, true))))
		report, err := verify.Run(t.Context(), o)
		if got := report.Summary().Revisions; got != want || (err == nil) != (want > 0) || len(report.Findings()) > 0 {
			rt.Fatalf("%d of %d revisions, %v, %v", got, want, err, report.Findings())
		}
	})
}
