package export

import (
	"context"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/read/query"
	"github.com/epochseal/epochseal/messages"
)

// CSV writes a header, and a row for the latest revision of each window.
func CSV(ctx context.Context, out io.Writer, s Selection) (Written, error) {
	c, err := s.open(ctx)
	if err != nil {
		return Written{}, err
	}
	defer c.close()
	fields, err := c.found.Fields(ctx, false)
	if err != nil {
		return Written{}, err
	}
	removals, _, err := s.removals(ctx)
	if err != nil {
		return Written{}, err
	}
	p := c.profile
	header, anyCorrected := csvHeader(p.Aggregate), c.view.Touches(archive.Filter{})
	if anyCorrected {
		header = append(header, correctedHeader(p.Aggregate)...)
	}
	further := p.Beyond(fields)
	header = append(header, furtherHeader(further, anyCorrected)...)
	if len(removals) > 0 {
		header = append(header, "removed")
	}
	table := csv.NewWriter(out)
	if err := table.Write(header); err != nil {
		return Written{}, err
	}
	written, err := c.eachWindow(ctx, false, func(parts []query.Row) error {
		for i := range parts {
			cells := csvRow(&parts[i], len(parts), p.Aggregate, s.Heads != nil)
			if anyCorrected {
				cells = append(cells, correctedCells(parts[i].Corrected, p.Aggregate)...)
			}
			cells = append(cells, furtherCells(&parts[i], further, anyCorrected)...)
			if len(removals) > 0 {
				cells = append(cells, removedCell(&parts[i]))
			}
			if err := table.Write(cells); err != nil {
				return err
			}
		}
		return nil
	})
	table.Flush()
	if err == nil {
		err = table.Error()
	}
	return written, err
}

// removedCell names the expiry, if any, that has taken a row's records.
func removedCell(row *query.Row) string {
	if row.Removed == 0 {
		return ""
	}
	return decimal(row.Removed)
}

// measures end the names of the columns that aggregateCells fills.
var measures = [...]string{".count", ".min", ".mean", ".max", ".sum"}

func aggregateHeader(field string) (cells []string) {
	for _, measure := range measures {
		cells = append(cells, escapeCell(field+measure))
	}
	return cells
}

func aggregateCells(sum messages.Aggregate) []string {
	return []string{decimal(sum.Count), escapeCell(sum.Min), escapeCell(sum.Mean), escapeCell(sum.Max), escapeCell(sum.Sum)}
}

// furtherHeader names the last columns, which are for the fields that mappings add to the profile's.
func furtherHeader(fields []string, anyCorrected bool) (cells []string) {
	for _, field := range fields {
		if cells = append(cells, aggregateHeader(field)...); anyCorrected {
			cells = append(cells, correctedFieldHeader(field)...)
		}
	}
	return cells
}

// furtherCells leaves even the count empty if the checkpoint lacks the field, since its records may well have values.
func furtherCells(row *query.Row, fields []string, anyCorrected bool) (cells []string) {
	for _, field := range fields {
		if sum, aggregated := row.Aggregates[field]; aggregated {
			cells = append(cells, aggregateCells(sum)...)
		} else {
			cells = append(cells, make([]string, len(measures))...)
		}
		if anyCorrected {
			cells = append(cells, correctedFieldCells(row.Corrected, field)...)
		}
	}
	return cells
}

func csvHeader(fields []string) []string {
	cells := []string{"station", "windowStart", "windowEnd", "revision", "recordCount", "conflicts"}
	for _, field := range fields {
		cells = append(cells, aggregateHeader(field)...)
	}
	return append(cells, "topic", "partition", "parts", "index", "offsetStart", "offsetEnd", "merkleRoot",
		"payloadSha256", "payloadBytes", "payloadPath", "payloadOffset", "anchored", "ledger", "txId", "block", "blockTime")
}

func csvRow(row *query.Row, parts int, fields []string, knowAnchors bool) []string {
	cells := []string{escapeCell(row.Station), timeText(row.WindowStart), timeText(row.WindowEnd), decimal(row.Revision), decimal(row.RecordCount), decimal(row.Conflicts)}
	for _, field := range fields {
		cells = append(cells, aggregateCells(row.Aggregates[field])...)
	}
	cells = append(cells, escapeCell(row.Topic), decimal(row.Partition), decimal(parts), decimal(row.Index), decimal(row.OffsetStart), decimal(row.OffsetEnd), row.MerkleRoot,
		row.PayloadSHA256, decimal(row.PayloadBytes), escapeCell(row.PayloadPath), decimal(row.PayloadOffset))
	switch anchor := row.Anchor; {
	case anchor != nil:
		return append(cells, "yes", anchor.Ledger, escapeCell(anchor.TxID), decimal(anchor.Block), timeText(anchor.BlockTime))
	case knowAnchors:
		return append(cells, "no", "", "", "", "")
	}
	return append(cells, "unknown", "", "", "", "")
}

func decimal[N int | int32 | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func timeText(t time.Time) string { return t.Format(time.RFC3339Nano) }

var (
	plainDecimal = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)
	// A spreadsheet set to another separator starts a cell after a semicolon too.
	formulaStart = regexp.MustCompile(`(^|;)([\pZ"]*[=+\-@＝＋－＠])`)
)

// escapeCell escapes a cell so that no spreadsheet reads it as a formula, and no terminal as a
// control sequence. It leaves plain numbers unchanged.
func escapeCell(cell string) string {
	if plainDecimal.MatchString(cell) {
		return cell
	}
	if strings.ContainsFunc(cell, unicode.IsControl) {
		cell = text.Safe(cell)
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}
