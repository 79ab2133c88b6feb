package file

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/xuri/excelize/v2"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

type formatted struct {
	value  any
	format string
}

// generatedWorkbook takes each sheet's name and its rows in turn.
func generatedWorkbook(since1904 bool, sheets ...any) string {
	book := excelize.NewFile()
	testenv.Must(0, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &since1904}))
	for i := 0; i < len(sheets); i += 2 {
		name := sheets[i].(string)
		testenv.Must(book.NewSheet(name))
		for y, row := range sheets[i+1].([][]any) {
			for x, value := range row {
				cell := testenv.Must(excelize.CoordinatesToCellName(x+1, y+1))
				f, isFormatted := value.(formatted)
				if isFormatted {
					value = f.value
				}
				testenv.Must(0, book.SetCellValue(name, cell, value))
				if isFormatted {
					testenv.Must(0, book.SetCellStyle(name, cell, cell, testenv.Must(book.NewStyle(&excelize.Style{CustomNumFmt: &f.format}))))
				}
			}
		}
	}
	return testenv.Must(book.WriteToBuffer()).String() // Sheet1 stays, and is empty.
}

var (
	sheetOfReadings = [][]any{
		{"Report"}, {}, {"station", "time", "temperature"},
		{"köln", formatted{45304, "dd/mm/yy"}, formatted{3.5, `0 "d"`}},
		{formatted{"köln", "d.m.yyyy"}, formatted{45304.56249999, "m/d/yy h:mm"}, formatted{-1012.25, "#,##0;[Red](#,##0)"}},
		{433, time.Date(2024, time.January, 14, 2, 0, 0, 0, time.UTC)},
	}
	sheetInParts = [][]any{
		{"station", "date", "time", "temperature"},
		{"köln", formatted{43842, "yyyy-mm-dd"}, formatted{0, "h:mm"}, 3.5},
		{"köln", formatted{43842, "yyyy-mm-dd"}, formatted{0.5625, "h:mm AM/PM"}, -1012.25},
		{433, formatted{43843, "yyyy-mm-dd"}, formatted{2.0 / 24, "hh:mm:ss.000"}},
	}
)

const (
	zonesCSV  = "station,time,tz,v\na,2023-11-05 01:30,EDT,1\na,2023-11-05 01:30,-05:00,2\na,2023-11-05 07:00 GMT,,3\n"
	autumnCSV = "station,time,v\na,29.10.2023 02:30,1\nb,29.10.2023 02:30,2\na,29.10.2023 02:30,3\nb,29.10.2023 02:30,4\n"
	shortCSV  = "station,time,v,alarm\na,2024-01-01 00:00,1,x\na,2024-01-01 00:01,2\na,2024-01-01 00:02,3\n"
	longCSV   = "station;time;kind;value\na;2024-01-01 00:00;t;1,5 K\na;2024-01-01 00:00;;2 K\na;2024-01-01 00:00;time;3 K\n"
)

func TestVersion2IsPinned(t *testing.T) {
	var got bytes.Buffer
	for _, s := range []sample{
		{content: generatedWorkbook(false, "Data", sheetOfReadings)},
		{content: zonesCSV},
		{autumnCSV, zone("Europe/Berlin")},
		{content: shortCSV},
		{longCSV, Options{QuantityField: "kind", StripUnit: []string{"value"}}},
		{`{"v":"7 m","m":{"q":"a\"b"},"station":1,"time":"2024-01-01T00:00Z"}`, Options{QuantityField: "m.q", ValueField: "v", StripUnit: []string{"v"}}},
		{"station,time\na,23.06.09\n", Options{TimeFormat: "year-first"}},
		{"site,probe,y,d,hm,v\n7,p,2024,61,130,99.00\n7,,2024,61,2400,9\n", Options{StationWith: []string{"probe"}, MissingIn: []string{"v=99"}, TimeColumns: []string{"y", "d", "hm"}, TimeFormat: "%Y %j %K"}},
		{"# a\nm v=1 5\n", Options{Decode: "line-protocol"}},
		{"[{}] [{}]", Options{Decode: "senml"}},
	} {
		f := open(t, s.content, s.options)
		requireFit(t, f, profile.Default())
		fmt.Fprintf(&got, "%s\n  %s\n", f.stored, strings.Join(messagesOf(t, f), "\n  "))
	}
	testenv.Golden(t, "testdata/reading-v2.txt", got.Bytes())
}

