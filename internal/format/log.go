// Package format reads and writes the bytes that epochseal hashes and signs: log entries, signed
// heads, segments, payloads of rejects, and their names in an archive. docs/format.md is its
// specification. Its sub-packages hold the rest of that specification: records, windows, keys, rules,
// receipts and bundles. Nothing in this group opens a file or a connection.
package format

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/epochseal/epochseal/internal/format/profile"
)

// Version is the format version that this package writes, and the only one it reads.
// A profile has a version of its own.
const Version = 1

// FilesTopic is the topic of the log into which files are sealed, as partition 0.
const FilesTopic = "files"

// The kinds of ledger. The local one is a file, and so gives no independent trust.
const (
	LocalLedger      = "local"
	MultiChainLedger = "multichain"
)

// LogID names the checkpoint log of one source partition.
type LogID struct {
	Pipeline  string
	Topic     string
	Partition int32
}

// Origin returns the log's name in its heads.
func (id LogID) Origin() string { return string(id.AppendOrigin(make([]byte, 0, 128))) }

// AppendOrigin appends the log's Origin.
func (id LogID) AppendOrigin(b []byte) []byte {
	b = append(append(append(b, "epochseal/"...), id.Pipeline...), '/')
	return strconv.AppendInt(append(append(b, id.Topic...), '/'), int64(id.Partition), 10)
}

// String returns topic/partition, which is how messages name a log.
func (id LogID) String() string { return id.Topic + "/" + strconv.Itoa(int(id.Partition)) }

// Compare orders logs by pipeline, topic and partition.
func (id LogID) Compare(other LogID) int {
	return cmp.Or(strings.Compare(id.Pipeline, other.Pipeline), strings.Compare(id.Topic, other.Topic), cmp.Compare(id.Partition, other.Partition))
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// ValidTopic reports whether Kafka allows the name, which also makes it safe in a path.
func ValidTopic(name string) bool { return topicName.MatchString(name) && name != "." && name != ".." }

// ParseOrigin is the inverse of Origin.
func ParseOrigin(origin string) (LogID, error) {
	if parts := strings.Split(origin, "/"); len(parts) == 4 {
		partition, err := strconv.ParseUint(parts[3], 10, 31)
		id := LogID{parts[1], parts[2], int32(partition)}
		if err == nil && profile.CheckName(id.Pipeline) == nil && ValidTopic(id.Topic) && id.Origin() == origin {
			return id, nil
		}
	}
	return LogID{}, fmt.Errorf("%.80q is not of the form epochseal/<pipeline>/<topic>/<partition>", origin)
}
