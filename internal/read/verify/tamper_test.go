package verify_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// victim is an honest archive of so many windows, and the one that a tamperer picks.
type victim struct {
	*archives.Site
	log     *archives.Log
	windows int
	station string
	pack    string // the file that holds station's payload
	segment string
}

func (v victim) line(minute int, temperature string) string {
	return reading(v.station, minute, temperature) + "\n"
}

// moved is the finding about later payloads in the pack, if there are any.
func (v victim) moved(want ...string) []string {
	if v.windows > 1 {
		want = append(want, "altered")
	}
	return want
}

// tampers returns, for each way to tamper, the findings that it must cause.
var tampers = map[string]func(*testing.T, victim) []string{
	"a temperature changed": func(t *testing.T, v victim) []string {
		edit(t, v.pack, replace(v.line(10, "2.5"), v.line(10, "2.6")))
		return []string{"altered " + v.station}
	},
	"a temperature changed to a longer one": func(t *testing.T, v victim) []string {
		edit(t, v.pack, replace(v.line(10, "2.5"), v.line(10, "-12.5")))
		return v.moved("altered " + v.station)
	},
	"a line added": func(t *testing.T, v victim) []string {
		edit(t, v.pack, replace(v.line(10, "2.5"), v.line(5, "9")+v.line(10, "2.5")))
		return v.moved("altered " + v.station)
	},
	"a line added after a window's last": func(t *testing.T, v victim) []string {
		edit(t, v.pack, replace(v.line(20, "3.5"), v.line(20, "3.5")+v.line(30, "9")))
		return v.moved("altered " + v.station)
	},
	"a line repeated before a window's first": func(t *testing.T, v victim) []string {
		edit(t, v.pack, replace(v.line(0, "1.5"), v.line(0, "1.5")+v.line(0, "1.5")))
		return []string{"altered " + v.station, "altered"}
	},
	"a line repeated": func(t *testing.T, v victim) []string {
		edit(t, v.pack, replace(v.line(10, "2.5"), v.line(10, "2.5")+v.line(10, "2.5")))
		return v.moved("altered " + v.station)
	},
	"a line removed": func(t *testing.T, v victim) []string {
		edit(t, v.pack, replace(v.line(20, "3.5"), ""))
		return v.moved("altered " + v.station)
	},
	"lines reordered": func(t *testing.T, v victim) []string {
		edit(t, v.pack, replace(v.line(0, "1.5")+v.line(10, "2.5"), v.line(10, "2.5")+v.line(0, "1.5")))
		return []string{"altered " + v.station}
	},
	"bytes after the last payload": func(t *testing.T, v victim) []string {
		edit(t, v.pack, func(s string) string { return s + "\n" })
		return []string{"altered"}
	},
	"a pack emptied": func(t *testing.T, v victim) []string {
		edit(t, v.Path(v.log.Segments[0].Pack), func(string) string { return "" })
		return each(finding.Missing, 0, min(5, v.windows))[1:]
	},
	"a pack removed": func(t *testing.T, v victim) []string {
		remove(t, v.Path(v.log.Segments[0].Pack))
		return each(finding.Missing, 0, min(5, v.windows))[1:]
	},
	"a mean changed in a segment": func(t *testing.T, v victim) []string {
		edit(t, v.segment, carefully(func(s string) string {
			before, _, _ := strings.Cut(s, `"station":"`+v.station+`"`)
			at := strings.LastIndex(before, `"mean":"2.5"`)
			return s[:at] + `"mean":"2.4"` + s[at+len(`"mean":"2.5"`):]
		}))
		return []string{"altered", "altered " + v.station}
	},
	"a signature changed": func(t *testing.T, v victim) []string {
		edit(t, v.segment, carefully(func(s string) string {
			at := strings.Index(s, "— epochseal ") + 40
			return s[:at] + strings.Repeat("A", 8) + s[at+8:]
		}))
		return []string{"altered"}
	},
	"a wrong aggregate under a valid signature": func(_ *testing.T, v victim) []string {
		v.log.Seal(reading("x", 0, "1")).Falsify(wrongMean).Commit().Anchor()
		return []string{"invalid x"}
	},
	"a record dropped by an amendment": func(_ *testing.T, v victim) []string {
		dropRecordInAmendment(v.log, "x").Commit().Anchor()
		return []string{"invalid x"}
	},
	"two neighboring segments removed": func(t *testing.T, v victim) []string {
		n := int64(len(v.log.Segments))
		for _, station := range []string{"x", "y", "z"} {
			v.log.Seal(reading(station, 0, "1")).Commit().Anchor()
		}
		remove(t, v.Path(v.log.ID.SegmentName(n)), v.Path(v.log.ID.SegmentName(n+1)))
		return []string{"missing", "missing x", "missing y"}
	},
	"the newest segment removed": func(t *testing.T, v victim) []string {
		remove(t, v.Path(v.log.ID.SegmentName(v.log.Last().Number)))
		if v.windows == 1 {
			return each(finding.Missing, 0, 1)
		}
		return each(finding.RolledBack, v.windows-5, v.windows)
	},
	"a newest segment without entries removed": func(t *testing.T, v victim) []string {
		v.log.Next += 3
		remove(t, v.Path(v.log.ID.SegmentName(v.log.Commit().Anchor().Last().Number)))
		return []string{"rolled-back"}
	},
	"a whole log removed": func(t *testing.T, v victim) []string {
		v.Log(1).Seal(reading("x", 0, "1")).Commit().Anchor()
		remove(t, v.Path(v.log.ID.Folder()))
		return each(finding.Missing, 0, v.windows)
	},
	"the whole archive removed": func(t *testing.T, v victim) []string {
		remove(t, v.Path(""))
		return each(finding.Missing, 0, v.windows)
	},
	"an older archive restored": func(t *testing.T, v victim) []string {
		backup := t.TempDir()
		copyFolder(t, backup, v.Path(""))
		v.log.Seal(reading(v.station, 30, "4")).Commit().Anchor()
		remove(t, v.Path(""))
		copyFolder(t, v.Path(""), backup)
		return []string{"rolled-back", "rolled-back " + v.station}
	},
	"everything resealed with another key": func(t *testing.T, v victim) []string {
		reseal(t, v.Site, archives.Key(2), func(log *archives.Log) { fill(log, v.windows, false) })
		return []string{"wrong-key"}
	},
	"history rewritten with the same key": func(t *testing.T, v victim) []string {
		reseal(t, v.Site, v.Signer, func(log *archives.Log) {
			last := fmt.Sprint("s", v.windows-1)
			fill(log, v.windows-1, false).Seal(reading(last, 0, "9"), reading(last, 10, "9"), reading(last, 20, "9")).Commit()
		})
		return each(finding.Forked, v.windows-1, v.windows)
	},
	"a forked head on the ledger": func(_ *testing.T, v victim) []string {
		head := v.log.Last().Head.Head
		head.Root[0]++
		v.Publish(ledger.HeadItem(testenv.Must(head.Sign(v.Signer))))
		return []string{"forked"}
	},
	"a forked head that ends within a segment": func(_ *testing.T, v victim) []string {
		v.Publish(ledger.HeadItem(testenv.Must(format.Head{Log: v.log.ID, Size: 1}.Sign(v.Signer))))
		return []string{"forked"}
	},
}

