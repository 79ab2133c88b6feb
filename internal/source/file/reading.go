package file

import (
	"errors"
	"fmt"
	"slices"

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
	maxTimeParts   = 6
)

// Form is how a file's text divides into records.
type Form string

// The forms. Those from Lines on need version 2, and hold messages.
const (
	NDJSON    Form = "ndjson"     // a record on each line
	JSON      Form = "json"       // objects in arrays or one after another, laid out in any way
	JSONArray Form = "json-array" // the elements of one array inside a document
	Table     Form = "table"
	Lines     Form = "lines"  // each line as it stands
	Values    Form = "values" // each JSON value at the top level, an array as one
)

var formNames = map[Form]string{NDJSON: "NDJSON", JSON: "JSON", JSONArray: "JSON document", Table: "table", Lines: "lines", Values: "JSON values"}

// Reading says how a file is read. Together with the file's bytes it determines every record, so it
// is committed in the import entry. docs/format.md defines it.
type Reading struct {
	Version     int    `json:"version"`
	Compression string `json:"compression,omitzero"`
	Encoding    string `json:"encoding"`
	Form        Form   `json:"form"`
	// Start and End delimit the records, in bytes of the UTF-8 text. An End of 0 means the text's
	// end.
	Start int64 `json:"start,omitzero"`
	End   int64 `json:"end,omitzero"`

	Separator    string   `json:"separator,omitzero"`
	Columns      []string `json:"columns,omitempty"`
	DecimalComma []int    `json:"decimalComma,omitempty"` // indexes into Columns

	Comment string `json:"comment,omitzero"` // what begins a line of the form Lines that is no message

	// StationField and TimeField are empty if the file is read as messages.
	StationField string `json:"stationField,omitzero"`
	Station      string `json:"station,omitzero"` // for records that have none
	TimeField    string `json:"timeField,omitzero"`
	// TimeParts lists the fields from which TimeField is built. If it is empty, times pass through
	// unchanged and the profile parses them.
	TimeParts  []string          `json:"timeParts,omitempty"`
	TimeFormat timeformat.Format `json:"timeFormat,omitzero"`
	Timezone   string            `json:"timezone,omitzero"`
}

// AsMessages reports whether the file's records pass unchanged, to a decoder or a mapping.
func (r *Reading) AsMessages() bool { return r.StationField == "" && r.TimeField == "" }

// lowestVersion returns the first version that has all that r uses.
func (r *Reading) lowestVersion() int {
	if r.AsMessages() {
		return 2
	}
	return 1
}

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
	case r.AsMessages() && (r.Station != "" || len(r.TimeParts) > 0):
		return errors.New("it writes into messages")
	case !r.AsMessages() && !slices.Contains([]Form{NDJSON, JSON, JSONArray, Table}, r.Form):
		return fmt.Errorf("the form %q has no fields", r.Form)
	case r.Comment != "" && (r.Comment != "#" || r.Form != Lines):
		return fmt.Errorf("comment %q", r.Comment)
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
	_, err := newConverter(r)
	return err
}

// paths parses the station field, the time field, and the time's parts.
func (r *Reading) paths() (station, time profile.Path, parts []profile.Path, err error) {
	if r.AsMessages() {
		return nil, nil, nil, nil
	}
	for _, field := range slices.Concat([]string{r.StationField, r.TimeField}, r.TimeParts) {
		path, err := profile.ParsePath(field)
		if err != nil {
			return nil, nil, nil, err
		}
		parts = append(parts, path)
	}
	return parts[0], parts[1], parts[2:], nil
}
