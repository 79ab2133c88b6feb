package hint

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"

	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
)

const tableTitle = "epochseal log hint 1"

// A page has minPageRows rows, or as many as it takes to stay within maxPages.
const (
	minPageRows  = 1024
	maxPages     = 4096
	maxPageBytes = 64 << 20
)

// Lowest and Highest enclose all keys.
var (
	Lowest  = Key{math.MinInt64, math.MinInt64}
	Highest = Key{math.MaxInt64, math.MaxInt64}
)

// Table is the hint for a range of a log: a note, and then sorted rows in pages that are read one at a time.
type Table struct {
	Summary
	Pages []page `json:"pages"`

	// Signer is the key that signed it.
	Signer trust.Key `json:"-"`
	start  int64     // of the first page
}

type page struct {
	First  Key            `json:"first"`
	Bytes  int64          `json:"bytes"`
	SHA256 format.HexHash `json:"sha256"`
}

// Each yields rows that are at hand, as WriteTable takes them.
func Each(rows []Row) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		slices.Values(rows)(func(row Row) bool { return yield(row, nil) })
	}
}

// WriteTable writes the pages of sorted rows, and returns the note that goes before them.
func WriteTable(pages io.Writer, sum Summary, rows iter.Seq2[Row, error], signer note.Signer) ([]byte, error) {
	t, perPage := Table{Summary: sum}, max(minPageRows, sum.Rows/maxPages+1)
	var data []byte
	var before Row
	var count int64
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		if len(data) == 0 {
			t.Pages, before = append(t.Pages, page{First: row.Key}), Row{}
		}
		data, before, count = appendRow(data, row, before), row, count+1
		if count%perPage == 0 || count == sum.Rows {
			last := &t.Pages[len(t.Pages)-1]
			last.Bytes, last.SHA256 = int64(len(data)), sha256.Sum256(data)
			if _, err := pages.Write(data); err != nil {
				return nil, err
			}
			data = data[:0]
		}
	}
	if count != sum.Rows {
		return nil, errors.New("its rows are not as many as their summary has")
	}
	return sign(tableTitle, t, signer)
}

// OpenTable reads the note at the start of a table, which one of keys must have signed.
func OpenTable(start []byte, keys trust.Keys) (t Table, err error) {
	t.Signer, err = open(start, tableTitle, keys, &t)
	t.start = int64(NoteLength(start))
	if err == nil && slices.ContainsFunc(t.Pages, func(p page) bool { return p.Bytes < 1 || p.Bytes > maxPageBytes }) {
		err = errors.New("a page's length is out of range")
	}
	return t, err
}

// Between yields the rows whose keys are from low to high, both included. It gets the table's bytes from read, and
// asks only for the pages that can hold such rows.
func (t *Table) Between(low, high Key, read func(offset, length int64) ([]byte, error)) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		end := t.start
		for i, p := range t.Pages {
			end += p.Bytes
			if p.First.Compare(high) > 0 || i+1 < len(t.Pages) && t.Pages[i+1].First.Compare(low) < 0 {
				continue
			}
			rows, err := p.rows(read(end-p.Bytes, p.Bytes))
			if err == nil && i+1 < len(t.Pages) && rows[len(rows)-1].Key.Compare(t.Pages[i+1].First) > 0 {
				err = errOrder
			}
			if err != nil {
				yield(Row{}, err)
				return
			}
			for _, row := range rows {
				if row.Key.Compare(low) >= 0 && row.Key.Compare(high) <= 0 && !yield(row, nil) {
					return
				}
			}
		}
	}
}

// ErrFalse marks what is wrong with a hint as it was signed, in contrast to damage.
var ErrFalse = errors.New("it is false")

var errOrder = fmt.Errorf("%w: its rows are out of order", ErrFalse)

// rows takes the result of reading the page. It returns at least one row, or an error.
func (p page) rows(data []byte, err error) ([]Row, error) {
	if err != nil {
		return nil, err
	}
	if sha256.Sum256(data) != p.SHA256 || len(data) == 0 {
		return nil, errors.New("a page is not the one that was signed")
	}
	rows, err := parseRows(data)
	if err != nil || rows[0].Key != p.First || !slices.IsSortedFunc(rows, Row.Compare) {
		return nil, errOrder
	}
	return rows, nil
}
