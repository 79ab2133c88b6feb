package file

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/epochseal/epochseal/internal/base/fault"
)

const (
	workbookLayer    = "xlsx"
	maxWorkbookBytes = 256 << 20
	// serialMark precedes the serial number of a cell that is formatted as a date or a time. It is a
	// noncharacter, so no text has it.
	serialMark = "\ufdd0"
)

var errWorkbookSize = fault.Usagef("it holds over %d MiB; save the sheet as CSV", maxWorkbookBytes>>20)

// workbook is what is known of a blob that is an .xlsx file. Each sheet is a member, and its content
// is its cells as CSV.
type workbook struct {
	sheets []string
	last   *lastSheet
}

// lastSheet keeps the content of the sheet that was read last, of all the workbooks in a Set.
type lastSheet struct {
	sync.Mutex
	of      *workbook
	member  int
	content []byte
}

// openWorkbook calls use with the workbook in stored.
func openWorkbook(stored *storedReader, use func(*excelize.File) error) error {
	if stored.size > maxWorkbookBytes {
		return errWorkbookSize
	}
	book, err := excelize.OpenReader(io.NewSectionReader(stored, 0, stored.size), excelize.Options{UnzipSizeLimit: maxWorkbookBytes})
	if err == nil {
		err = use(book)
	}
	if book != nil {
		_ = book.Close() // It only removes temporary files.
	}
	if err != nil && !fault.Permanent(err) {
		return cmp.Or(stored.failure, fault.Usagef("the workbook cannot be read (%w); save the sheet as CSV", err))
	}
	return err
}

func (w *workbook) content(stored *storedReader, member int) (_ io.Reader, err error) {
	last := w.last
	last.Lock()
	defer last.Unlock()
	if last.of != w || last.member != member {
		last.of, last.content = nil, nil
		err := openWorkbook(stored, func(book *excelize.File) (err error) {
			last.content, err = sheetAsCSV(book, w.sheets[member])
			return err
		})
		if err != nil {
			return nil, err
		}
		last.of, last.member = w, member
	}
	stored.furthest = stored.size
	return bytes.NewReader(last.content), nil
}

// sheetAsCSV writes each row of a sheet on a line, with as many cells as the widest has.
func sheetAsCSV(book *excelize.File, sheet string) ([]byte, error) {
	properties, err := book.GetWorkbookProps()
	if err = cmp.Or(err, markDates(book)); err != nil {
		return nil, err
	}
	since1904 := properties.Date1904 != nil && *properties.Date1904
	rows, err := book.Rows(sheet)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var ragged bytes.Buffer
	var ends, widths []int
	widest, writer := 1, csv.NewWriter(&ragged)
	for rows.Next() {
		cells, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		for i, cell := range cells {
			cells[i] = withRealDate(cell, since1904)
		}
		_ = writer.Write(cells) // A buffer takes every write.
		writer.Flush()
		ends, widths, widest = append(ends, ragged.Len()-1), append(widths, max(len(cells), 1)), max(widest, len(cells))
		if ragged.Len()+len(ends)*widest > maxWorkbookBytes {
			return nil, errWorkbookSize
		}
	}
	var content []byte
	start := 0
	for i, end := range ends {
		content = append(append(append(content, ragged.Bytes()[start:end]...), strings.Repeat(",", widest-widths[i])...), '\n')
		start = end + 1
	}
	return content, rows.Error()
}

var (
	formatLiterals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:general)`)
	durationFormat = regexp.MustCompile(`(?i)\[(?:h+|m+|s+)\]`)
)

// dateKind returns "d" for a number format that shows a date, "s" for one with a time of day, "f" for
// one with parts of a second, and "" for any other. code is empty for a built-in format.
func dateKind(id int, code string) string {
	bare := strings.ToLower(formatLiterals.ReplaceAllString(code, ""))
	between := func(low, high int) bool { return code == "" && low <= id && id <= high }
	switch {
	case durationFormat.MatchString(code):
		return ""
	case strings.Contains(bare, "s.0") || between(47, 47):
		return "f"
	case strings.ContainsAny(bare, "hs") || between(18, 22) || between(45, 45) || between(32, 35):
		return "s"
	case strings.ContainsAny(bare, "dy") || between(14, 17) || between(27, 36) || between(50, 58):
		return "d"
	}
	return ""
}

// markDates replaces the workbook's number formats in memory, so that numbers are not rounded for
// display, and dates do not depend on a locale. The library's row reader gives no cell's style.
func markDates(book *excelize.File) error {
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return nil
	}
	codes, styles := map[int]string{}, len(book.Styles.CellXfs.Xf)
	if book.Styles.NumFmts != nil {
		for _, format := range book.Styles.NumFmts.NumFmt {
			codes[format.NumFmtID] = format.FormatCode
		}
	}
	replacements := map[string]*int{"": new(-1)} // The library leaves the value of an unknown format as it is.
	for _, kind := range []string{"d", "s", "f"} {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: new(`"` + serialMark + kind + `"0.0000000000`)})
		if err != nil {
			return err
		}
		replacements[kind] = book.Styles.CellXfs.Xf[style].NumFmtID
	}
	for i := range styles {
		if style := &book.Styles.CellXfs.Xf[i]; style.NumFmtID != nil {
			style.NumFmtID = replacements[dateKind(*style.NumFmtID, codes[*style.NumFmtID])]
		}
	}
	return nil
}

// withRealDate writes a marked serial number as a date, a time of day or both.
func withRealDate(cell string, since1904 bool) string {
	sign, marked, isDate := strings.Cut(cell, serialMark)
	if !isDate || len(marked) == 0 {
		return cell
	}
	kind, serial := marked[0], sign+marked[1:]
	days, err := strconv.ParseFloat(serial, 64)
	if err != nil || days < 0 || days > 2_900_000 || !since1904 && days > 1 && days < 61 { // Spreadsheets disagree on days before March 1900.
		return serial
	}
	millis := int64(math.Round(days*86_400)) * 1000
	if kind == 'f' {
		millis = int64(math.Round(days * 86_400_000))
	}
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if since1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	switch t := time.UnixMilli(epoch.UnixMilli() + millis).UTC(); {
	case days == 1:
		return "24:00:00"
	case days < 1:
		return t.Format("15:04:05.999")
	case kind == 'd' && millis%86_400_000 == 0:
		return t.Format(time.DateOnly)
	default:
		return t.Format("2006-01-02 15:04:05.999")
	}
}
