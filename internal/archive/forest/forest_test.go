package forest_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/forest"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

var stationNames = []string{"a", "b", "c", "d", "e"}

var anyValue = rapid.SampledFrom([]string{"", "null", "-999", `"-999.0"`, `"warm"`, "0", "4.5", "-0.1", `"8.25"`, "1e+21", "1e-30", "999999999999999900"})

// Times crowd on a few instants, on the bounds of slots, and at the ends of the calendar.
var anyTime = rapid.Custom(func(t *rapid.T) time.Time {
	base := rapid.SampledFrom([]time.Time{
		archives.Start, archives.Start, archives.Start, archives.Start.AddDate(0, 0, 9), time.Unix(-3600, 0).UTC(), time.Date(2, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9997, 1, 1, 0, 0, 0, 0, time.UTC),
	}).Draw(t, "base")
	step := rapid.SampledFrom([]time.Duration{5 * time.Minute, 3 * time.Hour}).Draw(t, "step")
	return base.Add(step*time.Duration(rapid.IntRange(0, 20).Draw(t, "steps")) + rapid.SampledFrom([]time.Duration{0, 0, 0, -1, 1}).Draw(t, "nanoseconds"))
})

var anyReading = rapid.Custom(func(t *rapid.T) reading {
	return reading{rapid.SampledFrom(stationNames).Draw(t, "station"), anyTime.Draw(t, "time"), [2]string{anyValue.Draw(t, "humidity"), anyValue.Draw(t, "temperature")}}
})

// pipeline does the same to a handmade archive and to the model.
type pipeline struct {
	model
	site     *archives.Site
	logs     []*archives.Log
	register *archives.Register
	known    []reading
	inLog    map[string]bool
}

func newPipeline(t testing.TB, window time.Duration) *pipeline {
	p := &pipeline{model: model{map[reading]bool{}, map[exclusion]bool{}, map[stationSlot]bool{}}, site: archives.New(t), inLog: map[string]bool{}}
	p.site.Catalog.Archive = new(memstore.Archive)
	p.site.Profile.WindowMillis, p.site.Profile.Missing = window.Milliseconds(), []string{"-999"}
	p.logs = []*archives.Log{p.site.Log(0).Commit(), p.site.Log(1).Commit()}
	p.register = p.site.Register().Start(nil).Index(fields...)
	return p
}

func (p *pipeline) seal(log int, r reading) {
	if key := fmt.Sprint(log, r); !p.inLog[key] {
		p.logs[log].Seal(r.text())
		p.inLog[key], p.sealed[r], p.known = true, true, append(p.known, r)
	}
}

func (p *pipeline) summarize() register.IndexRoot {
	return *p.register.Summarize(archives.States(p.logs[0].Commit(), p.logs[1].Commit())).Last().Entry.Summary.Index
}

func (p *pipeline) step(t *rapid.T) {
	r, log := anyReading.Draw(t, "reading"), rapid.IntRange(0, 1).Draw(t, "log")
	action := rapid.SampledFrom([]string{"seal", "seal", "seal", "repeat", "contradict", "commit", "correct", "undo", "summarize", "remove"}).Draw(t, "action")
	old := r
	if len(p.known) > 0 && rapid.IntRange(0, 9).Draw(t, "known") > 0 {
		old = rapid.SampledFrom(p.known).Draw(t, "old")
	}
	switch action {
	case "seal":
		p.seal(log, r)
	case "repeat":
		p.seal(log, old)
	case "contradict":
		p.seal(log, reading{old.station, old.time, r.values})
	case "commit":
		p.logs[log].Commit()
	case "correct":
		field := rapid.SampledFrom([]string{"", fields[0], fields[1], "other"}).Draw(t, "field")
		p.excluded[exclusion{old, field, p.register.Correct(register.Correction{Field: field}, old.text()).Last().Index()}] = true
		p.known = append(p.known, old)
	case "undo":
		if all := slices.SortedFunc(maps.Keys(p.excluded), func(a, b exclusion) int { return cmp.Compare(a.entry, b.entry) }); len(all) > 0 {
			e := rapid.SampledFrom(all).Draw(t, "undone")
			p.register.Correct(register.Correction{Field: e.field, Undoes: e.entry}, e.text())
			delete(p.excluded, e)
		}
	case "summarize":
		p.summarize()
	case "remove":
		if p.site.Profile.Window() < 30*time.Hour && rapid.Bool().Draw(t, "really") {
			p.remove(old, rapid.Bool().Draw(t, "erase"))
		}
	}
}