func copyFolder(t *testing.T, to, from string) {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		t.Fatal(err)
	}
}

// reseal replaces the site's archive, and leaves its ledger.
func reseal(t *testing.T, site *archives.Site, signer keyfile.Signer, build func(*archives.Log)) {
	other := archives.New(t)
	other.Signer = signer
	build(other.Log(0))
	remove(t, site.Path(""))
	copyFolder(t, site.Path(""), other.Path(""))
}

func TestTampering(t *testing.T) {
	for name, tamper := range tampers {
		for _, windows := range []int{1, 25} {
			t.Run(fmt.Sprint(name, " among ", windows), func(t *testing.T) {
				t.Parallel()
				site, log := stream(t, windows)
				check(t, options(site), fault.None)
				segment := log.Segments[windows/2/5]
				v := victim{site, log, windows, fmt.Sprint("s", windows/2), site.Path(segment.Pack), site.Path(log.ID.SegmentName(segment.Number))}
				check(t, options(site), fault.Evidence, tamper(t, v)...)
			})
		}
	}
}

func TestAnyFlippedByte(t *testing.T) {
	site := archives.New(t)
	log := site.Log(0).Seal(reading("a", 0, "1"), reading("a", 1, "2")).Reject("?").Commit()
	o := options(site)
	o.Ledger = nil
	stride := 11
	if testenv.Thorough() {
		stride = 1
	}
	flipEach(t, site, log, o, stride)
}

