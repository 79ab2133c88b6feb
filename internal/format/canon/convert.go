package canon

import (
	"cmp"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Converter is what a log's mapping entries put between its messages and their records. Package decode has it.
type Converter interface {
	// Converts reports whether the message at a log offset is anything but one record of JSON.
	Converts(offset int64) bool
	// Convert calls yield with each JSON value that the message gives. If it returns a reason, none of them counts.
	Convert(m *record.Message, offset int64, kafka bool, yield func(value []byte)) record.Reason
	// StationKey returns the message's key as it names a station.
	StationKey(m *record.Message, offset int64) ([]byte, record.Reason)
}

const (
	// maxMessageBytes bounds the canonical records of one message.
	maxMessageBytes        = 16 << 20
	maxConvertedBatchBytes = 4 << 20
)

// convertedMessage collects the records of one message, until it is known that none of them fails.
type convertedMessage struct {
	records  []convertedRecord
	stations []byte
}

// convertedRecord has the ends of a record's text in the batch's data, and of its station in stations.
type convertedRecord struct {
	end, stationEnd int
	time            record.Instant
	spansEnd        uint32
}

// convert adds all records of a message to the batch, or returns why it adds none.
func (d *Decoder) convert(c Converter, m *record.Message, base int64, kafka bool, env *envelope, into *record.Batch) record.Reason {
	offset, start, spansStart, message := m.Offset+base, len(into.Data), len(into.Spans), &d.converted
	message.records, message.stations = message.records[:0], message.stations[:0]
	var keyReason, recordReason record.Reason
	if env.useKey {
		env.key, keyReason = c.StationKey(m, offset)
	}
	reason := c.Convert(m, offset, kafka, func(value []byte) {
		if recordReason == "" && keyReason == "" {
			recordReason = d.collect(value, env, into, start)
		}
	})
	if reason = cmp.Or(reason, keyReason, recordReason); reason == "" && len(message.records) == 0 {
		reason = record.NoRecords
	}
	if reason != "" {
		into.Data, into.Spans = into.Data[:start], into.Spans[:spansStart]
		return reason
	}
	stationStart := 0
	for _, r := range message.records {
		d.place(into, offset, message.stations[stationStart:r.stationEnd], r.time, start, r.end, r.spansEnd)
		start, stationStart = r.end, r.stationEnd
	}
	return ""
}

// collect makes one value canonical. The message's records begin at start in the batch's data.
func (d *Decoder) collect(value []byte, env *envelope, into *record.Batch, start int) record.Reason {
	data, reason := d.canon.appendMessage(into.Data, value, env)
	message := &d.converted
	switch {
	case reason != "":
		return reason
	case len(message.records) == format.MaxMessageRecords || len(data)-start >= maxMessageBytes:
		return record.MappingLimit
	}
	data = append(data, '\n')
	spansEnd := d.addSpans(into, len(into.Data), len(data))
	into.Data, message.stations = data, append(message.stations, d.canon.fields.Station...)
	message.records = append(message.records, convertedRecord{len(into.Data), len(message.stations), d.canon.fields.Time, spansEnd})
	return ""
}
