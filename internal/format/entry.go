package format

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Kind is the kind of a log entry.
type Kind string

// The kinds of entry.
const (
	KindProfile Kind = "profile"
	KindWindow  Kind = "window"
	KindRejects Kind = "rejects"
	KindGap     Kind = "gap"
	KindImport  Kind = "import"
	KindMapping Kind = "mapping"
	KindSchema  Kind = "schema"
)

// Entry is one leaf of a checkpoint log, parsed. Of the pointers, only the one that Kind
// names is set; for a kind that this version does not know, none is.
type Entry struct {
	Raw  []byte // the RFC 8785 text that is hashed
	Kind Kind
	// Index is the entry's place in its log. A segment sets it.
	Index int64
	// Payload is zero for entries that commit to none.
	Payload Payload

	Window  *Window
	Profile *ProfileEntry
	Rejects *Rejects
	Gap     *Gap
	Import  *Import
	Mapping *Mapping
	Schema  *SchemaEntry

	// FollowsErasure is set, by register.Removals.Mark, for a checkpoint whose window had been erased before.
	FollowsErasure bool
	// StubOf is set only for a stub, and is the leaf of the entry that it stands for.
	StubOf *Hash
}

// Payload identifies the bytes to which an entry commits.
type Payload struct {
	Bytes  int64
	SHA256 Hash
	// Path and Offset locate the bytes in the archive. A segment sets them.
	Path   string
	Offset int64
	// Removal is the index of the register's entry that has removed the bytes, or 0. register.Removals.Mark sets it.
	Removal int64
}

// Window is a checkpoint in the form that the pipeline computes with.
// Entry.Checkpoint gives the form that users see.
type Window struct {
	record.Key
	End                    record.Millis
	Topic                  string
	Partition              int32
	Revision               int64
	OffsetStart, OffsetEnd int64
	Content
}

// Content is the part of a checkpoint that follows from the payload alone.
type Content struct {
	Root       Hash
	Records    int64
	Conflicts  int64
	Aggregates []byte // the RFC 8785 text of the "aggregates" object
}

// Fields returns the fields that are aggregated, in order.
func (c *Content) Fields() []string {
	var aggregates map[string]jsontext.Value
	_ = json.Unmarshal(c.Aggregates, &aggregates) // ParseEntry has checked the text.
	return slices.Sorted(maps.Keys(aggregates))
}

// ProfileEntry is entry 0 of every log.
type ProfileEntry struct {
	Version     int             `json:"version"`
	Pipeline    string          `json:"pipeline"`
	Topic       string          `json:"topic"`
	Partition   int32           `json:"partition"`
	FirstOffset int64           `json:"firstOffset"`
	Profile     profile.Profile `json:"profile"`
}

// Rejects sums up a payload of rejected records. Its offsets are inclusive.
type Rejects struct {
	OffsetStart int64                   `json:"offsetStart"`
	OffsetEnd   int64                   `json:"offsetEnd"`
	RecordCount int64                   `json:"recordCount"`
	Reasons     map[record.Reason]int64 `json:"reasons"`
}

// Gap names the offsets, inclusive, that the operator accepted as lost.
type Gap struct {
	OffsetStart int64     `json:"offsetStart"`
	OffsetEnd   int64     `json:"offsetEnd"`
	Reason      GapReason `json:"reason"`
	// OffsetBase is what is added to a Kafka offset, from this entry on, to give the offset
	// that the log uses. It rises when a topic's offsets begin anew, since the log's cannot.
	OffsetBase int64 `json:"offsetBase"`
}

// GapReason says how records were lost.
type GapReason string

// The reasons for a gap.
const (
	GapRetention GapReason = "retention"
	GapRestarted GapReason = "topic-restarted"
	GapAbandoned GapReason = "import-abandoned"
	GapOversize  GapReason = "batch-too-large"
)

// Import announces a file. Its nth data record, from 0, has offset FirstOffset+n.
type Import struct {
	// SHA256 is the hash of the file as it was given, in hex.
	SHA256 string `json:"sha256"`
	// Member tells apart the data files of one ZIP archive, and is 0 otherwise.
	Member      int   `json:"member"`
	FirstOffset int64 `json:"firstOffset"`
	// Reading is the object, defined by package file, that says how the file was read.
	Reading jsontext.Value `json:"reading"`
}

// SameFile reports whether both imports are of the same bytes.
func (i *Import) SameFile(other *Import) bool {
	return i.SHA256 == other.SHA256 && i.Member == other.Member
}

// Detach returns a copy of e that does not keep its segment's bytes in memory.
func (e Entry) Detach() Entry {
	e.Raw = bytes.Clone(e.Raw)
	if e.Window != nil {
		w := *e.Window
		w.keepAggregatesIn(e.Raw)
		e.Window = &w
	}
	return e
}
