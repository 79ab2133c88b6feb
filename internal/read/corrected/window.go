package corrected

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/messages"
)

// Window is what is left of a window, or of a part or revision of it, after corrections.
type Window struct {
	Aggregates map[string]messages.Aggregate `json:"aggregates"`
	// Excluded counts the values that Aggregates leaves out, and is the sum of ExcludedByField.
	Excluded        int64            `json:"excluded"`
	ExcludedByField map[string]int64 `json:"excludedByField"`
	// Corrections are those in force that name one of the records, in order. One that is only about a field which
	// is not aggregated counts no value.
	Corrections []messages.Correction `json:"corrections"`
}

// Window returns the corrected values of the union of parts, which are of one window. It returns nil if none of
// their records is excluded or if they have expired, and reads no payload unless a correction touches the window.
func (v *View) Window(ctx context.Context, payloads *pack.Reader, parts ...archive.Window) (*Window, error) {
	if len(parts) == 0 || !v.TouchesWindow(parts[0].Window.Key) || slices.ContainsFunc(parts, archive.Window.Expired) {
		return nil, nil
	}
	station := index.IDOf(parts[0].Window.Station)
	var places []format.Payload
	for _, part := range parts {
		places = append(places, part.Payload)
	}
	reader, err := v.readerOf(parts)
	if err != nil {
		return nil, err
	}
	fields := reader.Fields
	w, byEntry := &Window{ExcludedByField: map[string]int64{}}, map[int64]int64{}
	totals, texts := aggregate.New(fields, nil), make([][]byte, len(fields))
	err = ReadRecords(ctx, payloads, reader, station, places, func(r *index.Record) {
		exclusions := v.decisions.Excluded.Of(station, index.RecordIDOf(r.Time, r.Text))
		for i, value := range r.Values {
			if texts[i] = texts[i][:0]; value.Counts {
				texts[i] = value.Number.Append(texts[i])
			} else if value.Excluded {
				w.Excluded++
				w.ExcludedByField[fields[i]]++
			}
		}
		totals.Add(texts)
		for _, e := range exclusions {
			byEntry[e.Entry] += valuesLeftOut(e, fields, r.Values)
		}
	})
	if err != nil || len(byEntry) == 0 {
		return nil, err
	}
	for _, entry := range slices.Sorted(maps.Keys(byEntry)) {
		e := v.decisions.Correction(entry).Entry
		w.Corrections = append(w.Corrections, messages.Correction{Entry: entry, Time: e.Time, Reason: e.Correction.Reason, By: e.Correction.By, Excluded: byEntry[entry]})
	}
	return w, json.Unmarshal(totals.Append(nil), &w.Aggregates)
}

// readerOf returns a reader of the profile's fields, and of any further ones that one of the parts aggregates.
func (v *View) readerOf(parts []archive.Window) (*index.Reader, error) {
	further := v.profile.Beyond(archive.Fields(parts))
	if len(further) == 0 {
		return v.reader, nil
	}
	return index.NewReader(v.profile, v.profile.Aggregating(further).Aggregate, &v.decisions.Excluded)
}

func valuesLeftOut(e index.Exclusion, fields []string, values []index.Value) (n int64) {
	for i, value := range values {
		if value.Excluded && e.Covers(fields[i]) {
			n++
		}
	}
	return n
}

// Reasons names the window's first few corrections in one line, with why and by whom. Users wrote those words, so
// they go through escape.
func (w *Window) Reasons(escape func(string) string) string {
	const most = 10
	var phrases []string
	for _, c := range w.Corrections[:min(len(w.Corrections), most)] {
		phrases = append(phrases, fmt.Sprintf("entry %d by %s: %s", c.Entry, escape(c.By), escape(c.Reason)))
	}
	if len(w.Corrections) > most {
		phrases = append(phrases, fmt.Sprintf("and %d more", len(w.Corrections)-most))
	}
	return strings.Join(phrases, " | ")
}
