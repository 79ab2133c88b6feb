package register

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
)

// LogState is a partition log up to one of its segments. Each member follows from those segments.
// It is zero, but for Log, for a log without any.
type LogState struct {
	Log      origin         `json:"log"`
	Segments int64          `json:"segments"`
	Size     int64          `json:"size"`
	Root     format.HexHash `json:"root"`
	Settled  int64          `json:"settled"`
	// OffsetBase is that of the last gap, and Rejects counts records.
	OffsetBase int64 `json:"offsetBase"`
	Gaps       int64 `json:"gaps"`
	Rejects    int64 `json:"rejects"`
	Mappings   int64 `json:"mappings,omitzero"`
}

// origin is a log's id, whose JSON form is the log's origin.
type origin format.LogID

func (o origin) MarshalText() ([]byte, error) { return []byte(format.LogID(o).Origin()), nil }

func (o *origin) UnmarshalText(text []byte) error {
	id, err := format.ParseOrigin(string(text))
	*o = origin(id)
	return err
}

// EmptyLog returns the state of a log before its first segment.
func EmptyLog(id format.LogID) LogState { return LogState{Log: origin(id)} }

// ID names the log.
func (l LogState) ID() format.LogID { return format.LogID(l.Log) }

// Head returns the head of the log's last segment.
func (l LogState) Head() format.Head {
	return format.Head{Log: l.ID(), Size: l.Size, Root: format.Hash(l.Root), Settled: l.Settled}
}

// SourceOffset returns the settled offset as Kafka counts it.
func (l LogState) SourceOffset() int64 { return l.Settled - l.OffsetBase }

// Continues reports whether s is the segment that comes after l.
func (l LogState) Continues(s *format.Segment) bool {
	before := format.Tree{Size: s.First, Frontier: s.Frontier}
	return s.Number == l.Segments && s.First == l.Size && (l.Size == 0 || before.Root() == format.Hash(l.Root))
}

// After returns the state of the log after its next segment. Writers and checkers both count with it.
func (l LogState) After(s *format.Segment) LogState {
	l.Segments, l.Size, l.Root, l.Settled = s.Number+1, s.Head.Size, format.HexHash(s.Head.Root), s.Head.Settled
	for i := range s.Entries {
		if gap := s.Entries[i].Gap; gap != nil {
			l.Gaps, l.OffsetBase = l.Gaps+1, gap.OffsetBase
		} else if rejects := s.Entries[i].Rejects; rejects != nil {
			l.Rejects += rejects.RecordCount
		} else if s.Entries[i].Mapping != nil {
			l.Mappings++
		}
	}
	return l
}

// Logs is the list that an entry names by its hash. It is in the order of the logs' ids.
type Logs []LogState

// Of returns the state of a log, which is empty if the list lacks it.
func (logs Logs) Of(id format.LogID) LogState {
	if i, found := slices.BinarySearchFunc(logs, id, func(l LogState, id format.LogID) int { return l.ID().Compare(id) }); found {
		return logs[i]
	}
	return EmptyLog(id)
}

// Heads returns the head of each log.
func (logs Logs) Heads() (heads []format.Head) {
	for _, l := range logs {
		heads = append(heads, l.Head())
	}
	return heads
}

// Summary returns a summary of these logs after the given decisions, with their index if there is one.
func (logs Logs) Summary(index *IndexRoot, d *Decisions) (s Summary) {
	s.Index, s.Erasures, s.Expiries = index, d.erasures, int64(len(d.removing))-d.erasures
	for _, l := range logs {
		s.Gaps, s.Rejects, s.Mappings = s.Gaps+l.Gaps, s.Rejects+l.Rejects, s.Mappings+l.Mappings
	}
	return s
}

func (logs Logs) hash() format.HexHash { return sha256.Sum256(format.Canonical(logs)) }

// check returns an error unless the list is in order, in range, and all of one pipeline.
func (logs Logs) check(pipeline string) error {
	for i, l := range logs {
		numbers := []int64{l.Segments, l.Size, l.Settled, l.OffsetBase, l.Gaps, l.Rejects, l.Mappings}
		switch {
		case l.Log.Pipeline != pipeline || i > 0 && logs[i-1].ID().Compare(l.ID()) >= 0:
			return errors.New("its logs are repeated, out of order or of another pipeline")
		case slices.Min(numbers) < 0 || slices.Max(numbers) > format.MaxNumber || l.Segments == 0 || l.Size == 0:
			return fmt.Errorf("a number of log %s is out of range", l.ID())
		}
	}
	return nil
}

// checkAdvance returns an error if any log has gone back since before.
func (logs Logs) checkAdvance(before Logs) error {
	for _, was := range before {
		l := logs.Of(was.ID())
		if l.Segments < was.Segments || l.Size < was.Size || l.Settled < was.Settled || l.Gaps < was.Gaps || l.Rejects < was.Rejects || l.Mappings < was.Mappings ||
			l.Size == was.Size && l.Root != was.Root || l.Segments == was.Segments && l != was {
			return fmt.Errorf("it drops log %s, or takes back what an earlier entry says of it", was.ID())
		}
	}
	return nil
}
