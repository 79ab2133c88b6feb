package hint_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/epochseal/epochseal/internal/format/hint"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// written returns a table of rows, a way to read its bytes, and a count of those reads.
func written(rows []hint.Row) (hint.Table, func(offset, length int64) ([]byte, error), *int) {
	var pages bytes.Buffer
	data := testenv.Must(hint.WriteTable(&pages, hint.Summary{Rows: int64(len(rows))}, hint.Each(rows), archives.Key(1)))
	data, reads := append(data, pages.Bytes()...), new(int)
	return testenv.Must(hint.OpenTable(data, testenv.Must(trust.New(archives.Key(1).Public)))), func(offset, length int64) ([]byte, error) {
		*reads++
		return data[offset : offset+length], nil
	}, reads
}

func sortedRows(random *rand.Rand) []hint.Row {
	rows := make([]hint.Row, 5000)
	for i := range rows {
		rows[i] = hint.Row{Key: hint.Key{Subject: random.Int64N(5), Place: random.Int64N(10) - 5}, Index: int64(i), Segment: int64(i / 7)}
	}
	slices.SortFunc(rows, hint.Row.Compare)
	return rows
}

func TestEachKeysRowsComeFromFewPages(t *testing.T) {
	rows := sortedRows(rand.New(rand.NewPCG(1, 0)))
	table, read, reads := written(rows)
	for _, wanted := range slices.CompactFunc(slices.Clone(rows), func(a, b hint.Row) bool { return a.Key == b.Key }) {
		var got []hint.Row
		*reads = 0
		for row, err := range table.Between(wanted.Key, wanted.Key, read) {
			expect.NoError(t, err)
			got = append(got, row)
		}
		if !slices.Equal(got, slices.DeleteFunc(slices.Clone(rows), func(r hint.Row) bool { return r.Key != wanted.Key })) || *reads > 2 {
			t.Fatalf("%v: %d rows from %d pages", wanted.Key, len(got), *reads)
		}
	}
}

// A row that is out of place would be counted by a full check, and missed by a search.
func TestRowsOutOfOrderMakeATableFalse(t *testing.T) {
	for name, disorder := range map[string]func([]hint.Row){
		"within a page": func(rows []hint.Row) { rows[10], rows[900] = rows[900], rows[10] },
		"between pages": func(rows []hint.Row) { rows[1023].Subject = 9 },
	} {
		rows := sortedRows(rand.New(rand.NewPCG(1, 0)))
		disorder(rows)
		table, read, _ := written(rows)
		var last error
		for _, err := range table.Between(hint.Lowest, hint.Highest, read) {
			last = err
		}
		if !errors.Is(last, hint.ErrFalse) {
			t.Errorf("%s: got %v", name, last)
		}
	}
}

func TestRangesCoverEachSegmentOnce(t *testing.T) {
	for _, count := range []int64{0, 15, 16, 127, 128, 1023, 100_000, 1 << 40} {
		var end int64
		for _, r := range append(hint.Cover(count), hint.Tail(count)) {
			if r.First != end || r.End > r.First && r != hint.Tail(count) && r.First%(r.End-r.First) != 0 {
				t.Fatalf("%d segments: %v follows %d", count, r, end)
			}
			end = r.End
		}
		expect.Equal(t, "the end", end, count)
	}
}
