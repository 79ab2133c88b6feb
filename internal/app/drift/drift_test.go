package drift

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/messages"
)

// feed makes up the segments of one log.
type feed struct {
	history
	now    time.Time
	offset int64
}

func newFeed() *feed {
	f := new(feed)
	f.commit(format.Entry{Profile: new(format.ProfileEntry)})
	return f
}

func (f *feed) commit(entries ...format.Entry) {
	segment := &format.Segment{Entries: entries}
	segment.ReadTo, segment.Head.Settled = f.offset, f.offset
	f.add(segment, f.now)
}

// messages commits n of them, of which rejects picks the rejects.
func (f *feed) messages(n int, rejects func(i int) bool) {
	var entry format.Rejects
	for i := range n {
		if rejects(i) {
			if entry.RecordCount++; entry.RecordCount == 1 {
				entry.OffsetStart = f.offset
			}
		}
		f.offset++
	}
	if entry.RecordCount == 0 {
		f.commit()
	} else {
		f.commit(format.Entry{Rejects: &entry})
	}
}

func none(int) bool                { return false }
func all(int) bool                 { return true }
func every(nth int) func(int) bool { return func(i int) bool { return i%nth == nth-1 } }

// window has twelve readings, of which count have the field t.
func window(station string, count int) format.Entry {
	return format.Entry{Window: &format.Window{Key: record.Key{Station: station}, End: 7_200_000,
		Content: format.Content{Records: 12, Aggregates: fmt.Appendf(nil, `{"never":{"count":0},"t":{"count":%d}}`, count)}}}
}

func warnings(feeds ...*feed) []Warning {
	var logs []findings
	for _, f := range feeds {
		logs = append(logs, f.findings())
	}
	return warningsOf("topic", logs)
}

func TestAJumpInRejectsWarnsUntilItEnds(t *testing.T) {
	f := newFeed()
	f.messages(10_000, every(100))
	f.messages(10_000, every(50))
	expect.Equal(t, "after a small rise", warnings(f), nil)
	for round := range 2 {
		for range 100 {
			f.messages(10_000, every(5))
		}
		expect.Equal(t, fmt.Sprint("in jump ", round), warnings(f), []Warning{{RejectsJumped, "topic", "", 200_000, 999_996}})
		f.messages(300, every(100))
		expect.Equal(t, "after it", warnings(f), nil)
	}
}

func TestFewRejectsWarnOnlyWhereTheyStandOut(t *testing.T) {
	quiet := []*feed{newFeed(), newFeed(), newFeed()}
	for _, f := range quiet {
		expect.Equal(t, "below three rejects", warnings(quiet...), nil)
		f.messages(1, none)
		f.messages(1, all)
	}
	expect.Equal(t, "a quiet topic", warnings(quiet...), []Warning{{RejectsJumped, "topic", "", 3, 3}})

	busy := newFeed()
	busy.messages(10_000, func(i int) bool { return i/5 == 1000 })
	expect.Equal(t, "a busy topic", warnings(busy), nil)

	unreadable := newFeed()
	unreadable.messages(5, all)
	expect.Equal(t, "a topic that is rejected whole", len(warnings(unreadable)), 1)
}

func TestLostOffsetsAreNoMessages(t *testing.T) {
	f := newFeed()
	f.messages(100, none)
	f.messages(50, all)
	f.offset += 1000
	f.commit(format.Entry{Gap: &format.Gap{OffsetEnd: f.offset - 1}})
	expect.Equal(t, "warnings", warnings(f), []Warning{{RejectsJumped, "topic", "", 50, 50}})
}

func TestASteadyShareOfRejectsIsNoJump(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, share := range []float64{.001, .01, .1, .3, .5} {
		for _, size := range []int{1, 10, 300} {
			feeds, rejects := make([]*feed, 8), func(int) bool { return random.Float64() < share }
			for i := range feeds {
				feeds[i] = newFeed()
				feeds[i].messages(2000, rejects)
			}
			for i := range 1000 {
				feeds[i%len(feeds)].messages(size, rejects)
				if got := warnings(feeds...); got != nil {
					t.Fatalf("a share of %v in commits of %d gave %v", share, size, got)
				}
			}
		}
	}
}

