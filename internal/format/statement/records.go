package statement

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/bundle"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/messages"
)

// checkRecords checks the statement's bundle, and that its records give the figures of each node. Since those count
// all of the station's records, the bundle then lacks none. It returns the corrections that leave values out.
func (s *Statement) checkRecords(ctx context.Context, pinned trust.Keys, shown *attestation.Shown, cover []index.Place) ([]messages.Correction, error) {
	windows, err := s.checkBundle(ctx, pinned, shown)
	if err != nil {
		return nil, err
	}
	var decisions register.Decisions
	for _, step := range shown.Steps {
		if step.Entry.Correction != nil && step.Index() < shown.Summary.Index() {
			if err := decisions.Add(step); err != nil {
				return nil, err
			}
		}
	}
	reader, err := index.NewReader(shown.History.Start().Profile, []string{s.Field}, &decisions.Excluded)
	if err != nil {
		return nil, altered("its field is none that the profile allows")
	}
	station, tallies, excluded := index.IDOf(s.Station), make([]index.Tally, len(cover)), map[int64]int64{}
	count := func(r *index.Record) {
		slot := index.Place{Position: index.SlotOf(r.Time)}
		i := sort.Search(len(cover), func(i int) bool { return cover[i].End() > slot.Position })
		if i == len(cover) || !cover[i].Contains(slot) {
			return
		}
		if tallies[i].AddRecord(r.Time, r.Values[0]); r.Values[0].Excluded {
			for _, e := range decisions.Excluded.Of(station, index.RecordIDOf(r.Time, r.Text)) {
				if e.Covers(s.Field) {
					excluded[e.Entry]++
				}
			}
		}
	}
	for _, start := range slices.Sorted(maps.Keys(windows)) {
		if err := reader.Read(station, slices.Collect(maps.Values(windows[start])), count); err != nil {
			return nil, altered("%v", err)
		}
	}
	for i, p := range cover {
		if !bytes.Equal(tallies[i].Append(nil, p), new(s.Nodes[i].figures()).Append(nil, p)) {
			return nil, finding.Newf(finding.Invalid, format.LogID{}, "the statement's records do not give its figures from %s up to %s, so some are left out or the index is false",
				index.SlotStart(p.First()).Time().Format(time.RFC3339), index.SlotStart(p.End()).Time().Format(time.RFC3339))
		}
	}
	var corrections []messages.Correction
	for _, entry := range slices.Sorted(maps.Keys(excluded)) {
		e := decisions.Correction(entry).Entry
		corrections = append(corrections, messages.Correction{Entry: entry, Time: e.Time, Reason: e.Correction.Reason, By: e.Correction.By, Excluded: excluded[entry]})
	}
	return corrections, nil
}

// checkBundle checks the bundle by itself, and returns the payload of each window's latest revision in each log.
func (s *Statement) checkBundle(ctx context.Context, pinned trust.Keys, shown *attestation.Shown) (map[record.Millis]map[format.LogID]io.Reader, error) {
	file := strings.NewReader(s.Bundle)
	reader, err := bundle.Open(file, file.Size())
	if err != nil {
		return nil, altered("its records are not a bundle of a known version")
	}
	var report finding.Report
	bundled, err := reader.Check(ctx, bundle.Options{Keys: pinned}, &report)
	switch {
	case err != nil:
		return nil, err
	case report.Verdict() != finding.Passed:
		return nil, report.Findings()[0]
	case bundled == nil || bundled.Summary.Head.Head != shown.Summary.Head.Head:
		return nil, altered("its records are not those of its summary")
	}
	windows := map[record.Millis]map[format.LogID]io.Reader{}
	for reader, err = bundle.Open(file, file.Size()); err == nil; {
		var part bundle.Part
		if part, err = reader.Next(); part.Window == nil {
			continue
		}
		w := part.Window.Window
		if w.Station != s.Station {
			return nil, altered("it has records of another station")
		}
		if windows[w.Start] == nil {
			windows[w.Start] = map[format.LogID]io.Reader{}
		}
		windows[w.Start][format.LogID{Topic: w.Topic, Partition: w.Partition}] = io.NewSectionReader(file, part.Window.Payload.Offset, part.Window.Payload.Bytes)
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return windows, nil
}

// ListedOutside counts the records outside the period that the statement's corrections name. A correction is signed with
// its whole list, so none can be left out.
func (s *Statement) ListedOutside() (n int) {
	for _, step := range s.Register.Steps {
		for _, r := range step.Segment.Records {
			if r.Time.Before(s.From) || !r.Time.Before(s.To) {
				n++
			}
		}
	}
	return n
}
