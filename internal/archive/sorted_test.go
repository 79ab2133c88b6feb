package archive_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

var sortedStations = []string{"a", "a\x00", "ab", "Köln", `"`}

// drawCatalog stores up to three logs, whose windows come in any order, and often again.
func drawCatalog(t *rapid.T) archive.Catalog {
	c := archive.Catalog{Archive: new(memstore.Archive), Pipeline: "weather"}
	for _, partition := range []int32{2, 10, 0}[:rapid.IntRange(1, 3).Draw(t, "logs")] {
		id, revisions := format.LogID{Pipeline: c.Pipeline, Topic: "readings", Partition: partition}, map[record.Key]int64{}
		entries := []format.Entry{format.ProfileEntry{Version: format.Version, Profile: profile.Default()}.Entry()}
		var tree format.Tree
		for n := range int64(rapid.IntRange(1, 3).Draw(t, "segments")) {
			for range rapid.IntRange(0, 8).Draw(t, "windows") {
				key := record.Key{Station: rapid.SampledFrom(sortedStations).Draw(t, "station"), Start: record.Millis(7_200_000 * rapid.Int64Range(-1, 1).Draw(t, "start"))}
				w := format.Window{Key: key, End: key.Start.Add(2 * time.Hour), Revision: revisions[key]}
				w.Records, w.Aggregates = 1, fmt.Appendf(nil, `{"f%d":{"count":0}}`, rapid.IntRange(0, 30).Draw(t, "field"))
				entries = append(entries, w.Entry(format.Payload{Bytes: 1}))
				revisions[key]++
			}
			segment := testenv.Must(format.Draft{Log: id, Number: n, Before: tree, Entries: entries}.Sign(archives.Key(1)))
			data := segment.Encode()
			if err := c.Archive.Create(t.Context(), id.SegmentName(n), bytes.NewReader(data), int64(len(data))); err != nil {
				t.Fatal(err)
			}
			entries, tree = nil, segment.Tree
		}
	}
	return c
}

func collect[T any](values iter.Seq2[T, error]) (all []T) {
	for v, err := range values {
		all = append(all, testenv.Must(v, err))
	}
	return all
}

func TestSortedYieldsWhatFindReturns(t *testing.T) {
	testenv.CheckSlow(t, 25, func(t *rapid.T) {
		ctx, c := t.Context(), drawCatalog(t)
		f := archive.Filter{Station: rapid.SampledFrom([]string{"", "", "", "a"}).Draw(t, "filter")}
		sealed := collect(c.Windows(ctx, f))
		fill := func(order archive.Order) *archive.Sorted {
			s := archive.NewSmallSorted(order, rapid.IntRange(1, 5000).Draw(t, "bytes"), rapid.IntRange(2, 4).Draw(t, "runs"))
			t.Cleanup(s.Close)
			for _, w := range rapid.Permutation(sealed).Draw(t, "order") {
				if err := s.Add(ctx, w); err != nil {
					t.Fatal(err)
				}
			}
			return s
		}
		if got := collect(fill(archive.ByLog).All(ctx)); !reflect.DeepEqual(got, sealed) {
			t.Fatalf("by log: got %v, want %v", got, sealed)
		}
		whole := testenv.Must(c.Sort(ctx, f, archive.ByStation))
		defer whole.Close()
		for _, s := range []*archive.Sorted{fill(archive.ByStation), whole} {
			for _, all := range []bool{false, true} {
				want, groups := testenv.Must(c.Find(ctx, f, all)), collect(s.Groups(ctx, all))
				if got := slices.Concat(groups...); !reflect.DeepEqual(got, want) && len(got)+len(want) > 0 {
					t.Fatalf("all revisions %v: got %v, want %v", all, got, want)
				}
				for i, group := range groups {
					if key := group[0].Window.Key; key != group[len(group)-1].Window.Key || i > 0 && key == groups[i-1][0].Window.Key {
						t.Fatalf("group %d is not all of one window", i)
					}
				}
				if got := testenv.Must(s.Fields(ctx, all)); !slices.Equal(got, archive.Fields(want)) {
					t.Fatalf("fields: got %v, want %v", got, archive.Fields(want))
				}
			}
		}
	})
}

func someWindows(t *testing.T) []archive.Window {
	_, log, _ := build(t, 20)
	return collect(log.Windows(t.Context(), archive.Filter{}))
}

func TestSortedKeepsFewFilesOpenAndNoneByName(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	s := archive.NewSmallSorted(archive.ByStation, 1, 2)
	defer s.Close()
	for i, w := range someWindows(t) {
		if err := s.Add(t.Context(), w); err != nil || s.Files() != bits.OnesCount(uint(i+1)) || len(testenv.Must(os.ReadDir(dir))) > 0 {
			t.Fatalf("after %d windows: %d files are open, and the folder has %v: %v", i+1, s.Files(), testenv.Must(os.ReadDir(dir)), err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	var last error
	for _, last = range s.All(ctx) {
		cancel()
	}
	cancel()
	if !errors.Is(last, context.Canceled) {
		t.Errorf("a walk that was interrupted ended with %v", last)
	}
}

func TestSortedSaysHowToMakeRoom(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	err := archive.NewSmallSorted(archive.ByStation, 1, 2).Add(t.Context(), someWindows(t)[0])
	if err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("got %v", err)
	}
}
