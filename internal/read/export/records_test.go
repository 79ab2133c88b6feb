package export_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/export"
	"github.com/epochseal/epochseal/internal/read/query"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// at returns a record of station a, with these further members.
func at(clock, members string) string {
	return fmt.Sprintf(`{"station":"a","time":"2024-01-01T%sZ",%s}`, clock, members)
}

// mixed has an amended window, a record that two partitions both have, values of every type, and corrections.
func mixed(t *testing.T) export.Selection {
	site := archives.New(t)
	site.Profile.Missing = []string{"-999", "n/a"}
	twice, wrong := archives.Reading("a", 10, "-1.5"), archives.Reading("b", 0, "85")
	first := site.Log(0).Seal(wrong).Seal(twice).Commit().Seal(
		at("00:20:00.000000123", `"temperature":"2.50","counter":9007199254740993,"id":"00433","ok":true,"wind":{"speed":3,"from.north":"n/a"}`),
		at("00:30:00", `"temperature":-999,"counter":-7,"energy":123456789012345678901234567890,"tags":["x",1],"wind":{"from.north":1e-7}`),
	).Commit()
	second := site.Log(1).Seal(twice, at("00:40:00", `"temperature":"OVERLOAD","energy":-0.25,"ok":false,"id":null,"tags":{},"_Excluded":true,"note":"=\"Köln\"\n"`)).Commit()
	site.Register().Start(nil).Summarize(archives.States(first, second)).
		Correct(register.Correction{Field: "temperature"}, wrong).Correct(register.Correction{}, wrong).
		Correct(register.Correction{}, twice).Correct(register.Correction{Undoes: 4}, twice)
	return export.Selection{Catalog: site.Catalog}
}

func TestGoldenRecords(t *testing.T) {
	s := mixed(t)
	testenv.Golden(t, "testdata/v1.ndjson", written(t, export.NDJSON, s, 3))
	// The bytes of a Parquet file change with the library. Its schema and values must not.
	file := openParquet(written(t, export.Parquet, s, 3))
	metadata, _ := file.Lookup("epochseal")
	dump := fmt.Appendf(nil, "%s\n%s\n", metadata, file.Schema())
	for _, row := range rowsOf(file) {
		dump = fmt.Appendf(dump, "%#v\n", row)
	}
	testenv.Golden(t, "testdata/v1.parquet.txt", dump)
	for _, write := range []export.Writer{export.NDJSON, export.Parquet} {
		same(t, testenv.Must(write(t.Context(), io.Discard, s)), export.Written{Windows: 3, Records: 5, Excluded: 1})
	}
}

func openParquet(data []byte) *parquet.File {
	return testenv.Must(parquet.OpenFile(bytes.NewReader(data), int64(len(data))))
}

func rowsOf(file *parquet.File) (rows []parquet.Row) {
	reader := parquet.NewReader(file)
	defer reader.Close()
	for range file.NumRows() {
		one := make([]parquet.Row, 1)
		if n, err := reader.ReadRows(one); n == 0 {
			panic(err)
		}
		rows = append(rows, one[0].Clone())
	}
	return rows
}

// plainValue spells a JSON value so that equal ones are equal. A number and the string of its digits are.
func plainValue(value string) string {
	if n, ok := new(big.Rat).SetString(strings.Trim(value, `"`)); ok {
		return n.RatString()
	}
	return value
}

// flatten is a plain version of how a record becomes fields. It leaves out those that are null.
func flatten(into map[string]string, path profile.Path, value jsontext.Value) map[string]string {
	var members map[string]jsontext.Value
	if value.Kind() == '{' && json.Unmarshal(value, &members) == nil && len(members) > 0 {
		for key, member := range members {
			flatten(into, append(slices.Clip(path), key), member)
		}
	} else if value.Kind() != 'n' {
		into[path.String()] = plainValue(string(value))
	}
	return into
}

// recordsIn puts together what the rows of a Parquet file say of each record's fields.
func recordsIn(file *parquet.File) (records []map[string]string) {
	columns := file.Schema().Fields()
	for _, row := range rowsOf(file) {
		fields, instant := map[string]string{}, time.UnixMicro(row[1].Int64()).UTC()
		for i, column := range columns[:len(columns)-2] {
			switch name, value := column.Name(), row[i]; {
			case value.IsNull() || name == "time":
			case name == "_nanosecond":
				instant = instant.Add(time.Duration(value.Int32()))
			case name == "_other":
				var other map[string]jsontext.Value
				testenv.Must(0, json.Unmarshal(value.ByteArray(), &other))
				for field, text := range other {
					fields[field] = plainValue(string(text))
				}
			default:
				fields[strings.Replace(name, "__other", "_other", 1)] = plainValue(jsonOf(column, value))
			}
		}
		fields["time"] = `"` + instant.Format(time.RFC3339Nano) + `"`
		records = append(records, fields)
	}
	return records
}

func jsonOf(column parquet.Field, value parquet.Value) string {
	switch kind := column.Type().String(); {
	case kind == "STRING":
		return string(testenv.Must(jsontext.AppendQuote(nil, value.ByteArray())))
	case kind == "DOUBLE":
		return fmt.Sprint(value.Double())
	case strings.HasPrefix(kind, "DECIMAL"):
		var scale int
		testenv.Must(fmt.Sscanf(kind, "DECIMAL(38,%d)", &scale))
		n := new(big.Int).SetBytes(value.ByteArray())
		if n.Bit(127) == 1 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 128))
		}
		return fmt.Sprintf("%se-%d", n, scale)
	}
	return value.String()
}

