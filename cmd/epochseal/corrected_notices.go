package main

import (
	"context"
	"maps"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/read/corrected"
	"github.com/epochseal/epochseal/messages"
)

// The commands that print or check sealed bytes cannot add to them, so they tell of corrections on stderr. What they
// print is right in any case, and so corrections that cannot be read do not make them fail.

// noteCorrections says if a record is excluded, and gives the corrected values of a window. Either may be absent.
func (a *app) noteCorrections(ctx context.Context, c archive.Catalog, record string, parts []archive.Window) {
	view, err := corrected.Load(ctx, c)
	if err == nil && record != "" {
		err = a.noteExcluded(view, record)
	}
	if err == nil {
		err = a.noteCorrectedWindow(ctx, c, view, parts)
	}
	if err != nil {
		a.noteUnreadCorrections(err)
	}
}

func (a *app) noteUnreadCorrections(err error) {
	a.out.Noticef("The corrections cannot be read, so it is not known whether any of this is excluded: %v", err)
}

func (a *app) noteExcluded(view *corrected.View, record string) error {
	corrections, err := view.Excluding([]byte(record))
	for _, s := range corrections {
		c := s.Entry.Correction
		a.out.Noticef("This record is sealed, but excluded (%s) in entry %d of the register, by %s: %s", fieldsText(c.Field), s.Index(), text.Safe(c.By), text.Safe(c.Reason))
	}
	return err
}

func (a *app) noteCorrectedWindow(ctx context.Context, c archive.Catalog, view *corrected.View, parts []archive.Window) error {
	w, err := view.Window(ctx, pack.NewReader(c.Archive), parts...)
	if w == nil || err != nil {
		return err
	}
	a.out.Noticef("The window has corrected values, with %s", exclusionsText(w, text.Safe))
	for _, field := range slices.Sorted(maps.Keys(w.Aggregates)) {
		sum := w.Aggregates[field]
		a.out.Noticef("  %s: %s, min / mean / max %s", text.Safe(field), text.Count(sum.Count, "value"), aggregateText(sum))
	}
	return nil
}

func exclusionsText(w *corrected.Window, escape func(string) string) string {
	if w.Excluded == 0 {
		return "exclusions outside the aggregated fields; " + w.Reasons(escape)
	}
	return text.Count(w.Excluded, "value") + " excluded; " + w.Reasons(escape)
}

func aggregateText(sum messages.Aggregate) string {
	if sum.Count == 0 {
		return "-"
	}
	return text.Safe(sum.Min + " / " + sum.Mean + " / " + sum.Max)
}
