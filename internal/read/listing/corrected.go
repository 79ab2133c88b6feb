package listing

import (
	"slices"
	"strconv"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/messages"
)

// CorrectedPart is what corrections leave of one field in one log's part of a window.
type CorrectedPart struct {
	Log       format.LogID
	Start     record.Millis
	Aggregate messages.Aggregate
	Excluded  int64
}

// CorrectedPoint is a step of a series after corrections.
type CorrectedPoint struct {
	Figures
	Excluded int64 `json:"excluded"`
}

func (x *Index) byPlace(parts []CorrectedPart) map[place]CorrectedPart {
	placed := map[place]CorrectedPart{}
	for _, part := range parts {
		if log := slices.IndexFunc(x.logs, func(l *log) bool { return l.id == part.Log }); log >= 0 {
			placed[placeOf(part.Start, int32(log))] = part
		}
	}
	return placed
}

// correctedPoint returns nil unless one of the rows is among parts.
func (s *station) correctedPoint(rows []row, column int, parts map[place]CorrectedPart) *CorrectedPoint {
	if len(parts) == 0 || column < 0 {
		return nil
	}
	var p CorrectedPoint
	p.Figures = figuresOf(rows, func(r *row) Values {
		part, corrected := parts[r.place]
		if !corrected {
			return s.valuesOf(r)[column]
		}
		p.Excluded += part.Excluded
		return rounded(part.Aggregate)
	})
	if p.Excluded == 0 {
		return nil
	}
	return &p
}

func rounded(a messages.Aggregate) Values {
	double := func(decimal string) float64 {
		number, _ := strconv.ParseFloat(decimal, 64) // It lies between the sealed bounds, which are doubles. An empty one is 0.
		return number
	}
	return Values{a.Count, double(a.Min), double(a.Mean), double(a.Max)}
}
