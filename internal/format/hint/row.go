package hint

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Key is what a table is sorted and searched by.
type Key struct {
	// Subject is SegmentEnds, Decodings or a result of Station.
	Subject int64 `json:"subject"`
	// Place is a window's start in milliseconds. For the other subjects it is the entry's index.
	Place int64 `json:"place"`
}

// Compare orders keys by subject and place.
func (k Key) Compare(other Key) int {
	if k.Subject != other.Subject {
		return cmp.Compare(k.Subject, other.Subject)
	}
	return cmp.Compare(k.Place, other.Place)
}

// The subjects that are not stations. All from FirstStation on are.
const (
	SegmentEnds = iota // the last entry of each segment
	Decodings          // the entries of kind mapping and schema
	FirstStation
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Station returns the subject of a station's windows. Stations may share one.
func Station(name string) int64 {
	return FirstStation + int64(crc32.Checksum([]byte(name), castagnoli))
}

// Row says that the entry at Index has Key, and which segment holds it.
type Row struct {
	Key
	Index, Segment int64
}

// Compare orders rows by key and index.
func (r Row) Compare(other Row) int {
	if order := r.Key.Compare(other.Key); order != 0 {
		return order
	}
	return cmp.Compare(r.Index, other.Index)
}

func (r *Row) numbers() [4]*int64 { return [...]*int64{&r.Subject, &r.Place, &r.Index, &r.Segment} }

// appendRow writes how r differs from the row before.
func appendRow(b []byte, r, before Row) []byte {
	was := before.numbers()
	for i, n := range r.numbers() {
		b = binary.AppendVarint(b, *n-*was[i])
	}
	return b
}

func parseRows(b []byte) ([]Row, error) {
	const leastRowBytes = 4
	rows := make([]Row, 0, min(minPageRows, len(b)/leastRowBytes))
	var r Row
	for numbers := r.numbers(); len(b) > 0; rows = append(rows, r) {
		for _, n := range numbers {
			step, size := binary.Varint(b)
			if size <= 0 {
				return nil, errors.New("a row is cut short")
			}
			*n, b = *n+step, b[size:]
		}
	}
	return rows, nil
}

// Mark is a log's tree at one size. It is zero for the empty log.
type Mark struct {
	Size int64          `json:"size"`
	Root format.HexHash `json:"root"`
}

// MarkOf returns the mark of a head.
func MarkOf(h format.Head) Mark { return Mark{h.Size, format.HexHash(h.Root)} }

// Summary sums up the entries by which a log grew from Before to After.
type Summary struct {
	Before Mark  `json:"before"`
	After  Mark  `json:"after"`
	Rows   int64 `json:"rows"`
	// Revisions counts checkpoints, Rejected the records in entries of rejects, and Gaps the entries of that kind.
	Revisions int64 `json:"revisions"`
	Rejected  int64 `json:"rejected"`
	Gaps      int64 `json:"gaps"`
	// FirstStart and LastStart are the lowest and highest among the checkpoints, or 0 without any.
	FirstStart record.Millis `json:"firstStart"`
	LastStart  record.Millis `json:"lastStart"`
}

// Extend adds the entries that follow those of s.
func (s *Summary) Extend(next Summary) {
	if s.Revisions == 0 {
		s.FirstStart, s.LastStart = next.FirstStart, next.LastStart
	} else if next.Revisions > 0 {
		s.FirstStart, s.LastStart = min(s.FirstStart, next.FirstStart), max(s.LastStart, next.LastStart)
	}
	s.After, s.Rows = next.After, s.Rows+next.Rows
	s.Revisions, s.Rejected, s.Gaps = s.Revisions+next.Revisions, s.Rejected+next.Rejected, s.Gaps+next.Gaps
}

// Digest returns what a table has of one segment. The rows are not sorted. Writers and checkers both count with it.
func Digest(s *format.Segment) (Summary, []Row) {
	sum, rows := Summary{After: MarkOf(s.Head.Head)}, make([]Row, 0, len(s.Entries)+1)
	if s.First > 0 {
		sum.Before = Mark{s.First, format.HexHash(format.Tree{Size: s.First, Frontier: s.Frontier}.Root())}
	}
	for i := range s.Entries {
		switch e := &s.Entries[i]; {
		case e.Window != nil:
			sum.Extend(Summary{After: sum.After, Revisions: 1, FirstStart: e.Window.Start, LastStart: e.Window.Start})
			rows = append(rows, Row{Key{Station(e.Window.Station), int64(e.Window.Start)}, e.Index, s.Number})
		case e.Mapping != nil || e.Schema != nil:
			rows = append(rows, Row{Key{Decodings, e.Index}, e.Index, s.Number})
		case e.Rejects != nil:
			sum.Rejected += e.Rejects.RecordCount
		case e.Gap != nil:
			sum.Gaps++
		}
	}
	if last := s.Head.Size - 1; last >= s.First {
		rows = append(rows, Row{Key{SegmentEnds, last}, last, s.Number})
	}
	sum.Rows = int64(len(rows))
	return sum, rows
}
