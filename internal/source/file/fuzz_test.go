package file

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func FuzzOpen(f *testing.F) {
	for _, s := range sameData {
		f.Add(s.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if err := refusedOrRead(t, content); err != nil {
			t.Fatal(err)
		}
	})
}

func TestDamagedFilesAreRefusedOrRead(t *testing.T) {
	names := rapid.SampledFrom(slices.Sorted(maps.Keys(sameData)))
	pieces := rapid.SampledFrom(append(strings.Split("\"\\{}[],;:. \t\r\n\x00\xff#0", ""), "", "", "time", "NaN", "\ufeff", "2024-01-13", "1e9"))
	testenv.Check(t, func(rt *rapid.T) {
		content := sameData[names.Draw(rt, "form")].content
		for range rapid.IntRange(1, 6).Draw(rt, "edits") {
			at := rapid.IntRange(0, len(content)).Draw(rt, "at")
			content = content[:at] + pieces.Draw(rt, "piece") + content[min(len(content), at+rapid.IntRange(0, 30).Draw(rt, "cut")):]
		}
		if err := refusedOrRead(t, content); err != nil {
			rt.Fatalf("%q: %v", content, err)
		}
	})
}

// refusedOrRead checks that a file is either refused as wrong input, or read to its end.
func refusedOrRead(t *testing.T, content string) error {
	file, err := tryOpen(t, content, Options{Station: "s"})
	if fault.ClassOf(err) == fault.Usage {
		return nil
	}
	if err != nil {
		return err
	}
	var offset int64
	var wrong error
	err = eachChunk(t, file, 0, func(chunk *record.Chunk) {
		for _, m := range chunk.Messages {
			isRow := file.Reading.Form == Table && m.Origin.Reject == ""
			if m.Offset != offset || len(m.Value) == 0 || isRow && !jsontext.Value(m.Value).IsValid(jsontext.AllowDuplicateNames(true)) {
				wrong = fmt.Errorf("at offset %d: %d %q", offset, m.Offset, m.Value)
			}
			offset++
		}
	})
	return errors.Join(err, wrong)
}

// FuzzObjectEdit compares editing in place with editing a decoded map.
func FuzzObjectEdit(f *testing.F) {
	for _, seed := range []string{`{}`, `{"d":"2024-01-13","c":"01:00"}`, `{ "c" : 1 , "x":{"y":null}, "\u0064":"2024-01-13" }`, `{"x":{},"c":"1:00","d":"2024-01-13"}`, `[`} {
		f.Add([]byte(seed))
	}
	c := testenv.Must(newConverter(&Reading{Form: NDJSON, StationField: "x.y", Station: "s", TimeField: "t", TimeParts: []string{"d", "c"}, TimeFormat: "iso", Timezone: "UTC"}))
	f.Fuzz(func(t *testing.T, object []byte) {
		out, reason := c.convert([]byte("kept"), object)
		var before, after map[string]any
		if json.Unmarshal(object, &before) != nil || before == nil || reason != "" {
			return
		}
		if err := json.Unmarshal(out[len("kept"):], &after); err != nil {
			t.Fatalf("%s: %v", out, err)
		}
		if _, present := before["x"]; !present {
			before["x"] = map[string]any{}
		}
		if x, ok := before["x"].(map[string]any); ok && (x["y"] == nil || x["y"] == "") {
			x["y"] = "s"
		}
		before["t"] = after["t"].(string)
		delete(before, "d")
		delete(before, "c")
		if diff := cmp.Diff(before, after); diff != "" {
			t.Error(diff)
		}
	})
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d\d?)?$`)

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "-0.50", "1,234.5", "1 234,5", "007", ".5", "1e5", "\u22123"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		number, ok := appendNumber(nil, []byte(cell), '.')
		if plainNumber.MatchString(cell) && string(number) != cell {
			t.Fatalf("became %q", number)
		}
		if swapped, _ := appendNumber(nil, []byte(edited(cell, ".", ",", ",", ".")), ','); !bytes.Equal(swapped, number) {
			t.Fatalf("%q with a point, and %q with a comma", number, swapped)
		}
		if !ok {
			return
		}
		want, _ := new(big.Rat).SetString(edited(cell, ",", "", " ", "", "'", "", "\u00a0", "", "\u202f", "", "\u2009", "", "\u2019", "", "\u2212", "-"))
		if got, _ := new(big.Rat).SetString(string(number)); !jsontext.Value(number).IsValid() || want == nil || got.Cmp(want) != 0 {
			t.Fatalf("became %q, not %v", number, want)
		}
	})
}

func TestRowsAgreeWithEncodingCSV(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		cell := rapid.StringMatching(`([a"ö,;]([a ,;"\n\t]{0,4}[a",;])?)?`)
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 2, 4), 1, 5).Draw(t, "rows")
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		testenv.Must(0, w.WriteAll(rows))

		p := rowParser{separator: byte(w.Comma)}
		var got [][]string
		for data := text.Bytes(); len(data) > 0; {
			c := p.split(data, true)
			// For a prefix of the text, split must return the same row or ask for more text.
			if early := p.split(data[:rapid.IntRange(1, len(data)).Draw(t, "seen")], false); early != (extent{}) && early != c {
				t.Fatalf("cut %+v early, and %+v in the end", early, c)
			}
			cells, _ := p.parse(data[:c.length])
			var row []string
			for _, cell := range cells {
				row = append(row, string(cell))
			}
			got, data = append(got, row), data[c.next:]
		}
		if diff := cmp.Diff(rows, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestFastScansAgreeWithReference(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{strings.Repeat("a", 31), strings.Repeat("a", 480), "b", "ö", "€", "\xe4", "\n", "\r"})
		data := []byte(strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "") + "...")
		if want := slices.IndexFunc(append(slices.Clip(data), '\n'), func(c byte) bool { return c == '\r' || c == '\n' }); lineEnd(data) != want {
			t.Fatalf("the line ends at %d, not %d", want, lineEnd(data))
		}
		var got, want encodingStats
		for part := range slices.Chunk(data, rapid.IntRange(1, 100).Draw(t, "page")) {
			got.add(part)
		}
		for _, r := range string(data) {
			if r == utf8.RuneError {
				want.stray++
			} else if r >= utf8.RuneSelf {
				want.multibyte++
			}
		}
		if got.stray != want.stray || got.multibyte != want.multibyte {
			t.Fatalf("counted %+v, want %+v", got, want)
		}
	})
}

func TestVerbatimAgreesWithConverting(t *testing.T) {
	options := Options{Profile: new(profile.Default())}
	testenv.Check(t, func(rt *rapid.T) {
		lines := rapid.SliceOf(rapid.SampledFrom([]string{second, third + " ", " " + third, "", "{", "[]", `{"station":1}`, `{"station":1,"time":"soon"}`})).Draw(rt, "lines")
		f := open(t, first+"\n"+strings.Repeat(second+"\n", len(lines))+strings.Join(lines, "\r\n"), options)
		records, rejects := canonical(t, f, options)
		if len(f.Reading.TimeParts) > 0 {
			rt.Fatal("the file is not read verbatim")
		}
		f.Reading.TimeParts, f.Reading.TimeFormat, f.Reading.Timezone = []string{"time"}, "iso", "UTC"
		converted, convertedRejects := canonical(t, f, options)
		if diff := cmp.Diff([]any{records, rejects}, []any{converted, convertedRejects}); diff != "" {
			rt.Fatal(diff)
		}
	})
}
