package archives

import (
	"strings"

	"github.com/epochseal/epochseal/internal/format"
)

// Batches is how the messages of SealBatch become records.
var Batches = format.Decoding{Decode: format.DecodeJSON, Program: ".readings[]"}

// Batch returns the message that yields these records under Batches.
func Batch(records ...string) string { return `{"readings":[` + strings.Join(records, ",") + `]}` }

// Map adds a mapping that holds from the next offset on. Later checkpoints aggregate its further fields.
func (l *Log) Map(d format.Decoding, further ...string) *Log {
	l.Add(format.Mapping{Version: format.MappingVersion, FirstOffset: l.Next, Decoding: d, Aggregate: further}.Entry(), nil)
	l.rules = l.rules.With(further)
	return l
}

// SealBatch is Seal for records that all come in one message.
func (l *Log) SealBatch(records ...string) *Log {
	offset, sent := l.Next, len(l.Source)
	l.Seal(records...)
	l.Next, l.Source = offset+1, append(l.Source[:sent], Batch(records...))
	l.Falsify(func(w *format.Window) { w.OffsetEnd = offset })
	return l
}

// WithHumidity returns a Reading with a humidity, which no handmade profile aggregates.
func WithHumidity(reading, humidity string) string {
	return `{"humidity":` + humidity + "," + reading[1:]
}
