package run

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

func TestSplitDetectorNamesOnlySplitStationsAndOnlyAFew(t *testing.T) {
	watch := newSplitDetector(slog.New(slog.DiscardHandler))
	stations := func(prefix string, n int) *record.Batch {
		batch := &record.Batch{Windows: make([]record.Key, n)}
		for i := range batch.Windows {
			batch.Windows[i].Station = fmt.Sprint(prefix, i)
		}
		return batch
	}
	zero, one := format.LogID{Topic: "weather"}, format.LogID{Topic: "weather", Partition: 1}
	north := stations("north", 20_000)
	watch.observer(zero)(north)
	watch.observer(one)(stations("south", 20_000))
	watch.observer(zero)(north) // as when the partition is assigned again
	if split := watch.stations(); len(split) > 0 {
		t.Fatalf("%v are not split", split)
	}
	watch.observer(one)(north)
	if split := watch.stations(); len(split) != maxSplits {
		t.Fatalf("named %v", split)
	}
}