func TestWhenAStationLacksAField(t *testing.T) {
	// Each window has the field in all readings (#), in one (1) or in none (.).
	for windows, want := range map[string]bool{
		"#.": true, "###.....": true, "111.": true, "#.#...": true, "1..1..1.....": true,
		"....": false, "###": false, "#.#": false, "#.#..": false, "1....": false, "1..1..1....": false, "..#..": false,
		strings.Repeat(".", 300) + "#" + strings.Repeat(".", 300): true,
	} {
		f := newFeed()
		for _, c := range windows {
			f.commit(window("a", map[rune]int{'#': 12, '1': 1}[c]))
		}
		expect.Equal(t, windows, len(warnings(f)) > 0, want)
	}
}

func TestAFieldIsMissingOnceHalfOfItsStationsLackIt(t *testing.T) {
	one, two := newFeed(), newFeed()
	one.commit(window("a", 12), window("b", 12), window("x", 0), window("y", 0), window("z", 0))
	two.commit(window("c", 12), window("d", 12))
	amendment := window("b", 0)
	amendment.Window.Revision = 1
	one.commit(window("a", 0), amendment, window("x", 0), window("y", 0), window("z", 0))
	expect.Equal(t, "one of four", warnings(one, two), nil)
	two.commit(window("c", 0))
	expect.Equal(t, "two of four", warnings(one, two), []Warning{{FieldMissing, "topic", "t", 2, 4}})
	one.commit(window("a", 12))
	expect.Equal(t, "mended", warnings(one, two), nil)
}

func TestStationsAreBoundedAndSilentOnesMakeRoom(t *testing.T) {
	f := newFeed()
	for i := range 2 * maxStations {
		f.commit(window(fmt.Sprint(i), 12))
	}
	expect.Equal(t, "stations", len(f.fields.stations), maxStations)
	f.now = f.now.Add(25 * time.Hour)
	f.commit(window("new", 12), window("new", 0))
	expect.Equal(t, "warnings", warnings(f), []Warning{{FieldMissing, "topic", "t", 1, 1}})
}

func plainCounts(aggregates []byte) map[string]int64 {
	var parsed map[string]messages.Aggregate
	_ = json.Unmarshal(aggregates, &parsed)
	counted := map[string]int64{}
	for name, a := range parsed {
		counted[name] = a.Count
	}
	return counted
}

func TestCountsAreThoseThatAParserFinds(t *testing.T) {
	name := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "é", `"`, `\`, "}", ",", `:{"count":`, `:{`, "count", ":", "7"}), 1, 4).Draw(t, ""), "")
	})
	rapid.Check(t, func(r *rapid.T) {
		names := rapid.SliceOfNDistinct(name, 0, 4, rapid.ID).Draw(r, "names")
		totals := aggregate.New(names, nil)
		for range rapid.IntRange(0, 15).Draw(r, "records") {
			totals.Add(rapid.SliceOfN(rapid.SampledFrom([][]byte{nil, []byte("1.5"), []byte("2")}), len(names), len(names)).Draw(r, "values"))
		}
		text, got := totals.Append(nil), map[string]int64{}
		for label, count := range counts(text) {
			unquoted, _ := jsontext.AppendUnquote(nil, label)
			got[string(unquoted)] = count
		}
		if want := plainCounts(text); !maps.Equal(got, want) {
			r.Fatalf("%s gave %v, not %v", text, got, want)
		}
	})
}

// BenchmarkCommit shows the cost for each checkpoint, beside that of parsing its aggregates plainly.
func BenchmarkCommit(b *testing.B) {
	totals := aggregate.New([]string{"humidity", "pressure", "temperature"}, nil)
	totals.Add([][]byte{[]byte("60"), []byte("1013.2"), []byte("4.5")})
	for _, stations := range []int{maxStations, 10_000} {
		entries := make([]format.Entry, stations)
		for i := range entries {
			entries[i] = window(fmt.Sprint("station-", i), 0)
			entries[i].Window.Aggregates = totals.Append(nil)
		}
		b.Run(fmt.Sprint(stations, "-stations"), func(b *testing.B) {
			f := newFeed()
			for b.Loop() {
				f.commit(entries...)
				warnings(f)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*stations), "ns/window")
		})
	}
	b.Run("plain-parse", func(b *testing.B) {
		for text := totals.Append(nil); b.Loop(); {
			plainCounts(text)
		}
	})
}
