package file

import (
	"bytes"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Convert yields the JSON records of one message, or returns why the message is a reject. It may
// reuse a record's bytes once it has yielded them.
type Convert func(message []byte, yield func(record []byte)) record.Reason

// formOfDecoder has the decoders whose messages are not the records of JSON or of a table.
var formOfDecoder = map[string]Form{"line-protocol": Lines, "text": Lines, "senml": Values}

// AsMessages reports whether files are read as messages for a decoder or a mapping.
func (o *Options) AsMessages() bool { return o.Decode != "" || o.Convert != nil }

// checkMessages refuses the flags that write into records, since messages pass unchanged.
func (o *Options) checkMessages() error {
	if o.Decode == "protobuf" {
		return fault.Usagef("a file does not say where one Protobuf message ends and the next begins; seal such messages from Kafka with `epochseal run`")
	}
	if o.AsMessages() && (o.Station != "" || o.TimeFormat != "" || o.ZoneField != "" || o.QuantityField != "" || o.StationByFile || len(o.TimeColumns)+len(o.StripUnit)+len(o.StationWith)+len(o.MissingIn) > 0) {
		return fault.Usagef("--station, --station-by-file, --station-with, --time-format, --time-columns, --zone-field, --quantity-field, --missing-in and --strip-unit do not apply to messages that are decoded or mapped; let --map do their work")
	}
	if formOfDecoder[o.Decode] != "" && (o.Separator != "" || o.Decimal != "" || len(o.Columns) > 0 || o.Records != "" || o.HeaderLine != 0) {
		return fault.Usagef("--separator, --decimal, --columns, --header-line and --records do not apply with --decode %s; leave them out", o.Decode)
	}
	return nil
}

// lineConverter leaves out blank lines and comments, and keeps the other lines as they are.
type lineConverter struct{ comment []byte }

func (c lineConverter) convert(dst, line []byte) ([]byte, record.Reason) {
	if rest := bytes.TrimLeft(line, " \t\x1a"); len(rest) == 0 || len(c.comment) > 0 && bytes.HasPrefix(rest, c.comment) {
		return dst, ""
	}
	return append(dst, line...), ""
}
