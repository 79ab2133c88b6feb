package file

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

const (
	readingVersion = 2
	maxColumns     = 2048
	maxHeaderBytes = 128 << 10
	maxStationWith = 4
	maxTimeParts   = 6
)

// Form is how a file's text divides into records.
type Form string

// The forms. Those from Avro on need version 2, and the last two hold only messages.
const (
	NDJSON    Form = "ndjson"     // a record on each line
	JSON      Form = "json"       // objects in arrays or one after another, laid out in any way
	JSONArray Form = "json-array" // the elements of one array inside a document
	Table     Form = "table"
	Avro      Form = "avro"   // each record of a container file
	Lines     Form = "lines"  // each line as it stands
	Values    Form = "values" // each JSON value at the top level, an array as one
)

var formNames = map[Form]string{NDJSON: "NDJSON", JSON: "JSON", JSONArray: "JSON document", Table: "table", Avro: "Avro", Lines: "lines", Values: "JSON values"}

// byLine reports whether each line of the text stands alone, so that a bad one spoils no other.
func (f Form) byLine() bool { return f == NDJSON || f == Avro || f == Lines }

// Reading says how a file is read. Together with the file's bytes it determines every record, so it
// is committed in the import entry. docs/format.md defines it.
type Reading struct {
	Version     int    `json:"version"`
	Compression string `json:"compression,omitzero"`
	Sheet       string `json:"sheet,omitzero"` // the name of the member, in a workbook
	Encoding    string `json:"encoding"`
	Form        Form   `json:"form"`
	// Start and End delimit the records, in bytes of the UTF-8 text. An End of 0 means the text's
	// end.
	Start int64 `json:"start,omitzero"`
	End   int64 `json:"end,omitzero"`

	Separator    string   `json:"separator,omitzero"`
	Columns      []string `json:"columns,omitempty"`
	DecimalComma []int    `json:"decimalComma,omitempty"` // indexes into Columns
	MinCells     int      `json:"minCells,omitzero"`      // the fewest cells of a row, if that is not all

	Comment string `json:"comment,omitzero"` // what begins a line of the form Lines that is no message

	// StationField and TimeField are empty if the file is read as messages.
	StationField string `json:"stationField,omitzero"`
	Station      string `json:"station,omitzero"` // for records that have none
	TimeField    string `json:"timeField,omitzero"`
	// TimeParts lists the fields from which TimeField is built. If it is empty, times pass through
	// unchanged and the profile parses them.
	TimeParts  []string          `json:"timeParts,omitempty"`
	HalfDay    bool              `json:"halfDay,omitzero"` // the last of TimeParts is AM or PM
	TimeFormat timeformat.Format `json:"timeFormat,omitzero"`
	Timezone   string            `json:"timezone,omitzero"`
	// Zones gives the zone for each value of ZoneField, and for each abbreviation in a time.
	ZoneField string            `json:"zoneField,omitzero"`
	Zones     map[string]string `json:"zones,omitempty"`
	// RowOrder is set if the order of the rows settles the times that a clock change repeats.
	RowOrder string `json:"rowOrder,omitzero"`

	Units map[string]string `json:"units,omitempty"` // what is taken off the end of each field's values
	// The value in ValueField moves to the field that QuantityField names.
	QuantityField string `json:"quantityField,omitzero"`
	ValueField    string `json:"valueField,omitzero"`
	// The values in StationWith are added to the station, each after a slash.
	StationWith []string `json:"stationWith,omitempty"`
	// MissingIn has the numbers that become text in each field, so that no aggregate counts them.
	MissingIn map[string][]float64 `json:"missingIn,omitempty"`
}

// AsMessages reports whether the file's records pass unchanged, to a decoder or a mapping.
func (r *Reading) AsMessages() bool { return r.StationField == "" && r.TimeField == "" }

// lowestVersion returns the first version that has all that r uses.
func (r *Reading) lowestVersion() int {
	if r.AsMessages() || r.Form == Avro || r.Sheet != "" || r.MinCells != 0 || r.HalfDay || !r.TimeFormat.InVersion1() || r.usesZones() || r.reshapes() {
		return 2
	}
	return 1
}

func (r *Reading) usesZones() bool { return r.ZoneField != "" || len(r.Zones) > 0 || r.RowOrder != "" }

// ownFields returns the fields that say whose record it is, and of when.
func (r *Reading) ownFields() []string {
	return slices.Concat([]string{r.StationField, r.TimeField}, r.TimeParts)
}

func (r *Reading) isOwn(field string) bool { return slices.Contains(r.ownFields(), field) }

