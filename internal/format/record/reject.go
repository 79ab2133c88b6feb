package record

import (
	"crypto/sha256"
	"maps"
	"slices"
)

// Limits of format version 1.
const (
	MaxBytes        = 1 << 20 // of a record, both as sent and in canonical form
	MaxDepth        = 64      // of nested objects and arrays, counting the record itself
	MaxStationBytes = 128
	KeptPrefixBytes = 4096 // of a reject that is longer than MaxBytes
)

// Reason is the code under which a record was rejected. The empty Reason means accepted.
type Reason string

// The reject codes of format version 1.
const (
	Tombstone      Reason = "tombstone"
	TooLarge       Reason = "too-large"
	NotJSON        Reason = "not-json"
	NotObject      Reason = "not-object"
	SchemaEncoded  Reason = "schema-encoded"
	InvalidUTF8    Reason = "invalid-utf8"
	LoneSurrogate  Reason = "lone-surrogate"
	DuplicateKey   Reason = "duplicate-key"
	TooDeep        Reason = "too-deep"
	NumberRange    Reason = "number-range"
	NoStation      Reason = "no-station"
	BadStation     Reason = "bad-station"
	NoTime         Reason = "no-time"
	BadTime        Reason = "bad-time"
	RepeatedTime   Reason = "repeated-time"
	SkippedTime    Reason = "skipped-time"
	LeapSecond     Reason = "leap-second"
	FractionDigits Reason = "fraction-digits"
	YearRange      Reason = "year-range"
	BadRow         Reason = "bad-row"
)

// The reject codes of a log that has a mapping entry.
const (
	NotDecodable  Reason = "not-decodable"
	UnknownSchema Reason = "unknown-schema"
	BadSchema     Reason = "bad-schema"
	MappingFailed Reason = "mapping-failed"
	MappingLimit  Reason = "mapping-limit"
	NoRecords     Reason = "no-records"
)

var explanations = map[Reason]string{
	Tombstone:      "the message has no value",
	TooLarge:       "the record is over 1 MiB",
	NotJSON:        "the record is not JSON",
	NotObject:      "the record is JSON, but not an object",
	SchemaEncoded:  "the record is Avro or Protobuf, and no decoder is set; give --decode",
	InvalidUTF8:    "the record is not valid UTF-8",
	LoneSurrogate:  "a string escapes half of a surrogate pair",
	DuplicateKey:   "an object has the same key twice",
	TooDeep:        "values are nested over 64 deep",
	NumberRange:    "a number is too large for a double",
	NoStation:      "the station field is absent, null or empty",
	BadStation:     "the station is not a string or number of up to 128 bytes",
	NoTime:         "the time field is absent, null or empty",
	BadTime:        "the time is in no known form, or names no real date",
	RepeatedTime:   "a clock change repeats this local time; give the time with its offset",
	SkippedTime:    "a clock change skips this local time; check the zone, or use a fixed offset",
	LeapSecond:     "the time has second 60",
	FractionDigits: "the time has over nine fraction digits",
	YearRange:      "the year is outside 0001-9998",
	NotDecodable:   "the message is not in the form that the decoder reads",
	UnknownSchema:  "the message names a schema that the registry did not have, or that a log cannot hold",
	BadSchema:      "the message's schema is malformed or too large",
	MappingFailed:  "the mapping ended in an error",
	MappingLimit:   "the mapping took too many steps or too much memory, or gave too much",
	NoRecords:      "the message gave no record",
	BadRow:         "the row does not fit the table's header",
}

// Reasons lists the reject codes in order.
func Reasons() []Reason { return slices.Sorted(maps.Keys(explanations)) }

// Explain says in a few words what is wrong with a record rejected for r.
func (r Reason) Explain() string {
	if explanation, ok := explanations[r]; ok {
		return explanation
	}
	return "a reason that this version does not know"
}

// Reject is a source record that cannot be put into a window. It owns its bytes.
type Reject struct {
	Offset int64
	Reason Reason
	// Data is the original bytes: nil for a tombstone, and the first KeptPrefixBytes if
	// Oversize is set.
	Data     []byte
	Oversize *Oversize
	// Line is the record's line in its file, for messages to the user. It is never committed.
	Line int64
}

// Oversize identifies original bytes that are too long to keep.
type Oversize struct {
	Length int64
	SHA256 [sha256.Size]byte
}
