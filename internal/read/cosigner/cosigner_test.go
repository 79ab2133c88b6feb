package cosigner

import (
	"os"
	"path/filepath"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// scene is an operator's archive, and an auditor who starts anew for each look at it.
type scene struct {
	t        *testing.T
	site     *archives.Site
	log      *archives.Log
	register *archives.Register
	clock    *clockwork.FakeClock
	config   Config
}

func newScene(t *testing.T) *scene {
	s := &scene{t: t, clock: clockwork.NewFakeClockAt(archives.Start.AddDate(0, 2, 0))}
	s.config = Config{KeyPath: filepath.Join(t.TempDir(), "auditor.key"), Clock: s.clock}
	testenv.Must(keyfile.GenerateAuditor(s.config.KeyPath, "acme"))
	return s.rewrite()
}

// rewrite replaces the archive by one with only its first window, which is summed up.
func (s *scene) rewrite() *scene {
	s.site = archives.New(s.t)
	s.config.Catalog, s.config.Pinned = s.site.Catalog, s.site.Keys()
	s.log, s.register = s.site.Log(0), s.site.Register().Start(nil)
	return s.seal("a", "1").summarize()
}

func (s *scene) seal(station, temperature string) *scene {
	s.log.Seal(archives.Reading(station, 0, temperature)).Commit()
	return s
}

func (s *scene) summarize() *scene {
	s.register.Summarize(archives.States(s.log))
	return s
}

func (s *scene) cosign() (attestation.Cosignature, error) {
	auditor, err := Open(s.config)
	if err != nil {
		return attestation.Cosignature{}, err
	}
	defer auditor.Close()
	return auditor.Cosign(s.t.Context(), Verified{})
}

func (s *scene) cosigns() {
	s.t.Helper()
	cosignature, err := s.cosign()
	expect.NoError(s.t, err)
	_, err = attestation.Open(attestation.Auditor, cosignature.Encode(), s.register.Last().Head.Head)
	expect.NoError(s.t, err)
}

func (s *scene) refuses(class fault.Class, phrase string) {
	s.t.Helper()
	_, err := s.cosign()
	expect.Fault(s.t, err, class, phrase)
}

func TestTheFirstSummaryMustLackNothingInSight(t *testing.T) {
	s := newScene(t).seal("b", "11.5")
	s.refuses(fault.Unfinished, "saw when it began")
	s.refuses(fault.Unfinished, "saw when it began")
	s.summarize().cosigns()
}

func TestASummaryMayLagOnlySoLong(t *testing.T) {
	for name, holdBack := range map[string]func(*scene){
		"an entry":    func(s *scene) { s.seal("b", "11.5") },
		"a whole log": func(s *scene) { s.site.Log(1).Seal(archives.Reading("b", 0, "11.5")).Commit() },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.cosigns()
			older := archives.States(s.log)
			holdBack(s)
			s.cosigns()
			s.clock.Advance(DefaultMaxLag)
			s.register.Summarize(older)
			s.cosigns()
			s.clock.Advance(time.Second)
			s.register.Summarize(older)
			s.refuses(fault.Unfinished, "is stale")
		})
	}
}

// The auditor keeps few sightings, which may make it refuse a little early but never late.
func TestStalenessIsAsIfEverySightingWereKept(t *testing.T) {
	testenv.Check(t, func(r *rapid.T) {
		m, now := memory{Seen: map[string][]sighting{}}, archives.Start
		log := format.LogID{Pipeline: archives.Pipeline, Topic: "readings"}
		var times []time.Time
		seenBy := func(at time.Time) int64 {
			return int64(sort.Search(len(times), func(i int) bool { return !times[i].Before(at) }))
		}
		for _, seconds := range rapid.SliceOfN(rapid.IntRange(0, 900), 1, 40).Draw(r, "pauses") {
			now = now.Add(time.Duration(seconds) * time.Second)
			times = append(times, now)
			head := format.Head{Log: log, Size: int64(len(times))}
			m.see(format.SignedHead{Head: head, Note: head.Text() + "\n— key AAAAAAAA\n"}, now, DefaultMaxLag)
			kept, required := m.Seen[log.Origin()], int64(0)
			if i := due(kept, now, DefaultMaxLag); i >= 0 {
				required = kept[i].head().Size
			}
			limit := now.Add(-DefaultMaxLag)
			if required < seenBy(limit) || required > seenBy(limit.Add(DefaultMaxLag/sightingsPerLag)) || len(kept) > sightingsPerLag+2 {
				r.Fatalf("it requires size %d and keeps %d sightings, after those at %v", required, len(kept), times)
			}
		}
	})
}

