package archives

import (
	"os"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Erasure returns the true list of an erasure of the checkpoints that chosen selects, which must be of the station.
func Erasure(station string, chosen func(*format.Window) bool, logs ...*Log) register.Removed {
	removed := register.Removed{Station: index.IDOf(station), Salt: format.HexHash(Secret)}
	for _, l := range logs {
		listed := register.NothingOf(l.ID)
		for _, s := range l.Segments {
			for i := range s.Entries {
				if w := s.Entries[i].Window; w != nil && w.Station == station && chosen(w) {
					listed.Windows = append(listed.Windows, register.ErasedWindowOf(&s.Entries[i]))
				}
			}
		}
		removed.Logs = append(removed.Logs, listed)
	}
	return removed
}

// Every selects all checkpoints.
func Every(*format.Window) bool { return true }

// Stub replaces the entries at the given indexes by their stubs, in the archive's folder only.
func (l *Log) Stub(indexes ...int64) *Log {
	for _, s := range l.Segments {
		stubbed := *s
		stubbed.Entries = slices.Clone(s.Entries)
		for i := range stubbed.Entries {
			if e := &stubbed.Entries[i]; slices.Contains(indexes, e.Index) {
				*e = e.Stub()
				l.site.must(os.WriteFile(l.site.Path(l.ID.SegmentName(s.Number)), stubbed.WithStubs().Encode(), 0o644))
			}
		}
	}
	return l
}
