package hint

import (
	"fmt"
	"strings"

	"github.com/epochseal/epochseal/internal/format"
)

// The shortest table covers BlockSegments segments, and each longer one covers Fanout of the next shorter kind.
const (
	BlockSegments = 16
	Fanout        = 8
)

// Range is a log's segments from First up to but excluding End.
type Range struct{ First, End int64 }

// Cover returns the fewest ranges of tables that cover all whole blocks among count segments, in order.
func Cover(count int64) (ranges []Range) {
	for first := int64(0); count-first >= BlockSegments; {
		length := int64(BlockSegments)
		for length*Fanout <= count-first {
			length *= Fanout
		}
		ranges, first = append(ranges, Range{first, first + length}), first+length
	}
	return ranges
}

// Tail returns the segments among count that Cover leaves out.
func Tail(count int64) Range { return Range{count - count%BlockSegments, count} }

// Parts returns the ranges of the tables that r's table is merged from. A block has none.
func (r Range) Parts() (parts []Range) {
	length := (r.End - r.First) / Fanout
	for first := r.First; length >= BlockSegments && first < r.End; first += length {
		parts = append(parts, Range{first, first + length})
	}
	return parts
}

// Name names the table of a log's segments in r.
func (r Range) Name(log format.LogID) string {
	place := strings.TrimPrefix(log.Folder(), format.LogsFolder(log.Pipeline))
	return fmt.Sprintf("%s/logs%s/%012d-%012d.hint", Folder(log.Pipeline), place, r.First, r.End-1)
}