func (r *Reading) unitFields() []string { return slices.Sorted(maps.Keys(r.Units)) }

func (r *Reading) columnPath(i int) string { return profile.Path{columnKey(r.Columns, i)}.String() }

func (r *Reading) marshal() (jsontext.Value, error) {
	r.Version = r.lowestVersion()
	value, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return value, (*jsontext.Value)(&value).Canonicalize()
}

func parseReading(stored jsontext.Value) (Reading, error) {
	var r Reading
	var head struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(stored, &head) == nil && head.Version > readingVersion {
		return r, fault.Haltf("it was imported by reading version %d, and this program knows only %d; use a newer epochseal", head.Version, readingVersion)
	}
	err := json.Unmarshal(stored, &r, json.RejectUnknownMembers(true))
	if err == nil {
		err = r.check()
	}
	if err != nil {
		return r, fault.Evidencef("the import's reading is not valid: %w", err)
	}
	return r, nil
}

func (r *Reading) check() error {
	switch {
	case r.Version != r.lowestVersion() || formNames[r.Form] == "":
		return fmt.Errorf("version %d or form %q does not fit its members", r.Version, r.Form)
	case r.Start < 0 || r.End != 0 && r.End < r.Start:
		return fmt.Errorf("start %d and end %d", r.Start, r.End)
	case r.Form == Table && (!validSeparator(r.Separator) || len(r.Columns) == 0 || len(r.Columns) > maxColumns):
		return fmt.Errorf("separator %q and %d columns", r.Separator, len(r.Columns))
	case len(r.TimeParts) > maxTimeParts || slices.ContainsFunc(r.DecimalComma, func(i int) bool { return i < 0 || i >= len(r.Columns) }):
		return errors.New("too many time parts, or a decimal comma in no column")
	}
	if _, err := encodingName(r.Encoding); err != nil {
		return err
	}
	if err := r.checkSecondVersion(); err != nil {
		return err
	}
	_, err := newConverter(r)
	return err
}

// checkSecondVersion refuses the members of version 2 where they would do nothing, or move a station or a time.
func (r *Reading) checkSecondVersion() error {
	for _, rule := range []struct {
		broken bool
		what   string
	}{
		{r.AsMessages() && (r.Station != "" || len(r.TimeParts) > 0 || r.reshapes()), "it writes into messages"},
		{!r.AsMessages() && (r.Form == Lines || r.Form == Values), "its form has no fields"},
		{r.Comment != "" && (r.Comment != "#" || r.Form != Lines), "comment"},
		{r.MinCells != 0 && (r.MinCells < 2 || r.MinCells >= len(r.Columns)), "minCells"},
		{r.HalfDay && len(r.TimeParts) < 2, "halfDay"},
		{r.usesZones() && len(r.TimeParts) == 0 || len(r.Zones) > 2*maxZones || r.Zones[""] != "", "zones"},
		{!slices.Contains([]string{"", oldestFirst, newestFirst}, r.RowOrder), "rowOrder"},
		{slices.ContainsFunc(r.unitFields(), func(field string) bool { return !isUnit(r.Units[field]) }), "units"},
		{len(r.StationWith) > maxStationWith, "stationWith"},
		{r.ValueField != "" && (r.QuantityField == "" || r.QuantityField == r.ValueField), "quantityField and valueField"},
		{slices.ContainsFunc(r.reshapedFields(), r.isOwn), "it reshapes the station or the time"},
	} {
		if rule.broken {
			return errors.New(rule.what)
		}
	}
	return nil
}

// isUnit reports whether taking text off a value leaves all the digits of its number.
func isUnit(text string) bool {
	return text != "" && !strings.ContainsAny(text[:1], "0123456789.,' +-") && !isExponent([]byte(text))
}

// paths parses the station field, the time field, and the time's parts.
func (r *Reading) paths() (station, time profile.Path, parts []profile.Path, err error) {
	if r.AsMessages() {
		return nil, nil, nil, nil
	}
	var paths pathParser
	for _, field := range r.ownFields() {
		parts = append(parts, paths.parse(field))
	}
	return parts[0], parts[1], parts[2:], paths.err
}

// pathParser parses several paths, and keeps the first error.
type pathParser struct{ err error }

func (p *pathParser) parse(field string) profile.Path {
	path, err := profile.ParsePath(field)
	p.err = cmp.Or(p.err, err)
	return path
}

func (p *pathParser) optional(field string) profile.Path {
	if field == "" {
		return nil
	}
	return p.parse(field)
}
