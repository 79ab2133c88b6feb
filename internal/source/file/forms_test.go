package file

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const (
	plainCSV = "station,time,temperature\nköln,2024-01-13T00:00:00Z,3.5\nköln,2024-01-13T13:30:00Z,-1012.25\n433,2024-01-14T02:00:00Z,\n"

	first       = `{"station":"köln","temperature":3.5,"time":"2024-01-13T00:00:00Z"}`
	second      = `{"station":"köln","temperature":-1012.25,"time":"2024-01-13T13:30:00Z"}`
	third       = `{"station":433,"temperature":null,"time":"2024-01-14T02:00:00Z"}`
	plainNDJSON = first + "\n" + second + "\n" + third + "\n"
)

func edited(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func withTimes(text, a, b, c string) string {
	return edited(text, "2024-01-13T00:00:00Z", a, "2024-01-13T13:30:00Z", b, "2024-01-14T02:00:00Z", c)
}

func withNumberTimes(a, b, c string) string {
	return edited(plainNDJSON, `"2024-01-13T00:00:00Z"`, a, `"2024-01-13T13:30:00Z"`, b, `"2024-01-14T02:00:00Z"`, c)
}

func zone(name string) Options { return Options{Given: profile.Settings{Timezone: name}} }

type sample struct {
	content string
	options Options
}

var (
	semicolons = edited(plainCSV, ",", ";")
	jsonArray  = "[" + first + "," + second + "," + third + "]"
	indented   = edited(jsonArray, "{", "\n  {\n    ", `,"`, ",\n    \"", "}", "\n  }", "]", "\n]\n")
)

// sameData holds the three records above in every file format. All must give the same records.
var sameData = map[string]sample{
	"csv":                  {content: plainCSV},
	"semicolons":           {content: semicolons},
	"tabs":                 {content: edited(plainCSV, ",", "\t")},
	"pipes":                {content: edited(plainCSV, ",", " | ")},
	"aligned":              {content: edited(plainCSV, ",\n", "  NaN\n", ",", "   ")},
	"given separator":      {edited(plainCSV, ",", "^"), Options{Separator: "^"}},
	"separator line":       {content: "sep=;\n" + semicolons},
	"quotes":               {content: `"` + strings.TrimSuffix(edited(plainCSV, ",", `", "`, "\n", "\"\n\""), `"`)},
	"crlf":                 {content: edited(plainCSV, "\n", "\r\n")},
	"cr":                   {content: edited(plainCSV, "\n", "\r")},
	"no last line end":     {content: strings.TrimSpace(plainCSV)},
	"empty rows":           {content: "\n" + edited(plainCSV, "\n", "\n,,\n  \n") + "\x1a"},
	"empty last column":    {content: edited(plainCSV, "\n", ",\n")},
	"decimal comma":        {content: edited(semicolons, ".", ",")},
	"quoted decimal comma": {content: edited(plainCSV, "3.5", `"3,5"`, "-1012.25", `"-1012,25"`)},
	"thousands points":     {content: edited(semicolons, "3.5", "3,5", "1012.25", "1.012,25")},
	"thousands commas":     {content: edited(plainCSV, "-1012.25", `"-1,012.25"`)},
	"thousands spaces":     {content: edited(semicolons, "3.5", "3,5", "1012.25", "1\u00a0012,25")},
	"number spellings":     {content: edited(plainCSV, "3.5", "+35E-1", "-1012.25", "\u221201012.250", "433", "433.0", ",\n", ",---\n")},
	"decomposed letters":   {content: edited(plainCSV, "ö", "o\u0308")},
	"title rows":           {content: "Weather, as measured\nExported,2024-02-01 10:00\n\n" + plainCSV},
	"padded title rows":    {content: "Report,,\nAuthor,me,\n,,\n" + plainCSV},
	"group row":            {content: "where,when,what\n" + plainCSV},
	"units row":            {content: edited(plainCSV, "temperature\n", "temperature\n,UTC,°C\n")},
	"commented header":     {content: "# generated\n# " + plainCSV},
	"footers":              {content: plainCSV + "\nTotal,,-1008.75\nSource: made up, 2024\n"},
	"code fence":           {content: "```csv\n" + plainCSV + "```\n"},
	"joined files":         {content: edited(plainCSV, "433", "\ufeffstation,time,temperature\n433")},
	"no header":            {strings.SplitN(plainCSV, "\n", 2)[1], Options{Columns: []string{"station", "time", "temperature"}}},
	"header in capitals": {edited(plainCSV, "station,time,temperature", "Station ,TIME ,Temperature"),
		Options{Given: profile.Settings{StationField: "station", TimeField: "time", Aggregate: []string{"temperature"}}}},

	"bom":             {content: "\ufeff" + plainCSV},
	"latin-1":         {content: encoded(charmap.ISO8859_1, plainCSV)},
	"mac roman":       {encoded(charmap.Macintosh, plainCSV), Options{Encoding: "macintosh"}},
	"utf-16le":        {content: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), plainCSV)},
	"utf-16be no bom": {content: encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), plainCSV)},
	"gzip":            {content: gzipped(encoded(charmap.ISO8859_1, plainCSV))},
	"zstd":            {content: zstded(plainNDJSON)},
	"zip":             {content: zipped("Metadaten_Geraete.txt", "x", "a.html", "<p>", "__MACOSX/._a.csv", "\x00", "in/a.csv", plainCSV)},
	"gzip in zip":     {content: zipped("a.csv.gz", gzipped(plainCSV))},

	"space, no seconds":  {content: withTimes(plainCSV, "2024-01-13 00:00", "2024-01-13 13:30", "2024-01-14 2:00")},
	"offsets":            {content: withTimes(plainCSV, "2024-01-13 01:00:00 +0100", "2024-01-13T08:30-05", "2024-01-14 02:00:00 UTC")},
	"named zone":         {withTimes(plainCSV, "2024-01-13 01:00", "2024-01-13 14:30", "2024-01-14 03:00"), zone("Europe/Berlin")},
	"zone in the title":  {content: "Time zone: UTC+1\n" + withTimes(plainCSV, "2024-01-13 01:00", "2024-01-13 14:30", "2024-01-14 03:00")},
	"compact":            {content: withTimes(plainCSV, "202401130000", "202401131330", "202401140200")},
	"epoch":              {content: withTimes(plainCSV, "1705104000", "1705152600", "1705197600")},
	"compact as numbers": {content: withTimes(semicolons, "202401130000.0", "202.401.131.330", "202 401 140 200")},
	"epoch ns":           {content: withTimes(plainCSV, "1705104000000000000", "1705152600000000000", "1705197600000000000")},
	"day first":          {content: withTimes(plainCSV, "13/01/2024 00:00", "13/01/2024 13:30", "14/01/2024 02:00")},
	"month first":        {content: withTimes(plainCSV, "1/13/24 12:00 AM", "1/13/24 1:30 PM", "1/14/24 2:00 AM")},
	"month names":        {content: withTimes(plainCSV, "13-Jan-2024", `"Jan 13, 2024 1:30 pm"`, `"Sun, 14 Jan 2024 02:00:00 GMT"`)},
	"spreadsheet dates":  {withTimes(semicolons, "45304", "45304,5625", "45305,0833333333"), Options{TimeFormat: "excel"}},
	"pattern":            {withTimes(plainCSV, "2024/013 00h00", "2024/013 13h30", "2024/014 02h00"), Options{TimeFormat: "%Y/%j %Hh%M"}},
	"two columns":        {content: edited(withTimes(plainCSV, "12.01.2024,24:00", "13.01.2024,13:30", "14.01.2024,02:00"), "time", "Datum,Uhrzeit")},
	"five columns":       {content: edited(withTimes(plainCSV, "2024,1,13,0,0", "2024,1,13,13,30", "2024,1,14,2,0"), "time", "year,month,day,hour,minute")},
	"given columns": {edited(withTimes(plainCSV, "2024-01-13,0000", "2024-01-13,1330", "2024-01-14,0200"), "time", "a,b"),
		Options{TimeColumns: []string{"a", "b"}, TimeFormat: "%F %H%M"}},

	"ndjson":               {content: plainNDJSON},
	"ndjson bom crlf":      {content: "\ufeff" + edited(plainNDJSON, "\n", "\r\n \r\n\r\n")},
	"ndjson cr":            {content: edited(plainNDJSON, "\n", "\r")},
	"ndjson latin-1":       {content: encoded(charmap.ISO8859_1, plainNDJSON)},
	"ndjson utf-16":        {content: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), plainNDJSON)},
	"ndjson NaN":           {content: edited(plainNDJSON, "null", "NaN")},
	"ndjson commas":        {content: edited(plainNDJSON, "\n", ",\n")},
	"ndjson last comma":    {content: edited(plainNDJSON, third, third+",")},
	"ndjson epoch ms":      {content: withNumberTimes("1705104000000", "1705152600000", "1705197600000")},
	"ndjson other unit":    {withNumberTimes("1705104000000", "1705152600000", "1705197600000"), Options{Profile: new(profile.Default())}},
	"ndjson epoch as text": {content: withTimes(plainNDJSON, "1705104000", "1705152600", "1705197600")},
	"ndjson compact":       {content: withNumberTimes("202401130000", "202401131330", "202401140200")},
	"ndjson local":         {withTimes(plainNDJSON, "2024-01-13 01:00", "2024-01-13T13:30Z", "2024-01-14 03:00"), zone("+01:00")},
	"ndjson two fields":    {content: withTimes(plainNDJSON, `00:00","date":"2024-01-13`, `13:30","date":"2024-01-13`, `02:00","date":"2024-01-14`)},
	"ndjson some stations": {edited(plainNDJSON, `"station":"köln",`, ""), Options{Station: "köln"}},
	"array":                {content: jsonArray},
	"indented array":       {content: indented},
	"trailing comma":       {content: edited(jsonArray, "}]", "},\n]")},
	"indented objects":     {content: edited(indented, "[", "", "]", "", "},", "}")},
	"objects in a row":     {content: first + second + third},
	"document":             {content: `{"sources":[{"id":1}],"result":{"rows":` + jsonArray + `},"more":[{"a":"]"}]}`},
	"indented document":    {content: "{\n\"rows\": " + indented + "}\n"},
	"document by lines":    {content: "{\"rows\": [\n" + first + ",\n" + second + ",\n" + third + "\n]}\n"},
	"chosen array":         {`{"a":[` + third + `],"b":` + jsonArray + "}", Options{Records: "b"}},
}