func TestFlippedBytesAmong25(t *testing.T) {
	site, log := stream(t, 25)
	flipEach(t, site, log, options(site), 311)
}

// flipEach flips a bit in every stride-th byte of every pack and segment. In a pack, the
// one finding must be about the entry that owns the byte.
func flipEach(t *testing.T, site *archives.Site, log *archives.Log, o verify.Options, stride int) {
	for _, s := range log.Segments {
		for _, object := range []string{s.Pack, log.ID.SegmentName(s.Number)} {
			data, file := testenv.Must(os.ReadFile(site.Path(object))), testenv.Must(os.OpenFile(site.Path(object), os.O_WRONLY, 0))
			for i := 0; i < len(data); i += stride {
				testenv.Must(file.WriteAt([]byte{data[i] ^ 1<<(i%8)}, int64(i)))
				report := testenv.Must(verify.Run(t.Context(), o))
				testenv.Must(file.WriteAt(data[i:i+1], int64(i)))
				found := report.Findings()
				if report.Verdict() != finding.Failed || !slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Kind == finding.Altered && f.Object == object }) {
					t.Fatalf("%s, byte %d: %v", object, i, found)
				}
				if object != s.Pack {
					continue
				}
				owner := slices.IndexFunc(s.Entries, func(e format.Entry) bool { return e.Payload.Offset+e.Payload.Bytes > int64(i) })
				if len(found) != 1 || *found[0].Index != s.Entries[owner].Index {
					t.Fatalf("%s, byte %d, of entry %d: %v", object, i, s.Entries[owner].Index, found)
				}
			}
			file.Close()
		}
	}
	check(t, o, fault.None)
}

func TestSeveralEditsInOnePackNameOnlyTheirWindows(t *testing.T) {
	site := archives.New(t)
	log := site.Log(0)
	for i := range 200 {
		log.Seal(reading(fmt.Sprint("s", i), 0, "1.5"), reading(fmt.Sprint("s", i), 1, "2.5"))
	}
	pack := site.Path(log.Commit().Anchor().Last().Pack)
	edit(t, pack, replace(reading("s10", 0, "1.5"), reading("s10", 0, "11.5")))
	edit(t, pack, replace(reading("s50", 0, "1.5")+"\n", ""))
	edit(t, pack, replace(reading("s51", 1, "2.5"), reading("s51", 1, "2")))
	report := check(t, options(site), fault.Evidence, "altered", "altered s10", "altered s50", "altered s51")
	if found := report.Findings(); len(found) != 4 || !strings.Contains(found[0].Detail, "187 payloads intact, but moved") {
		t.Errorf("findings: %v", found)
	}
}

func TestResealingFailsWithoutAPinnedKeyToo(t *testing.T) {
	site, _ := stream(t, 25)
	reseal(t, site, archives.Key(2), func(log *archives.Log) { fill(log, 25, false) })
	o := options(site)
	o.Keys, o.Pinned = []string{archives.Key(2).Public, site.Signer.Public}, false
	check(t, o, fault.Evidence, "wrong-key")
	o.Filter = at("s7", 0)
	check(t, o, fault.Evidence, "wrong-key")
}

func TestRemovedWindowsAreTheOnlyOnesBlamed(t *testing.T) {
	site := archives.New(t)
	log := site.Log(0)
	payloads := make([]string, 30)
	for i := range payloads {
		var records []string
		for minute := range 100 {
			records = append(records, reading(fmt.Sprint("s", i), minute, "1.5"))
		}
		log.Seal(records...)
		payloads[i] = strings.Join(records, "\n") + "\n"
	}
	pack := site.Path(log.Reject("junk").Commit().Anchor().Last().Pack)
	for _, i := range []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 25} {
		edit(t, pack, replace(payloads[i], ""))
	}
	check(t, options(site), fault.Evidence, append(each(finding.Altered, 2, 12), "altered s25")...)
}
