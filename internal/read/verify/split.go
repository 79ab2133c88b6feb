package verify

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/ledger"
)

// A run looks for parts in so many stations, and in so many windows of each.
const (
	shownStations = 4
	shownWindows  = 5
)

// Part is what one log holds of a window, or, without an origin, the union of all parts.
type Part struct {
	Origin      string         `json:"origin,omitempty"`
	RecordCount int64          `json:"recordCount"`
	Conflicts   int64          `json:"conflicts"`
	MerkleRoot  string         `json:"merkleRoot"`
	Aggregates  jsontext.Value `json:"aggregates"`
}

func partOf(origin string, c *format.Content) Part {
	return Part{origin, c.Records, c.Conflicts, hex.EncodeToString(c.Root[:]), c.Aggregates}
}

// splits notices stations that are in several logs.
type splits struct {
	log      int32            // the one being walked, from 1; 0 if there is only one
	lastLog  map[uint64]int32 // of each station's print; negative once it is known to be split
	stations int64
	shown    map[string][]record.Millis
}

func (s *splits) startLog(several bool) {
	if several && s.log == 0 {
		s.lastLog, s.shown = map[uint64]int32{}, map[string][]record.Millis{}
	}
	if several {
		s.log++
	}
}

func (s *splits) see(w *format.Window) {
	if s.log == 0 {
		return
	}
	station := printOf(w.Station)
	switch log := s.lastLog[station]; {
	case log == 0:
		s.lastLog[station] = s.log
		return
	case log == s.log:
		return
	case log > 0:
		s.lastLog[station] = -1
		s.stations++
	}
	starts, shown := s.shown[w.Station]
	if (shown || len(s.shown) < shownStations) && len(starts) < shownWindows && !slices.Contains(starts, w.Start) {
		s.shown[w.Station] = append(starts, w.Start)
	}
}

func (r *run) noteSplits() {
	if r.splits.stations > 0 {
		r.report.Add(Findingf(Split, format.LogID{}, "%s arrived on several partitions (such as %s), so a log may hold only a part of a window; key the topic by station",
			text.Count(r.splits.stations, "station"), strings.Join(slices.Sorted(maps.Keys(r.splits.shown)), ", ")))
	}
}

// showSplits reports the parts and the union of some of the windows that several logs hold.
func (r *run) showSplits(ctx context.Context) error {
	if r.splits.stations == 0 || r.report.Verdict() != Passed {
		return nil
	}
	r.noteSplits()
	for station, starts := range r.splits.shown {
		windows, err := r.Catalog.Find(ctx, archive.Filter{Station: station, From: new(slices.Min(starts).Time()), To: new((slices.Max(starts) + 1).Time())}, true)
		if err != nil {
			return err
		}
		for _, start := range starts {
			if parts := r.checkedParts(windows, start); len(parts) > 1 {
				if err := r.showUnion(ctx, parts); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// checkedParts returns each log's latest revision at start among those that the run has checked.
func (r *run) checkedParts(windows []archive.Window, start record.Millis) (parts []archive.Window) {
	for _, w := range windows {
		if w.Window.Start != start || !r.sealed.has(itemPrint(ledger.CheckpointItem(w.Log, &w.Entry).Text)) {
			continue
		}
		if len(parts) > 0 && parts[len(parts)-1].Log == w.Log {
			parts = parts[:len(parts)-1]
		}
		parts = append(parts, w)
	}
	return parts
}

func (r *run) showUnion(ctx context.Context, parts []archive.Window) error {
	rules, err := window.NewRules(r.profile.Profile)
	if err != nil {
		return err
	}
	f := Findingf(Split, format.LogID{}, "")
	f.Station, f.WindowStart = parts[0].Window.Station, parts[0].Window.Start.String()
	var payloads []io.Reader
	for _, w := range parts {
		payload, err := openHashed(ctx, r.payloads, w.Payload)
		if err != nil {
			return err
		}
		defer payload.Close()
		payloads, f.Parts = append(payloads, payload), append(f.Parts, partOf(w.Log.Origin(), &w.Window.Content))
		f.Detail += fmt.Sprintf("log %s has %s; ", w.Log, text.Count(w.Window.Records, "record"))
	}
	union, err := window.Union(rules, payloads, io.Discard)
	if err != nil {
		return err
	}
	for i, w := range parts {
		if sum, err := payloads[i].(*hashed).finish(); err != nil || sum != w.Payload.SHA256 {
			return fault.Evidencef("%s changed while it was read", w.Payload.Path)
		}
	}
	f.Union = new(partOf("", &union.Content))
	f.Detail += fmt.Sprintf("their union has %s, root %s and aggregates %s", text.Count(f.Union.RecordCount, "record"), f.Union.MerkleRoot, f.Union.Aggregates)
	r.report.Add(f)
	return nil
}
