package file

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/charmap"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func generatedNDJSON(records int) string {
	var out strings.Builder
	for i := range records {
		fmt.Fprintf(&out, `{"time":"2024-01-01T00:00:%02d.%06dZ","station":"s%d","temperature":%d.5,"note":"%080d"}`+"\n", i%60, i%1e6, i%7, i%40, i)
	}
	return out.String()
}

func TestGatherExpandsArguments(t *testing.T) {
	folder := t.TempDir()
	archive := zipped("Metadaten_Parameter.txt", "x", "produkt_a.txt", plainCSV, "produkt_b.txt", plainNDJSON)
	for name, content := range map[string]string{
		"b.CSV": plainCSV, "a/x.zip": archive, "empty.csv": "", "README.txt": "hello", ".hidden.csv": "x", "out/ledger.log": "x", "plot.png": "x",
	} {
		testenv.Must(0, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o755))
		testenv.Must(0, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}
	spools := t.TempDir()
	t.Setenv("TMPDIR", spools)
	arguments := Arguments{Paths: []string{folder, "-"}, Stdin: iotest.OneByteReader(strings.NewReader(plainNDJSON)), Except: filepath.Join(folder, "out")}
	set := testenv.Must(Open(t.Context(), arguments, Options{}))

	var got []string
	for _, f := range set.Files {
		if records, _ := canonical(t, f, Options{}); records != plainNDJSON {
			t.Errorf("%s gives %s", f.Name, records)
		}
		got = append(got, fmt.Sprint(filepath.ToSlash(strings.TrimPrefix(f.Name, folder)), " ", f.Import().Member, " ", f.Import().SHA256))
	}
	hash := func(content string) string { return hex.EncodeToString(new(sha256.Sum256([]byte(content)))[:]) }
	want := []string{"/a/x.zip:produkt_a.txt 1 " + hash(archive), "/a/x.zip:produkt_b.txt 2 " + hash(archive), "/b.CSV 0 " + hash(plainCSV), "standard input 0 " + hash(plainNDJSON)}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if len(set.Skipped) != 4 {
		t.Errorf("skipped %q, want the README, the metadata, the picture and the empty file", set.Skipped)
	}
	if err := set.Close(); err != nil || len(testenv.Must(os.ReadDir(spools))) > 0 {
		t.Errorf("Close: %v, or it left a spool", err)
	}

	_, err := Gather(t.Context(), Arguments{Paths: []string{"-", "-"}, Stdin: strings.NewReader("")})
	requireUsage(t, err, "only once")
	_, err = Gather(t.Context(), Arguments{Paths: []string{filepath.Join(folder, "absent")}})
	requireUsage(t, err, "cannot read")
}

func TestOpenFromAnyOffset(t *testing.T) {
	const records = 16_000 // three chunks
	content := generatedNDJSON(records)
	lines := strings.Split(content, "\n")
	boundaries := func(f *File, from int64) (next []int64) {
		offset := from
		testenv.Must(0, eachChunk(t, f, from, func(chunk *record.Chunk) {
			for _, m := range chunk.Messages {
				if m.Offset != offset || m.Line != offset+1 || string(m.Value) != lines[offset] || m.Origin != nil {
					t.Fatalf("from %d: got %+v at offset %d", from, m, offset)
				}
				offset++
			}
			next = append(next, chunk.Next)
		}))
		if offset != records {
			t.Errorf("from %d: ended at %d", from, offset)
		}
		return next
	}
	f := open(t, content, Options{})
	all := boundaries(f, 0)
	if packed := boundaries(open(t, gzipped(content), Options{}), 0); len(all) != 3 || !slices.Equal(all, packed) {
		t.Errorf("chunks end at %v, and at %v when compressed", all, packed)
	}
	for _, from := range []int64{1, all[0], records - 1, records} {
		if rest := boundaries(f, from); !slices.Equal(rest, all[len(all)-len(rest):]) {
			t.Errorf("from %d chunks end at %v, not as in %v", from, rest, all)
		}
	}
	if done, total := f.Progress(); done != total || total != int64(len(content)) {
		t.Errorf("progress is %d of %d", done, total)
	}
}

func TestPlainNDJSONAllocatesNothingPerRecord(t *testing.T) {
	const records = 20_000
	f := open(t, generatedNDJSON(records), Options{})
	if allocations := testing.AllocsPerRun(2, func() { testenv.Must(0, eachChunk(t, f, 0, func(*record.Chunk) {})) }); allocations > 150 {
		t.Errorf("%v allocations for %d records", allocations, records)
	}
}

func TestChangedFileYieldsNothingChanged(t *testing.T) {
	content := generatedNDJSON(10_000)
	for name, c := range map[string]struct {
		now     string
		wantErr error
	}{
		"edited":   {strings.Replace(content, "00009999", "00008888", 1), errChanged},
		"cut":      {content[:len(content)-1], errChanged},
		"appended": {content + first, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, content, Options{})
			testenv.Must(0, os.WriteFile(f.Name, []byte(c.now), 0o644))
			var read []byte
			err := eachChunk(t, f, 0, func(chunk *record.Chunk) {
				for _, m := range chunk.Messages {
					read = append(append(read, m.Value...), '\n')
				}
			})
			if !errors.Is(err, c.wantErr) || !strings.HasPrefix(content, string(read)) || (len(read) == len(content)) != (err == nil) {
				t.Errorf("read %d of %d bytes, and then %v", len(read), len(content), err)
			}
			if len(c.now) != len(content) && !errors.Is(f.Sniff(t.Context(), Options{}), errChanged) {
				t.Error("Sniff took the changed file")
			}
		})
	}
}