func TestAnotherHistoryIsAFailureForGood(t *testing.T) {
	for name, c := range map[string]struct {
		rewrite func(*scene)
		says    string
	}{
		"a shorter register":           {func(*scene) {}, "register ends at size 2"},
		"a fork of the same size":      {func(s *scene) { s.seal("b", "5").summarize() }, "history was rewritten"},
		"a longer fork":                {func(s *scene) { s.seal("b", "5").summarize().seal("c", "5").summarize() }, "history was rewritten"},
		"a cut of what was only seen":  {func(s *scene) { s.seal("b", "11.5").summarize() }, "rolled back"},
		"a fork of what was only seen": {func(s *scene) { s.seal("b", "11.5").summarize().seal("c", "5").summarize() }, "not consistent"},
		"another log under the summary": {func(s *scene) {
			s.register.Summarize(archives.States(newScene(s.t).seal("b", "11.5").log))
			s.seal("b", "5").seal("c", "12")
		}, "not consistent"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t).seal("b", "11.5").summarize().cosignsThenSees("c", "12")
			honest := s.config.Catalog
			c.rewrite(s.rewrite())
			s.refuses(fault.Evidence, c.says)
			s.config.Catalog = honest
			s.refuses(fault.Evidence, "found a failure")
		})
	}
}

// cosignsThenSees has the auditor cosign, and then see a window that no summary has.
func (s *scene) cosignsThenSees(station, temperature string) *scene {
	s.cosigns()
	s.seal(station, temperature).cosigns()
	return s
}

func TestOnlyAHeadThatEndsInASummaryIsCosigned(t *testing.T) {
	s := newScene(t)
	s.cosigns()
	s.site.Signer = archives.Key(2)
	fenced := archives.States(s.log.Commit())
	s.site.Signer = archives.Key(1)
	s.register.HandOver(fenced, archives.Key(2), false)
	s.refuses(fault.Unfinished, "does not end in a summary")
	s.seal("b", "2").summarize().cosigns()
}

// The files in testdata are generated, by an auditor that has cosigned a new scene and then seen station b.
func TestAStoredFileStillBindsItsAuditor(t *testing.T) {
	s, dir := newScene(t).seal("b", "2"), t.TempDir()
	expect.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	s.config.KeyPath = filepath.Join(dir, "auditor.key")
	path := memoryPath(s.config.KeyPath, archives.Pipeline)
	expect.NoError(t, testenv.Must(readMemory(path, archives.Pipeline)).write(path))
	testenv.Golden(t, "testdata/auditor.weather.json", testenv.Must(os.ReadFile(path)))
	testenv.Golden(t, "testdata/summary.cosignature", testenv.Must(s.cosign()).Encode())
	s.clock.Advance(DefaultMaxLag + time.Second)
	s.refuses(fault.Unfinished, "is stale")
	s.summarize().register.Remove(register.Removal{}, archives.Erasure("a", archives.Every, s.log))
	s.log.Stub(1)
	s.summarize().cosigns()
}

func TestTheDurableFileHasOneUserAndIsNeverGuessedAt(t *testing.T) {
	s := newScene(t).cosignsThenSees("b", "2")
	running := testenv.Must(Open(s.config))
	s.refuses(fault.Usage, "another process")
	expect.NoError(t, running.Close())

	path := memoryPath(s.config.KeyPath, archives.Pipeline)
	data := string(testenv.Must(os.ReadFile(path)))
	for _, damaged := range []string{"", "{}", data[:len(data)/2], strings.Replace(data, `\n2\n`, `\n1\n`, 1)} {
		expect.NoError(t, os.WriteFile(path, []byte(damaged), 0o600))
		s.refuses(fault.Unfinished, "is damaged")
	}
}

func TestASummaryFromTheFutureWaitsForItsTime(t *testing.T) {
	s := newScene(t)
	s.register.Ahead = 60 * 24 * time.Hour
	s.summarize().refuses(fault.Unfinished, "in the future")
	s.clock.Advance(s.register.Ahead)
	s.cosigns()
}
