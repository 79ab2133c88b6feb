package verify_test

import (
	"fmt"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// hourly has one segment for each of ten windows of station a, beside a window of station b.
func hourly(site *archives.Site, temperature string) *archives.Log {
	log := site.Log(0)
	for i := range 10 {
		log.Seal(reading("a", i*120, temperature)).Seal(reading("b", i*120, "0")).Commit()
	}
	return log
}

func TestOneWindowReadsNoOtherPayload(t *testing.T) {
	site := archives.New(t)
	log := hourly(site, "1").Seal(reading("a", 5*120+1, "2")).Commit().Anchor()
	for _, s := range log.Segments[:10] {
		edit(t, site.Path(s.Pack), replace(`"temperature":0`, `"temperature":10`))
	}
	o, spy := spied(site)
	o.Filter, o.RequireAnchored = at("a", 5*120+77), true
	// Revision 0 is read again to be compared with revision 1.
	first, second := log.Segments[5].Entries[0].Payload.Bytes, log.Last().Entries[0].Payload.Bytes
	if got := check(t, o, fault.None).Summary(); got.Windows != 1 || got.Revisions != 2 || spy.bytes.Load() != 2*first+second {
		t.Errorf("read %d bytes of payloads for %+v", spy.bytes.Load(), got)
	}
	o.Filter = at("b", 5*120)
	check(t, o, fault.Evidence, "altered b")
}

func TestFilteredRunsSeeTampering(t *testing.T) {
	for name, tamper := range map[string]func(*testing.T, *archives.Site, *archives.Log) []string{
		"an amendment hidden by its segment's span": func(t *testing.T, site *archives.Site, log *archives.Log) []string {
			log.Seal(reading("a", 5*120+1, "2")).Commit().Anchor()
			edit(t, site.Path(log.ID.SegmentName(10)), carefully(replace(`["a","a"]`, `["z","z"]`)))
			return []string{"altered", "altered a"}
		},
		"an amendment rolled back": func(t *testing.T, site *archives.Site, log *archives.Log) []string {
			remove(t, site.Path(log.ID.SegmentName(log.Seal(reading("a", 5*120+1, "2")).Commit().Anchor().Last().Number)))
			return []string{"rolled-back", "rolled-back a"}
		},
		"the window's segment removed": func(t *testing.T, site *archives.Site, log *archives.Log) []string {
			remove(t, site.Path(log.ID.SegmentName(5)))
			return []string{"missing"}
		},
		"the window's segment from another history": func(t *testing.T, site *archives.Site, log *archives.Log) []string {
			graft(t, site, log, 5)
			return []string{"forked"}
		},
		"all up to the window from another history": func(t *testing.T, site *archives.Site, log *archives.Log) []string {
			graft(t, site, log, 0, 1, 2, 3, 4, 5)
			return []string{"forked"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			site := archives.New(t)
			log := hourly(site, "1")
			site.Publish(ledger.HeadItem(log.Last().Head))
			o := options(site)
			o.Filter = at("a", 5*120)
			check(t, o, fault.None, "not-read")
			check(t, o, fault.Evidence, tamper(t, site, log)...)
		})
	}
}

// graft replaces segments with those of a log that the same key signed, with other temperatures.
func graft(t *testing.T, site *archives.Site, log *archives.Log, numbers ...int64) {
	other := archives.New(t)
	hourly(other, "9")
	copyFolder(t, site.Path("weather/packs"), other.Path("weather/packs"))
	for _, n := range numbers {
		name := log.ID.SegmentName(n)
		edit(t, site.Path(name), func(string) string { return read(other.Path(name)) })
	}
}

func BenchmarkRun(b *testing.B) {
	for _, perWindow := range []int{12, 1000} {
		site := archives.New(b)
		log, records := site.Log(0), make([]string, perWindow)
		for station := range 120_000 / perWindow {
			for i := range records {
				records[i] = reading(fmt.Sprint("s", station), i%120, fmt.Sprint(i, ".5"))
			}
			log.Seal(records...)
		}
		site.Publish(ledger.HeadItem(log.Commit().Last().Head))
		b.Run(fmt.Sprint(perWindow, " records a window"), func(b *testing.B) {
			for b.Loop() {
				if err := testenv.Must(verify.Run(b.Context(), options(site))).Err(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/120_000, "ns/record")
		})
	}
}
