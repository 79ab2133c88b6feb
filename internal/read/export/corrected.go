package export

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/read/corrected"
	"github.com/epochseal/epochseal/internal/read/query"
)

// correctedHeader names the columns that follow those of csvHeader in a pipeline with a correction in force.
func correctedHeader(fields []string) []string {
	cells := []string{"excluded", "corrections"}
	for _, field := range fields {
		cells = append(cells, correctedFieldHeader(field)...)
	}
	return cells
}

func correctedCells(w *corrected.Window, fields []string) []string {
	if w == nil {
		return make([]string, 2+len(fields)*(len(measures)+1))
	}
	cells := []string{decimal(w.Excluded), escapeCell(w.Reasons(func(words string) string { return words }))}
	for _, field := range fields {
		cells = append(cells, correctedFieldCells(w, field)...)
	}
	return cells
}

func correctedFieldHeader(field string) []string {
	return append(aggregateHeader("corrected."+field), escapeCell("corrected."+field+".excluded"))
}

func correctedFieldCells(w *corrected.Window, field string) []string {
	if w != nil {
		if sum, aggregated := w.Aggregates[field]; aggregated {
			return append(aggregateCells(sum), decimal(w.ExcludedByField[field]))
		}
	}
	return make([]string, len(measures)+1)
}

// corrected describes what corrections leave of a revision's aggregates. Its nodes are named after their content
// too, so that exports from before and after another correction do not merge into one node with two values.
func (l *lineage) corrected(row *query.Row) {
	w := row.Corrected
	var corrections []node
	for _, c := range w.Corrections {
		corrections = append(corrections, l.once(l.name("correction", decimal(c.Entry)), "prov:Entity es:Correction", properties{
			"es:entry": c.Entry, "es:reason": c.Reason, "es:by": c.By, "prov:generatedAtTime": typed{timeText(c.Time), "xsd:dateTime"},
		}))
	}
	digest := sha256.Sum256(format.Canonical(w))
	for _, field := range slices.Sorted(maps.Keys(w.Aggregates)) {
		p := properties{
			"prov:wasDerivedFrom": append([]node{l.ofEntry(row)}, corrections...), "es:corrects": l.ofEntry(row, "aggregate", field),
			"es:excluded": w.ExcludedByField[field],
		}
		l.describe(l.ofEntry(row, "corrected", hex.EncodeToString(digest[:8]), field), "prov:Entity es:CorrectedAggregate", withAggregate(p, w.Aggregates[field]))
	}
}
