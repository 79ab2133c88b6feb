package workload

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

func texts(s Spec) (all []string) {
	for _, text := range s.Records() {
		all = append(all, string(text))
	}
	return all
}

func TestRecordsAreAsDescribed(t *testing.T) {
	for _, spec := range []Spec{{Stations: 20, Windows: 10, PerWindow: 12, First: 3}, {Stations: 1, Windows: 1, PerWindow: 7201}} {
		var size, offsets int
		windows, distinct := map[string]int{}, map[string]bool{}
		for _, text := range texts(spec) {
			var r struct {
				Station string
				Time    time.Time
			}
			if err := json.Unmarshal([]byte(text), &r); err != nil {
				t.Fatal(err)
			}
			size += len(text)
			if !strings.Contains(text, `Z"`) {
				offsets++
			}
			windows[r.Station+r.Time.UTC().Truncate(Window).String()]++
			distinct[r.Station+r.Time.UTC().String()] = true
		}
		n := spec.Count()
		if mean, percent := size/n, 100*offsets/n; mean < 145 || mean > 165 || percent < 46 || percent > 54 {
			t.Errorf("%v: records have %d bytes, and %d%% an offset", spec, mean, percent)
		}
		if len(distinct) != n || len(windows) != spec.Stations*spec.Windows || windows[Station(0)+Start(spec.First).String()] != spec.PerWindow {
			t.Errorf("%v: %d distinct records in %d windows", spec, len(distinct), len(windows))
		}
	}
}

func TestNewestFirstHasTheSameRecords(t *testing.T) {
	spec := Spec{Stations: 1, Windows: 4, PerWindow: 5}
	want := texts(spec)
	slices.Reverse(want)
	spec.NewestFirst = true
	if got := texts(spec); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
