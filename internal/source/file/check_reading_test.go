package file

import (
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestAReadingThatDoesNotFitItsFileIsNamed(t *testing.T) {
	const (
		header   = "station,time,inside,outside\n"
		rows     = "a,2024-01-01T00:00Z,1,2\na,2024-01-01T00:01Z,3,4\n"
		record   = `{"station":"a","time":"2024-01-01T00:00Z"}`
		document = `{"readings":[` + record + `,` + record + `]}`
	)
	p := profile.Default()
	p.Aggregate = []string{"inside"}
	swap := func(r *Reading) { r.Columns[2], r.Columns[3] = r.Columns[3], r.Columns[2] }
	for says, c := range map[string]struct {
		content string
		change  func(*Reading)
	}{
		"not those of the file's header":    {header + rows, swap},
		"line 1 gives that name to column":  {header + rows, func(r *Reading) { swap(r); r.Start = 0 }},
		"not the end of a header":           {header + rows, func(r *Reading) { r.Start += 2 }},
		"skips the rows from line 2":        {header + rows + header + rows, func(r *Reading) { r.Start += int64(len(rows + header)) }},
		"leaves out 2 records":              {header + rows + rows, func(r *Reading) { r.End = int64(len(header + rows)) }},
		`"Inside"`:                          {header + rows, func(r *Reading) { r.Columns[2] = "Inside" }},
		"leaves out 1 record":               {header + rows, func(r *Reading) { r.End, r.TimeFormat = int64(len(header+rows)-len(rows)/2), "%Y-%m-%dT%H:00Z" }},
		"where no array of records begins":  {document, func(r *Reading) { r.Start += int64(len(record) + 1) }},
		"only a part of a JSON file":        {record + "\n" + record, func(r *Reading) { r.Start = int64(len(record)) }},
		"the file is not one JSON document": {"[" + record + "]\n[" + record + "]", func(r *Reading) { r.Form, r.Start = JSONArray, 1 }},
	} {
		f := open(t, c.content, Options{})
		c.change(&f.Reading)
		misreading := testenv.Must(f.CheckReading(t.Context(), &p))
		if misreading == nil || !strings.Contains(misreading.Cause, says) {
			t.Errorf("got %+v, want %q", misreading, says)
		}
	}
}
