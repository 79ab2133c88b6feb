package verify

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/format/window"
)

func partOf(origin string, c *format.Content) finding.Part {
	return finding.Part{Origin: origin, RecordCount: c.Records, Conflicts: c.Conflicts, MerkleRoot: hex.EncodeToString(c.Root[:]), Aggregates: c.Aggregates}
}

// showSplits reports the parts and the union of some of the windows that several logs hold.
func (r *run) showSplits(ctx context.Context) error {
	if r.report.Verdict() != finding.Passed {
		return nil
	}
	r.pipeline.ReportSplits()
	for station, starts := range r.pipeline.SplitExamples {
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
		if w.Window.Start != start || w.Payload.Removal != 0 || !r.sealed.Has(entryFingerprint(w.Log, &w.Entry)) {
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
	windows, err := window.NewRules(r.pipeline.Profile.Profile)
	if err != nil {
		return err
	}
	f := finding.Newf(finding.Split, format.LogID{}, "")
	f.Station, f.WindowStart = parts[0].Window.Station, parts[0].Window.Start.String()
	var payloads []io.Reader
	for _, w := range parts {
		payload, err := rules.OpenHashed(ctx, r.payloads, w.Payload)
		if err != nil {
			return err
		}
		defer payload.Close()
		payloads, f.Parts = append(payloads, payload), append(f.Parts, partOf(w.Log.Origin(), &w.Window.Content))
		f.Detail += fmt.Sprintf("log %s has %s; ", w.Log, text.Count(w.Window.Records, "record"))
	}
	union, err := window.Union(windows, payloads, io.Discard)
	if err != nil {
		return err
	}
	for i, w := range parts {
		if sum, err := payloads[i].(*rules.Hashed).Finish(); err != nil || sum != w.Payload.SHA256 {
			return fault.Evidencef("%s changed while it was read", w.Payload.Path)
		}
	}
	f.Union = new(partOf("", &union.Content))
	f.Detail += fmt.Sprintf("their union has %s, root %s and aggregates %s", text.Count(f.Union.RecordCount, "record"), f.Union.MerkleRoot, f.Union.Aggregates)
	r.report.Add(f)
	return nil
}