var (
	anyField = rapid.SampledFrom([]string{"temperature", "x", "x.y", "", "_other", "Köln,\"\n"})
	anyValue = rapid.OneOf(
		rapid.SampledFrom([]string{`null`, `true`, `"n/a"`, `"text"`, `"00433"`, `[1,{"a":2}]`, `{}`, `{"y":-999}`, `{"y":{"":"deep"}}`, `-999`, `"-999.0"`}),
		rapid.SampledFrom([]string{`9223372036854775807`, `9223372036854775808`, `-9223372036854775808`, `1e21`, `1e300`, `5e-324`, `0.30000000000000004`}),
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,40})`), rapid.StringMatching(`-?(0|[1-9][0-9]{0,3})\.[0-9]{1,6}`), rapid.StringMatching(`"-?[0-9]{1,20}(\.[0-9]{1,19})?"`),
	)
)

// drawRecords seals records of any shape, and returns the distinct ones as cat prints them.
func drawRecords(t *rapid.T, site *archives.Site) (lines []string) {
	site.Profile.Missing = []string{"-999", "n/a"}
	logs := []*archives.Log{site.Log(0), site.Log(1)}
	for range rapid.IntRange(1, 8).Draw(t, "records") {
		text := fmt.Sprintf(`{"station":"s%d","time":"2024-01-01T0%d:00:00%sZ"`, rapid.IntRange(0, 1).Draw(t, "station"), rapid.IntRange(0, 2).Draw(t, "hour"),
			rapid.SampledFrom([]string{"", "", "", ".5", ".000000001"}).Draw(t, "fraction"))
		members := rapid.MapOfN(anyField, anyValue, 0, 3).Draw(t, "members")
		for _, key := range slices.Sorted(maps.Keys(members)) {
			text += fmt.Sprintf(",%q:%s", key, members[key])
		}
		for _, log := range rapid.SampledFrom([][]*archives.Log{logs[:1], logs[1:], logs}).Draw(t, "partitions") {
			log.Seal(text + "}")
		}
	}
	logs[0].Commit()
	logs[1].Commit()
	var out bytes.Buffer
	for _, w := range slices.CompactFunc(testenv.Must(site.Catalog.Find(t.Context(), archive.Filter{}, false)), func(a, b archive.Window) bool { return a.Window.Key == b.Window.Key }) {
		parts := testenv.Must(query.Locate(t.Context(), site.Catalog, query.Place{Station: w.Window.Station, At: w.Window.Start.Time(), Revision: -1}))
		testenv.Must(0, query.Cat(t.Context(), site.Catalog, parts, &out))
	}
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}

func TestRecordsAreThoseOfCatAndLoseNothing(outer *testing.T) {
	testenv.CheckSlow(outer, 12, func(t *rapid.T) {
		site := archives.New(outer)
		lines := drawRecords(t, site)
		var ndjson, table bytes.Buffer
		testenv.Must(export.NDJSON(t.Context(), &ndjson, export.Selection{Catalog: site.Catalog}))
		testenv.Must(export.Parquet(t.Context(), &table, export.Selection{Catalog: site.Catalog}))
		wantText, wantFields := "", []map[string]string(nil)
		for _, line := range lines {
			wantText += strings.Replace(line[:len(line)-1], `"_other":`, `"__other":`, 1) + `,"_excluded":false,"_corrections":[]}` + "\n"
			wantFields = append(wantFields, flatten(map[string]string{}, nil, jsontext.Value(line)))
		}
		if ndjson.String() != wantText {
			t.Fatalf("NDJSON:\n%s\nwant:\n%s", &ndjson, wantText)
		}
		if got := recordsIn(openParquet(table.Bytes())); !slices.EqualFunc(got, wantFields, maps.Equal) {
			t.Fatalf("Parquet:\n%q\nwant:\n%q", got, wantFields)
		}
	})
}

func TestFieldsBeyondTheBoundsOnColumnsAreKept(t *testing.T) {
	members := `"` + strings.Repeat("a", 300) + `":{"inner":1}`
	for i := range 600 {
		members += fmt.Sprintf(`,"f%d":%d`, i, i)
	}
	site := archives.New(t)
	site.Log(0).Seal(at("00:00:00", members)).Commit()
	file := openParquet(written(t, export.Parquet, export.Selection{Catalog: site.Catalog}, 1))
	fields := recordsIn(file)[0]
	same(t, []any{len(file.Schema().Fields()), len(fields), fields["f599"], fields["f99"], fields[strings.Repeat("a", 300)]}, []any{512 + 5, 603, "599", "99", `{"inner":1}`})
}

func TestManyBatchesAndRowGroupsKeepTheOrder(t *testing.T) {
	testenv.Slow(t)
	site, padding := archives.New(t), strings.Repeat("x", 900_000)
	log, want := site.Log(0), map[string][]string{}
	for hour := 0; hour < 24; hour += 2 {
		// The windows of station c are too large to be read ahead.
		for _, station := range []string{"c", "b", "c", "a"} {
			instant := fmt.Sprintf("2024-01-01T%02d:%02d:00Z", hour, len(want[station]))
			log.Seal(fmt.Sprintf(`{"station":%q,"time":%q,"z":%q}`, station, instant, padding))
			want[station] = append(want[station], fmt.Sprintf("%q %q", station, instant))
		}
		log.Commit()
	}
	file := openParquet(written(t, export.Parquet, export.Selection{Catalog: site.Catalog}, 36))
	var got []string
	for _, fields := range recordsIn(file) {
		got = append(got, fields["station"]+" "+fields["time"])
		same(t, len(fields["z"]), len(padding)+2)
	}
	same(t, []any{got, len(file.RowGroups())}, []any{slices.Concat(want["a"], want["b"], want["c"]), 2})
}
