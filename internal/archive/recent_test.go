package archive_test

import (
	"errors"
	"io/fs"
	"os"
	"reflect"
	"testing"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestRecentGivesOnlyWhatTheArchiveHas(t *testing.T) {
	site, recent := archives.New(t), new(archive.Recent)
	written := site.Log(0).Seal(archives.Reading("a", 0, "1")).Reject("x").Commit()
	log, segment := site.Catalog.Log(written.ID), written.Last()
	read := func() *format.Segment { return testenv.Must(recent.Segment(t.Context(), log, 0)) }

	parsed := read()
	recent.Add(segment)
	expect.Equal(t, "the segment is read from memory", read() == segment, true)
	expect.Equal(t, "both have the same window", reflect.DeepEqual(parsed.Entries[1], segment.Entries[1]), true)

	recent.Add(archives.New(t).Log(0).Seal(archives.Reading("a", 0, "2")).Commit().Last())
	expect.Equal(t, "the head after another archive's segment was added", read().Head.Note, segment.Head.Note)

	recent.Add(segment)
	recent.Add(&format.Segment{Entries: []format.Entry{{Raw: make([]byte, 16<<20)}}})
	expect.Equal(t, "a segment is kept beyond the bound", read() == segment, false)

	recent.Add(segment)
	parsed.Entries[1] = parsed.Entries[1].Stub()
	testenv.Must(0, os.WriteFile(site.Path(written.ID.SegmentName(0)), parsed.WithStubs().Encode(), 0o644))
	expect.Equal(t, "an erased window is read", read().Entries[1].Window != nil, false)

	testenv.Must(0, os.Remove(site.Path(written.ID.SegmentName(0))))
	_, err := recent.Segment(t.Context(), log, 0)
	expect.Equal(t, "a lost segment is reported", errors.Is(err, fs.ErrNotExist), true)
}
