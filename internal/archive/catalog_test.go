package archive_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// build stores segments of 0 to 4 windows each: station "s<n%3>" in window n.
func build(t *testing.T, segments int) (*memstore.Archive, archive.Log, []*format.Segment) {
	store, id := new(memstore.Archive), format.LogID{Pipeline: "weather", Topic: "readings"}
	entries := []format.Entry{format.ProfileEntry{Version: format.Version, Profile: profile.Default()}.Entry()}
	var built []*format.Segment
	var tree format.Tree
	for n, windows := 0, 0; n < segments; n, entries = n+1, nil {
		for range n % 5 {
			start := record.Millis(0).Add(time.Duration(windows) * 2 * time.Hour)
			w := format.Window{Key: record.Key{Station: fmt.Sprint("s", windows%3), Start: start}, End: start.Add(2 * time.Hour)}
			w.Records, w.Aggregates = 1, []byte("{}")
			entries, windows = append(entries, w.Entry(format.Payload{Bytes: 1})), windows+1
		}
		segment := testenv.Must(format.Draft{Log: id, Number: int64(n), Before: tree, Entries: entries}.Sign(archives.Key(1)))
		data := segment.Encode()
		if err := store.Create(t.Context(), id.SegmentName(int64(n)), bytes.NewReader(data), int64(len(data))); err != nil {
			t.Fatal(err)
		}
		built, tree = append(built, segment), segment.Tree
	}
	return store, archive.Log{Archive: store, ID: id}, built
}

func TestEveryProofHoldsUnderEveryHead(t *testing.T) {
	_, log, segments := build(t, 9)
	hashes := log.Hashes(t.Context(), testenv.Must(log.Count(t.Context(), 0)))
	for i, later := range segments {
		for _, earlier := range segments[:i+1] {
			if err := tlog.CheckTree(testenv.Must(tlog.ProveTree(later.Head.Size, earlier.Head.Size, hashes)), later.Head.Size, later.Head.Root, earlier.Head.Size, earlier.Head.Root); err != nil {
				t.Fatalf("head %d under head %d: %v", earlier.Number, later.Number, err)
			}
			for _, e := range earlier.Entries {
				if err := tlog.CheckRecord(testenv.Must(tlog.ProveRecord(later.Head.Size, e.Index, hashes)), later.Head.Size, later.Head.Root, e.Index, tlog.RecordHash(e.Raw)); err != nil {
					t.Fatalf("entry %d under head %d: %v", e.Index, later.Number, err)
				}
			}
		}
	}
}

func TestCountFindsTheEndFromAnyStart(t *testing.T) {
	for count := range int64(10) {
		_, log, _ := build(t, int(count))
		for known := range count + 1 {
			if got := testenv.Must(log.Count(t.Context(), known)); got != count {
				t.Fatalf("from %d: got %d, want %d", known, got, count)
			}
		}
	}
}

func TestASearchThatSkipsSegmentsFindsWhatAFullScanDoes(t *testing.T) {
	store, _, _ := build(t, 12)
	c := archive.Catalog{Archive: store, Pipeline: "weather"}
	all := testenv.Must(c.Find(t.Context(), archive.Filter{}, true))
	for hour := -1; hour < 2*len(all)+1; hour++ {
		from := time.Unix(int64(hour)*3600, 0)
		for _, f := range []archive.Filter{archive.At("s1", from), {From: &from}, {Station: "s2", To: &from}} {
			var got, want []int64
			for _, w := range all {
				if f.Matches(w.Window) {
					want = append(want, w.Index)
				}
			}
			for _, w := range testenv.Must(c.Find(t.Context(), f, true)) {
				got = append(got, w.Index)
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("hour %d, station %q: got %v, want %v", hour, f.Station, got, want)
			}
		}
	}
}

func TestAHoleIsAnError(t *testing.T) {
	store, log, _ := build(t, 5)
	store.Remove(log.ID.SegmentName(2))
	_, err := archive.Catalog{Archive: store, Pipeline: "weather"}.Find(t.Context(), archive.Filter{Station: "x"}, false)
	if fault.ClassOf(err) != fault.Evidence || !strings.Contains(err.Error(), "000000000002.segment is missing") {
		t.Errorf("got %v", err)
	}
}