// remove erases the window of a reading, or has all windows expire that ended by its time.
func (p *pipeline) remove(r reading, erase bool) {
	p.summarize()
	profile, at := p.site.Profile, record.MillisOf(r.time)
	if erase {
		p.register.Remove(register.Removal{}, archives.Erasure(r.station, func(w *format.Window) bool { return w.Start == profile.WindowStart(at) }, p.logs...))
	} else {
		p.register.Remove(register.Removal{Before: at.Time().UTC()}, register.Removed{})
	}
	for sealed := range p.sealed {
		start := profile.WindowStart(record.MillisOf(sealed.time))
		if end := profile.WindowEnd(start); erase && sealed.station == r.station && start == profile.WindowStart(at) || !erase && end <= at {
			for slot := index.SlotOf(record.InstantOf(start.Time())); index.SlotStart(slot).Millis() < end; slot++ {
				p.removed[stationSlot{sealed.station, slot}] = true
			}
		}
	}
}

func (p *pipeline) tree(t testing.TB, root register.IndexRoot, station string, field int) (*forest.Tree, error) {
	f := testenv.Must(forest.Open(t.Context(), p.site.Catalog, p.site.Catalog.Archive, p.site.Profile, &p.register.Decisions))
	return f.Tree(t.Context(), root, station, fields[field])
}

// This is promise P8. The model knows nothing of windows, logs, order or summaries.
func TestTheIndexIsThatOfThePlainModel(t *testing.T) {
	testenv.CheckSlow(t, 15, func(r *rapid.T) {
		defer forest.Limit(rapid.SampledFrom([]int{1, 1000}).Draw(r, "batch"), rapid.SampledFrom([]int64{100, 1 << 20}).Draw(r, "streamed"))()
		p := newPipeline(t, rapid.SampledFrom([]time.Duration{time.Millisecond, time.Minute, 7 * time.Minute, 2 * time.Hour, 25 * time.Hour, profile.MaxWindow}).Draw(r, "window"))
		for range rapid.IntRange(0, 60).Draw(r, "steps") {
			p.step(r)
		}
		stored := p.summarize()
		anew, err := forest.Compute(t.Context(), p.site.Catalog, new(forest.Memory), p.site.Profile, &p.register.Decisions, forest.State{}, p.register.Last().Logs)
		if want := p.root(); err != nil || stored.Root != want || anew.Root != want {
			r.Fatalf("the root is %x when kept up and %x when computed anew, and the model's is %x; %v", stored.Root, anew.Root, want, err)
		}
		for range 5 {
			near, field, height := anyReading.Draw(r, "near"), rapid.IntRange(0, 1).Draw(r, "field"), rapid.IntRange(0, index.Top.Height).Draw(r, "height")
			tree := testenv.Must(p.tree(t, stored, near.station, field))
			if (tree == nil) != new(p.figures(near.station, field, index.Top)).Empty() {
				r.Fatalf("the tree of station %s is %v", near.station, tree)
			} else if tree == nil {
				continue
			}
			place := index.Place{Height: height, Position: index.SlotOf(record.InstantOf(near.time)) >> height}
			if got, want := testenv.Must(tree.Node(t.Context(), place)), p.node(near.station, field, place); got.Hash != want.Hash || !got.Figures.Fit(place) {
				r.Fatalf("the node is %+v, and the model's is %+v", got, want)
			}
			top := index.DirectoryRoot(index.IDOf(fields[field]), testenv.Must(tree.Node(t.Context(), index.Top)).Hash, tree.FieldPath)
			if index.DirectoryRoot(index.IDOf(near.station), top, tree.StationPath) != format.Hash(stored.Root) {
				r.Fatal("the tree's paths do not lead to the root")
			}
		}
	})
}

