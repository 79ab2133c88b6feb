package export_test

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/export"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func hour(n int) time.Time { return archives.Start.Add(time.Duration(n) * time.Hour) }

// thinnedOut has lost the first window of station a to an expiry, and all of b to an erasure. A late record has started that window of a afresh.
func thinnedOut(t *testing.T) *archives.Site {
	site := archives.New(t)
	log := site.Log(0).Seal(archives.Reading("a", 0, "1")).Seal(archives.Reading("a", 1, "2")).Seal(archives.Reading("a", 120, "3")).
		Seal(archives.Reading("b", 120, "4")).Seal(archives.Reading("b", 121, "5")).Seal(archives.Reading("b", 240, "6")).Commit()
	site.Register().Start(nil).Summarize(archives.States(log)).
		Remove(register.Removal{Before: hour(2)}, register.Removed{}).Remove(register.Removal{}, archives.Erasure("b", archives.Every, log))
	log.Stub(4, 5, 6).Forget().Seal(archives.Reading("a", 2, "7")).Commit().Anchor()
	return site
}

func TestExportsSayWhatWasRemovedOfTheirWindows(t *testing.T) {
	site := thinnedOut(t)
	removal := func(entry int64, kind string, windows int64, from, to int) export.Removal {
		made := archives.Start.AddDate(0, 1, 0).Add(time.Duration(entry) * time.Minute)
		return export.Removal{Entry: entry, Kind: kind, Time: made, Reason: "the retention period has ended", Windows: windows, From: hour(from), To: hour(to)}
	}
	expiry, erasure := removal(2, "expiry", 1, 0, 2), removal(3, "erasure", 2, 2, 6)
	for _, c := range []struct {
		filter  archive.Filter
		records int
		removed []export.Removal
	}{
		{archive.Filter{}, 2, []export.Removal{expiry, erasure}},
		{archive.Filter{Station: "a"}, 2, []export.Removal{expiry}},
		{archive.Filter{Station: "b"}, 0, []export.Removal{erasure}},
		{archive.Filter{From: new(hour(4))}, 0, []export.Removal{removal(3, "erasure", 1, 4, 6)}},
		{archive.At("a", hour(2)), 1, []export.Removal{}},
	} {
		s := export.Selection{Catalog: site.Catalog, Filter: c.filter}
		for _, write := range []export.Writer{export.CSV, export.Prov, export.NDJSON, export.Parquet} {
			same(t, testenv.Must(write(t.Context(), io.Discard, s)).Removed, c.removed)
		}
		var lines, table bytes.Buffer
		testenv.Must(export.NDJSON(t.Context(), &lines, s))
		testenv.Must(export.Parquet(t.Context(), &table, s))
		metadata, _ := openParquet(table.Bytes()).Lookup("epochseal")
		same(t, []int{strings.Count(lines.String(), "\n"), strings.Count(metadata, "the retention period")}, []int{c.records, len(c.removed)})
		same(t, testenv.Must(verified(t, site, site.Catalog.Archive, "parquet", c.filter)), table.String())
	}
}