func TestWorkbooks(t *testing.T) {
	about := [][]any{{"name", "value"}, {"owner", "us"}, {"height", 48}}
	for name, content := range map[string]string{
		"formats":       generatedWorkbook(false, "About", about, "Data", sheetOfReadings),
		"parts of 1904": generatedWorkbook(true, "Data", sheetInParts),
	} {
		if got, rejects := canonical(t, open(t, content, Options{}), Options{}); got != plainNDJSON || len(rejects) > 0 {
			t.Errorf("%s: got %s and the rejects %+v", name, got, rejects)
		}
	}
	two := Arguments{Paths: []string{write(t, "two.xlsx", generatedWorkbook(false, "North", sheetOfReadings, "South", sheetOfReadings))}}
	_, err := Open(t.Context(), two, Options{})
	requireUsage(t, err, `the sheets ["North" "South"] all hold readings`)
	two.Sheet = "South"
	if set := testenv.Must(Open(t.Context(), two, Options{})); len(set.Files) != 1 || set.Files[0].Import().Member != 2 {
		t.Errorf("--sheet South gives %+v", set.Files)
	}
	mixed := generatedWorkbook(false, "Odd", [][]any{{"a", "b"}, {1, 2}, {3, 4}}, "Data", sheetOfReadings)
	_, err = tryOpen(t, mixed, Options{})
	if doubts, _ := errors.AsType[doubt.List](err); len(doubts) != 1 || len(doubts[0].Ways) != 1 || doubts[0].Ways[0].Flags["sheet"][0] != "Data" {
		t.Errorf("got %v with %#v, want the way to the sheet Data", err, doubts)
	}
	two.Sheet = "East"
	_, err = Open(t.Context(), two, Options{})
	requireUsage(t, err, `"North" "South"`)
	_, err = tryOpen(t, zipped("xl/workbook.xml", "<"), Options{})
	requireUsage(t, err, "save the sheet as CSV")
}

func TestAFalseReadingOfVersion2IsNamed(t *testing.T) {
	p := profile.Default()
	for says, c := range map[string]struct {
		content string
		change  func(*Reading)
	}{
		`"-05:00" as +05:00`:         {zonesCSV, func(r *Reading) { r.Zones["-05:00"] = "+05:00" }},
		"but it is usually -04:00":   {zonesCSV, func(r *Reading) { r.Zones["EDT"] = "+04:00" }},
		"leaves out 2 short rows":    {shortCSV, func(r *Reading) { r.End = int64(strings.Index(shortCSV, "x\n") + 2) }},
		`names the sheet "Approved"`: {generatedWorkbook(false, "Data", sheetOfReadings), func(r *Reading) { r.Sheet = "Approved" }},
		"only a part":                {plainNDJSON, func(r *Reading) { r.Form, r.End = Lines, 9 }},
	} {
		f := open(t, c.content, Options{})
		c.change(&f.Reading)
		if misreading := testenv.Must(f.CheckReading(t.Context(), &p)); misreading == nil || !strings.Contains(misreading.Cause, says) {
			t.Errorf("got %+v, want %q", misreading, says)
		}
	}
	f := open(t, longCSV, Options{QuantityField: "kind", StripUnit: []string{"value"}})
	good := string(f.stored)
	for _, change := range [][]string{{`"version":2`, `"version":1`}, {`"K"`, `"5 K"`}, {`"valueField":"value"`, `"valueField":"station"`}, {`"version"`, `"minCells":4,"version"`}} {
		if err := f.Use(jsontext.Value(edited(good, change...))); fault.ClassOf(err) != fault.Evidence {
			t.Errorf("%s: got %v", change[1], err)
		}
	}
}

// An auditor compares an import's rejects with those of a detected reading. The first release could not
// read these rows, so they are no sign of a false reading.
func TestRedetectKeepsToTheVersion(t *testing.T) {
	for _, s := range []sample{{content: shortCSV}, {autumnCSV, zone("Europe/Berlin")}} {
		f := open(t, s.content, s.options)
		for _, version := range []int{2, 1} {
			f.Reading.Version = version
			testenv.Must(0, f.Redetect(t.Context(), Options{}))
			if f.Reading.Version != version {
				t.Errorf("version %d was detected again as %s", version, f.stored)
			}
		}
	}
}

func TestAvroContainers(t *testing.T) {
	const schema = `{"type":"record","name":"r","fields":[{"name":"station","type":"string"},{"name":"v","type":"float"},
		{"name":"time","type":{"type":"long","logicalType":"timestamp-millis"}}]}`
	sized := func(text string) string { return string(binary.AppendVarint(nil, int64(len(text)))) + text }
	row := func(station string) string {
		return sized(station) + "\x66\x66\x46\x40" + string(binary.AppendVarint(nil, 1705104000000))
	}
	const sync = "a 16-byte marker"
	content := "Obj\x01\x02" + sized("avro.schema") + sized(schema) + "\x00" + sync + "\x06" + sized(row("a")+row("\xff")+row("b")) + sync
	for _, content := range []string{content, gzipped(content)} {
		f := open(t, content, Options{})
		got, rejects := canonical(t, f, Options{})
		const rest = `","time":"2024-01-13T00:00:00Z","v":3.1}` + "\n"
		if got != `{"station":"a`+rest+`{"station":"b`+rest || len(rejects) != 1 || !strings.HasPrefix(string(rejects[0].Data), "!"+string(rejects[0].Reason)+" Av9mZk") {
			t.Errorf("read as %s: got %s and the rejects %+v", f.stored, got, rejects)
		}
	}
	if got := messagesOf(t, open(t, content, Options{Decode: "avro"})); len(got) != 3 || !strings.HasPrefix(got[0], `{"station":"a"`) {
		t.Errorf("the messages are %q", got)
	}
	_, err := tryOpen(t, content[:len(content)-3], Options{})
	requireUsage(t, err, "cut short")
	_, err = tryOpen(t, plainNDJSON, Options{Decode: "avro"})
	requireUsage(t, err, "no Avro container")
}