// onDisk returns a pipeline in a folder, with a day of one station's readings in its index.
func onDisk(t *testing.T) (*archives.Site, *archives.Log, *archives.Register) {
	site := archives.New(t)
	log := site.Log(0)
	for hour := 0; hour < 24; hour += 2 {
		log.Seal(archives.Reading("a", 60*hour, "4.5"))
	}
	return site, log, site.Register().Start(nil).Index("temperature").Summarize(archives.States(log.Commit()))
}

// Someone who can write to the archive must not get a writer to sign figures of their choosing.
func TestNoAlteredByteOfAFileGetsIntoTheNextIndex(t *testing.T) {
	site, log, r := onDisk(t)
	before, logs := forest.StateOf(r.Last()), archives.States(log.Seal(archives.Reading("a", 121, "5")).Commit())
	compute := func(store forest.Files, before forest.State) (format.HexHash, error) {
		root, err := forest.Compute(t.Context(), site.Catalog, store, site.Profile, &r.Decisions, before, logs)
		return root.Root, err
	}
	want := testenv.Must(compute(new(forest.Memory), forest.State{}))
	path := testenv.Must(filepath.Glob(site.Path("weather/index/*/*.nodes")))[0]
	data := testenv.Must(os.ReadFile(path))
	for i := 0; i < len(data); i += 3 {
		var store forest.Memory
		altered := slices.Clone(data)
		altered[i] ^= 1
		expect.NoError(t, store.Create(t.Context(), strings.TrimPrefix(path, site.Path("")+"/"), bytes.NewReader(altered), int64(len(altered))))
		expect.Equal(t, "the root", testenv.Must(compute(&store, before)), want)
	}

	pack := site.Path(log.Segments[0].Pack)
	expect.NoError(t, os.WriteFile(pack, bytes.Replace(testenv.Must(os.ReadFile(pack)), []byte("4.5"), []byte("4.6"), 1), 0o644))
	for _, streamed := range []int64{0, 1 << 20} {
		restore := forest.Limit(1000, streamed)
		_, err := compute(site.Catalog.Archive, before)
		restore()
		expect.Fault(t, err, fault.Evidence, "lacks the payload that was sealed")
	}
}

func TestSegmentsOfAnotherHistoryAreNotIndexed(t *testing.T) {
	site, _, r := onDisk(t)
	logs := slices.Clone(r.Last().Logs)
	logs[0].Root[0]++
	_, err := forest.Compute(t.Context(), site.Catalog, new(forest.Memory), site.Profile, &r.Decisions, forest.State{}, logs)
	expect.Fault(t, err, fault.Evidence, "do not lead to its head")
}

// counted counts what is read and written.
type counted struct {
	archive.Store
	opened, written int64
}

func (c *counted) Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	c.opened++
	return c.Store.Open(ctx, name, offset, length)
}

func (c *counted) Create(ctx context.Context, name string, content io.Reader, size int64) error {
	c.written += size
	return c.Store.Create(ctx, name, content, size)
}

func TestAnUpdateCostsLittleMoreAfterALongHistory(t *testing.T) {
	cost := func(windows int) *counted {
		p := newPipeline(t, 2*time.Hour)
		for i := range windows + 1 {
			p.seal(0, reading{"a", archives.Start.Add(time.Duration(i) * 2 * time.Hour), [2]string{"1", "2"}})
			if i == windows-1 {
				p.summarize()
			}
		}
		logs, store := archives.States(p.logs[0].Commit(), p.logs[1]), &counted{Store: p.site.Catalog.Archive}
		testenv.Must(forest.Compute(t.Context(), archive.Catalog{Archive: store, Pipeline: archives.Pipeline}, store, p.site.Profile, &p.register.Decisions, forest.StateOf(p.register.Last()), logs))
		return store
	}
	if short, long := cost(21), cost(2001); long.opened > 2*short.opened || long.written > 2*short.written {
		t.Errorf("an update read %d times and wrote %d bytes after a long history, and %d and %d after a short one", long.opened, long.written, short.opened, short.written)
	}
}
