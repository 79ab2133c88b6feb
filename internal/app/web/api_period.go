package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/read/corrected"
	"github.com/epochseal/epochseal/internal/read/listing"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/messages"
)

// A period of up to so many windows, records and segments is summed up from its records, which are never behind. A longer one
// comes from the index, or without one from its records, up to maxPeriodRecords.
const (
	quickWindows     = 1000
	quickRecords     = 1_000_000
	quickSegments    = 100
	maxPeriodRecords = 20_000_000
)

type periodAnswer struct {
	From    time.Time        `json:"from,omitzero"`
	To      time.Time        `json:"to,omitzero"`
	Figures messages.Figures `json:"figures"`
	// Unfinished is set if the period that was asked for has not ended. To is then the end of the station's last window.
	Unfinished bool `json:"unfinished"`
	// SummaryTime is set if the figures are those of the index, as of that summary.
	SummaryTime time.Time `json:"summaryTime,omitzero"`
}

func (p *Page) period(ctx context.Context, args *params) (any, error) {
	f, field := args.filter(), args.required("field")
	if err := cmp.Or(args.err, p.ready()); err != nil {
		return nil, err
	}
	station := p.index.Station(f.Station)
	answer := periodAnswer{From: cmp.Or(f.From, &station.From).UTC(), To: cmp.Or(f.To, &station.To).UTC()}
	if answer.Unfinished = f.To != nil && f.To.After(p.Clock.Now()); answer.Unfinished && station.To.Before(answer.To) {
		answer.To = station.To
	}
	if station.Windows == 0 || !answer.From.Before(answer.To) {
		return periodAnswer{Unfinished: answer.Unfinished}, nil
	}
	f.From, f.To = &answer.From, &answer.To
	span, size := statement.Period{From: answer.From, To: answer.To}, p.index.Count(f)
	indexed := slices.Contains(p.vouching.Load().indexed, field) && span.Check() == nil
	var err error
	switch {
	case indexed && (size.Windows > quickWindows || size.Records > quickRecords || segmentsOf(p.index.Latest(f)) > quickSegments):
		var stated prove.Stated
		stated, err = p.state(ctx, prove.StatementRequest{Station: f.Station, Field: field, Period: span})
		answer.Figures, answer.SummaryTime = stated.Certificate.Figures, stated.Certificate.SummaryTime
	case size.Records > maxPeriodRecords:
		err = fault.Usagef("the period has too many records to sum up here; choose a shorter one, or run `epochseal index --fields %s` and choose whole quarters of an hour", text.Safe(field))
	default:
		answer.Figures, err = p.sumUp(ctx, f, field)
	}
	return answer, err
}

func segmentsOf(windows [][]listing.Revision) int {
	segments := map[string]bool{}
	for _, r := range slices.Concat(windows...) {
		segments[r.LogID.SegmentName(r.Segment)] = true
	}
	return len(segments)
}

// sumUp returns the figures of the records that f selects, as a statement would have them.
func (p *Page) sumUp(ctx context.Context, f archive.Filter, field string) (figures messages.Figures, _ error) {
	summary, corrections := p.index.Summary(), p.corrections.Load()
	for _, l := range summary.Logs {
		if l.Problem != nil {
			return figures, fmt.Errorf("the period may have windows in log %s, which cannot be read to its end: %w", l.ID, l.Problem)
		}
	}
	if corrections.problem != nil {
		return figures, fmt.Errorf("it is not known which values are excluded: %w", corrections.problem)
	}
	reader, err := index.NewReader(*summary.Profile, []string{field}, corrections.view.Exclusions())
	if err != nil {
		return figures, fault.Usagef("field: %w", err)
	}
	removed := p.removedSlots(f.Station, *f.From, *f.To)
	tally := index.Tally{Figures: index.Figures{Removed: removed.count()}}
	from, to, payloads := record.InstantOf(*f.From), record.InstantOf(*f.To), p.newPayloadReader()
	for _, revisions := range p.index.Latest(f) {
		parts, err := payloads.intact(ctx, withRecords(revisions))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return figures, err
		}
		if len(parts) == 0 {
			continue
		}
		var places []format.Payload
		for _, part := range parts {
			places = append(places, part.Payload)
		}
		err = corrected.ReadRecords(ctx, payloads.Reader, reader, index.IDOf(f.Station), places, func(r *index.Record) {
			if r.Time.Compare(from) >= 0 && r.Time.Compare(to) < 0 && !removed.has(index.SlotOf(r.Time)) {
				tally.AddRecord(r.Time, r.Values[0])
			}
		})
		if err != nil {
			return figures, err
		}
	}
	return statement.PublicFigures(&tally.Figures, *f.From, *f.To), nil
}