func TestSameDataGivesSameRecords(t *testing.T) {
	for name, s := range sameData {
		t.Run(name, func(t *testing.T) {
			f := open(t, s.content, s.options)
			got, rejects := canonical(t, f, s.options)
			if diff := cmp.Diff(plainNDJSON, got); diff != "" || len(rejects) > 0 {
				t.Fatalf("read as %s: rejects %+v\n%s", f.stored, rejects, diff)
			}
			again := testenv.Must(Gather(t.Context(), Arguments{Paths: []string{write(t, "copy", s.content)}})).Files[0]
			testenv.Must(0, again.Use(f.Import().Reading))
			if got, _ := canonical(t, again, s.options); got != plainNDJSON || !again.Import().SameFile(f.Import()) {
				t.Errorf("the stored reading gives %s", got)
			}
		})
	}
}

func TestRecords(t *testing.T) {
	const at = `"time":"2024-01-13T00:00:00Z"`
	for name, c := range map[string]struct {
		sample
		want, notice string
	}{
		"dwd": {sample{content: "STATIONS_ID;MESS_DATUM;  QN;TT_TU;eor\n      9001;2018092400;    3;-999;eor\n"},
			`{"MESS_DATUM":"2018-09-24T00:00:00Z","QN":3,"STATIONS_ID":9001,"TT_TU":-999,"eor":"eor"}`, "no zone, and are read as UTC"},
		"old dwd": {sample{content: "STATIONS_ID;MESS_DATUM;TT_TU\n9001;1990010100;1\n"},
			`{"MESS_DATUM":"1990-01-01T00:00:00Z","STATIONS_ID":9001,"TT_TU":1}`, "UTC+1"},
		"poi": {sample{content: "surface observations;Parameter description;air\n09001;Unit;Grad C\nDatum;Uhrzeit (UTC);Luft\n02.01.24;08:00;-3,1\n"},
			`{"air":-3.1,"station":"09001","time":"2024-01-02T08:00:00Z"}`, "two digits"},
		"grid point": {sample{content: "latitude,longitude,utc_offset_seconds,timezone\n1.5,2.5,3600,Europe/Berlin\n\ntime,t (°C)\n2021-03-28T02:00,-0.0\n"},
			`{"station":"1.5,2.5","t (°C)":0,"time":"2021-03-28T01:00:00Z"}`, ""},
		"zone in a name": {sample{"Time (UTC+1),v\n2024-01-13 01:00,1\n", Options{Station: "7"}},
			`{"Time (UTC+1)":"2024-01-13T00:00:00Z","station":7,"v":1}`, ""},
		"station in the title":     {sample{content: "Station: Hill top\ntime;v\n2024-01-13;1\n"}, `{"station":"Hill top",` + at + `,"v":1}`, "no zone"},
		"station beside the array": {sample{content: `{"station":{"id":"a"},"data":[{` + at + `}]}`}, `{"station":"a",` + at + `}`, ""},
		"nested station":           {sample{`{` + at + `}`, Options{Station: "a", Given: profile.Settings{StationField: "x.y"}}}, `{` + at + `,"x":{"y":"a"}}`, ""},
		"nested time": {sample{content: `{"meta":{"ts":"13.01.2024 00:00"},"device":{"id":"a"}}`},
			`{"device":{"id":"a"},"meta":{"ts":"2024-01-13T00:00:00Z"}}`, "no zone"},
		"identifiers": {sample{content: "station,time,a,b,c,d\n1.10,2024-01-13T00:00Z,00433,12e456,=\"007\",10.0.0.1\n"},
			`{"a":"00433","b":"12e456","c":"007","d":"10.0.0.1","station":"1.10",` + at + `}`, ""},
		"quoted text": {sample{content: "station,time,a,b\r\nx,2024-01-13T00:00Z,\"1\r\n\"\"2\"\",\",5\" pipe\r\n"},
			`{"a":"1\n\"2\",","b":"5\" pipe","station":"x",` + at + `}`, ""},
		"repeated and empty names": {sample{content: ",station,time,a,a\n0,x,2024-01-13T00:00Z,1,2\n"},
			`{"a":1,"a_2":2,"column1":0,"station":"x",` + at + `}`, "Two columns"},
		"marks by column": {sample{content: "station;time;a;b;c\nx;2024-01-13T00:00Z;0,5;1,234;1.234\n"},
			`{"a":0.5,"b":1.234,"c":1234,"station":"x",` + at + `}`, ""},
		"given mark": {sample{"station;time;a\nx;2024-01-13T00:00Z;1,234\n", Options{Decimal: "point"}}, `{"a":1234,"station":"x",` + at + `}`, ""},
		"not a number": {sample{content: "station,time,a\nx,2024-01-13T00:00Z,1\nx,2024-01-13T00:00Z,(2)\n"},
			`{"a":1,"station":"x",` + at + "}\n" + `{"a":"(2)","station":"x",` + at + `}`, `"(2)" (line 3)`},
		"NaN in a string": {sample{content: `{"a":"\"NaN","station":"x",` + at + `}`}, `{"a":"\"NaN","station":"x",` + at + `}`, ""},
		"both half past twos": {sample{"station,time\nx,2019-10-27T02:30+02:00\nx,2019-10-27T02:30+01:00\n", zone("Europe/Berlin")},
			`{"station":"x","time":"2019-10-27T00:30:00Z"}` + "\n" + `{"station":"x","time":"2019-10-27T01:30:00Z"}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, c.content, c.options)
			if got, rejects := canonical(t, f, c.options); got != c.want+"\n" || len(rejects) > 0 {
				t.Errorf("got %s with rejects %+v, want %s", got, rejects, c.want)
			}
			if notices := strings.Join(f.Notices, "\n"); !strings.Contains(notices, c.notice) || c.notice == "" && notices != "" {
				t.Errorf("notices %q, want %q", notices, c.notice)
			}
		})
	}
}

func TestRejectsKeepTheirBytesAndLines(t *testing.T) {
	for name, c := range map[string]struct {
		sample
		want []string
	}{
		"table": {sample{"station,time,a\r\n\r\nx,2019-10-27 01:30,\"two\r\nlines\"\r\nx,2019-10-27 02:30,1\r\nx,2019-03-31 02:30,1\r\nx,soon,1\r\n" +
			"x,2019-10-27 04:00,\"open\r\n,2019-10-27 05:00,\"ö\"\r\nx,2019-10-27 05:00,\xe4\r\nx,2019-10-27 06:00,1,5\r\nx,,1\r\nx,2019-10-2", zone("Europe/Berlin")},
			[]string{
				"1 5 repeated-time x,2019-10-27 02:30,1", "2 6 skipped-time x,2019-03-31 02:30,1", "3 7 bad-time x,soon,1",
				`4 8 bad-row x,2019-10-27 04:00,"open`, `5 9 no-station ,2019-10-27 05:00,"ö"`, "6 10 invalid-utf8 x,2019-10-27 05:00,\xe4",
				"7 11 bad-row x,2019-10-27 06:00,1,5", "8 12 no-time x,,1", "9 13 bad-row x,2019-10-2",
			}},
		"ndjson": {sample{"{\"a\":\n" + first + "\n\n[1]\n" + `{"station":1,"time":"2019-10-27T02:30"}`, zone("Europe/Berlin")},
			[]string{`0 1 not-json {"a":`, "2 4 not-object [1]", `3 5 repeated-time {"station":1,"time":"2019-10-27T02:30"}`}},
		"array": {sample{content: "// note\n[\n" + first + ",\n7,\n{\"a\":}, " + second + ",\n{\"stat"},
			[]string{"0 1 not-json // note", "2 4 not-object 7", `3 5 not-json {"a":}`, `5 6 not-json {"stat`}},
	} {
		t.Run(name, func(t *testing.T) {
			_, rejects := canonical(t, open(t, c.content, c.options), c.options)
			var got []string
			for _, r := range rejects {
				got = append(got, fmt.Sprintf("%d %d %s %s", r.Offset, r.Line, r.Reason, r.Data))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	existing := Options{Profile: new(profile.Default())}
	for name, c := range map[string]struct {
		sample
		want string
	}{
		"empty":                 {sample{content: "\n"}, "no records"},
		"header only":           {sample{content: "station,time,a\n"}, "no records"},
		"empty array":           {sample{content: "[]"}, "no records"},
		"no header":             {sample{content: strings.SplitN(plainCSV, "\n", 2)[1]}, "--columns"},
		"day or month":          {sample{content: "station,time\nx,01/01/2024\nx,01/02/2024\n"}, `"01/02/2024" (line 3) may have its day or its month first`},
		"day and month":         {sample{content: "station,time\nx,13/01/2024\nx,01/13/2024\n"}, "--time-format day-first"},
		"hour or seconds":       {sample{content: `{"station":1,"time":2024010100}`}, "--time-format compact"},
		"serial dates":          {sample{content: "station,time\nx,45304.5\n"}, "--time-format excel"},
		"mixed units":           {sample{content: withNumberTimes("1705104000", "1705152600000", "1705197600000")}, `"1705104000" (line 1)`},
		"unread clock":          {sample{content: "station,date,time\nx,2024-01-13,130\n"}, "--time-columns"},
		"two times":             {sample{content: "station,from,to\nx,2024-01-13 00:00,2024-01-13 01:00\n"}, "--time-field"},
		"unclear zone":          {sample{content: "station,time (CET)\nx,2024-07-13 00:00\n"}, "--timezone"},
		"point or thousands":    {sample{content: "station;time;a\nx;2024-01-13;1.234\n"}, `"1.234" in column "a" (line 2)`},
		"no station":            {sample{content: "id,time,a\n1,2024-01-13,1\n2,2024-01-14,1\n"}, "--station NAME"},
		"typo":                  {sample{plainNDJSON, Options{Given: profile.Settings{TimeField: "tmie"}}}, `Fields seen: "station", "temperature", "time"`},
		"other station":         {sample{edited(plainNDJSON, "station", "sensor_id"), existing}, "--pipeline"},
		"other time":            {sample{edited(plainCSV, "time", "timestamp"), existing}, "--pipeline"},
		"second table":          {sample{content: plainCSV + "\nstation,time,rain\nx,2024-01-13,1\n"}, "another table begins on line 6"},
		"longer second table":   {sample{content: "station,time,rain\nx,2024-01-13,1\n\n" + "id,time,a,b\n1,2024-01-13,1,2\n"}, "another table"},
		"data above the header": {sample{content: "x,2024-01-13,1\n" + plainCSV}, "line 1 looks like data"},
		"several zones":         {sample{content: "id,elevation,utc_offset_seconds\n0,1,0\n1,1,3600\n\nlocation_id,time\n0,2024-01-13T00:00\n"}, "several zones"},
		"unknown times":         {sample{"station,time,a\nx,13h 2024,1\n", existing}, `"13h 2024" (line 2)`},
		"shortened times":       {sample{content: "station,time\nx,1.7051E+09\n"}, "lost digits"},
		"two arrays":            {sample{content: `{"a":` + jsonArray + `,"b":` + jsonArray + `}`}, "--records"},
		"arrays of fields":      {sample{content: `{"hourly":{"time":["2024-01-13T00:00"],"t":[1]}}`}, "as CSV"},
		"cut document":          {sample{content: `{"a":[` + first + `,{"sta`}, "incomplete"},
		"dwd metadata":          {sample{content: "Stations_ID;Von_Datum;Bis_Datum;eor;\n9001;19510101;19950131;eor;\n"}, "--time-field"},
		"fixed width":           {sample{content: "0001999999202401010000+0123X 12 A\n0001999999202401010100+0124X 13 B C\n"}, "fixed-width"},
		"html":                  {sample{content: "<!DOCTYPE html>\n<p>404, not found"}, "HTML"},
		"binary":                {sample{content: strings.Repeat("\x01\x02\x03a", 100)}, "binary"},
		"avro":                  {sample{content: "Obj\x01\x04"}, "Avro"},
		"tar":                   {sample{content: gzipped(strings.Repeat("\x00", 257) + "ustar")}, "tar archive"},
		"spreadsheet":           {sample{content: zipped("[Content_Types].xml", "<a/>")}, "save it as CSV"},
		"zip without data":      {sample{content: zipped("a.pdf", "%PDF")}, "no data files"},
		"cut gzip":              {sample{content: gzipped(plainNDJSON)[:60]}, "download it again"},
		"cut zip":               {sample{content: zipped("a.csv", plainCSV)[:60]}, "download it again"},
		"bad separator":         {sample{plainCSV, Options{Separator: "ab"}}, "--separator"},
		"bad encoding":          {sample{plainCSV, Options{Encoding: "klingon"}}, "--encoding"},
		"bad format":            {sample{plainCSV, Options{TimeFormat: "%H"}}, "--time-format"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tryOpen(t, c.content, c.options)
			requireUsage(t, err, c.want)
		})
	}
}