func TestLateEvidenceCounts(t *testing.T) {
	early := strings.Repeat("x;01/02/2024;1,250;"+strings.Repeat("a", 200)+"\n", 3000)
	f := open(t, encoded(charmap.ISO8859_1, "station;time;a;b\n"+early+"x;01/13/2024;0,5;ö\n"), Options{})
	if r := f.Reading; r.TimeFormat != "month-first" || r.Encoding != latin1Name || !slices.Equal(r.DecimalComma, []int{2}) {
		t.Errorf("read as %s", f.stored)
	}
}

func TestLongLinesAreRejectsThatKeepTheirHash(t *testing.T) {
	padded := func(length int) string { return first + strings.Repeat(" ", length-len(first)) }
	long := []string{padded(record.MaxBytes + 1), padded(3 * record.MaxBytes), padded(2 * source.ChunkBytes)}
	records, rejects := canonical(t, open(t, padded(record.MaxBytes)+"\r\n"+long[0]+"\n"+long[1]+"\r\n"+second+"\n"+long[2], Options{}), Options{})
	if records != first+"\n"+second+"\n" || len(rejects) != len(long) {
		t.Fatalf("%d rejects and the records %.300s", len(rejects), records)
	}
	for i, offset := range []int64{1, 2, 4} {
		want := record.Reject{Offset: offset, Line: offset + 1, Reason: record.TooLarge, Data: []byte(long[i][:record.KeptPrefixBytes]),
			Oversize: &record.Oversize{Length: int64(len(long[i])), SHA256: sha256.Sum256([]byte(long[i]))}}
		if diff := cmp.Diff(want, rejects[i]); diff != "" {
			t.Error(diff)
		}
	}
}

func TestLimitsAreRefusedInBoundedMemory(t *testing.T) {
	long := strings.Repeat("a", 3*record.MaxBytes)
	for name, c := range map[string]struct{ content, want string }{
		"row":      {plainCSV + "x,2024-01-13,\"" + long, "line 5 is over 1 MiB"},
		"element":  {"[" + first + ",\n{\"a\":\"" + long + "\"}]", "line 2 is over 1 MiB"},
		"document": {`{"rows":[` + first + `,"` + long + `"]}`, "over 1 MiB"},
		"nesting":  {`{"rows":[` + first + `],` + strings.Repeat(`"a":{`, 100_000), "nested over 64"},
		"columns":  {"station,time" + strings.Repeat(",a", maxColumns) + "\n", "over 2048 columns"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := tryOpen(t, c.content, Options{})
			runtime.ReadMemStats(&after)
			requireUsage(t, err, c.want)
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 100<<20 {
				t.Errorf("allocated %d MiB", allocated>>20)
			}
		})
	}
}

func TestReadingGolden(t *testing.T) {
	var got []byte
	for _, name := range []string{"ndjson", "ndjson some stations", "ndjson local", "array", "document", "gzip", "decimal comma", "footers", "two columns"} {
		s := sameData[name]
		got = append(append(got, open(t, s.content, s.options).Import().Reading...), '\n')
	}
	testenv.Golden(t, "testdata/reading-v1.ndjson", got)
}

func TestUseRefusesOtherReadings(t *testing.T) {
	f := open(t, plainCSV, Options{})
	good := string(f.stored)
	for stored, want := range map[string]fault.Class{
		edited(good, `"version":1`, `"version":3,"new":1`):            fault.Unfinished,
		edited(good, `"version":1`, `"version":1,"new":1`):            fault.Evidence,
		edited(good, `"separator":","`, `"separator":""`):             fault.Evidence,
		edited(good, `["time"]`, `["absent"]`):                        fault.Evidence,
		edited(good, `"UTC"`, `"Local"`):                              fault.Evidence,
		edited(good, `"version":1`, `"version":1,"decimalComma":[3]`): fault.Evidence,
	} {
		if err := f.Use(jsontext.Value(stored)); fault.ClassOf(err) != want {
			t.Errorf("%s: got %v, want class %d", stored, err, want)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const records = 100_000
	for name, content := range map[string]string{
		"ndjson": generatedNDJSON(records),
		"table":  "STATIONS_ID;MESS_DATUM;QN_9;TT_TU;RF_TU;eor\n" + strings.Repeat("       9001;2024010100;    3;   8.7;  89.0;eor\n", records),
	} {
		arguments := Arguments{Paths: []string{write(b, name, content)}}
		f := testenv.Must(Open(b.Context(), arguments, Options{})).Files[0]
		for step, run := range map[string]func(){
			"open": func() { testenv.Must(Open(b.Context(), arguments, Options{})) },
			"read": func() { testenv.Must(0, eachChunk(b, f, 0, func(*record.Chunk) {})) },
		} {
			b.Run(name+"/"+step, func(b *testing.B) {
				for b.Loop() {
					run()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
			})
		}
	}
}
