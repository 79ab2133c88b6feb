package index

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Figures sum up one field of one station over a run of slots. The zero value is that of no records.
type Figures struct {
	// Records counts all of the station's, and Count the values that count and are not excluded.
	Records, Count int64
	// Conflicts counts those values that share their instant with another.
	Conflicts int64
	// Excluded counts the values that would count but for a correction, and Removed the slots that were removed.
	Excluded, Removed int64

	// The rest is about the values in Count, and is zero if there are none.
	Sum, Min, Max aggregate.Number
	First, Last   record.Instant
	// LongestGap is between neighboring values. The time before the first and after the last is not in it.
	LongestGap Gap
}

// Empty reports whether f covers nothing at all.
func (f *Figures) Empty() bool { return f.Records == 0 && f.Removed == 0 }

// Add extends f by the figures of a later run of slots.
func (f *Figures) Add(later *Figures) {
	f.Records, f.Conflicts, f.Excluded, f.Removed = f.Records+later.Records, f.Conflicts+later.Conflicts, f.Excluded+later.Excluded, f.Removed+later.Removed
	if later.Count > 0 {
		f.addValues(later.Count, later.Sum, later.Min, later.Max, later.First)
		f.Last, f.LongestGap = later.Last, f.LongestGap.Max(later.LongestGap)
	}
}

func (f *Figures) addValues(count int64, sum, least, most aggregate.Number, first record.Instant) {
	if f.Count == 0 {
		f.Count, f.Sum, f.Min, f.Max, f.First = count, sum, least, most, first
		return
	}
	if least.Less(f.Min) {
		f.Min = least
	}
	if f.Max.Less(most) {
		f.Max = most
	}
	f.Count, f.Sum, f.LongestGap = f.Count+count, f.Sum.Plus(sum), f.LongestGap.Max(Between(f.Last, first))
}

// LongestGapWithin is LongestGap for a period, in which the time before the first value and after the last counts too.
func (f *Figures) LongestGapWithin(from, to record.Instant) Gap {
	if f.Count == 0 {
		return Between(from, to)
	}
	return f.LongestGap.Max(Between(from, f.First)).Max(Between(f.Last, to))
}

// CountBits bounds every count, so that no sum over a statement's nodes overflows.
const CountBits = 40

// CountsFit reports whether any records in so many slots could have these counts.
func (f *Figures) CountsFit(slots int64) bool {
	counts := []int64{f.Records, f.Count, f.Conflicts, f.Excluded, f.Removed}
	return slices.Min(counts) >= 0 && slices.Max(counts) < 1<<CountBits && f.Count+f.Excluded <= f.Records && f.Conflicts <= f.Count && f.Removed <= slots
}

// Fit reports whether any records at p could have these figures, as far as that is plain to see.
func (f *Figures) Fit(p Place) bool {
	if !f.CountsFit(p.End() - p.First()) {
		return false
	}
	return f.Count == 0 || !f.Max.Less(f.Min) && f.First.Compare(f.Last) <= 0 && !f.LongestGap.Exceeds(Between(f.First, f.Last)) &&
		f.First.Compare(SlotStart(p.First())) >= 0 && f.Last.Compare(SlotStart(p.End())) < 0
}

// Append appends the bytes to which a node at p commits.
func (f *Figures) Append(dst []byte, p Place) []byte {
	for _, count := range [...]int64{f.Records, f.Count, f.Conflicts, f.Excluded, f.Removed} {
		dst = binary.AppendUvarint(dst, uint64(count))
	}
	if f.Count == 0 {
		return dst
	}
	start := SlotStart(p.First())
	for _, length := range [...]Gap{Between(start, f.First), Between(start, f.Last), f.LongestGap} {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(length.Sec)), uint64(length.Nsec))
	}
	dst = append(f.Sum.Append(dst), ' ')
	dst = append(f.Min.Append(dst), ' ')
	return f.Max.Append(dst)
}

// ParseFigures is the inverse of Append.
func ParseFigures(data []byte, p Place) (f Figures, ok bool) {
	ok = true
	next := func() int64 {
		n, size := binary.Uvarint(data)
		ok, data = ok && size > 0, data[max(size, 0):]
		return int64(n)
	}
	f.Records, f.Count, f.Conflicts, f.Excluded, f.Removed = next(), next(), next(), next(), next()
	if f.Count == 0 {
		return f, ok && len(data) == 0
	}
	start := SlotStart(p.First()).Sec
	f.First, f.Last = record.Instant{Sec: start + next(), Nsec: int32(next())}, record.Instant{Sec: start + next(), Nsec: int32(next())}
	f.LongestGap = Gap{next(), int32(next())}
	for _, number := range [...]*aggregate.Number{&f.Sum, &f.Min, &f.Max} {
		var digits []byte
		digits, data, _ = bytes.Cut(data, []byte(" "))
		ok = ok && number.UnmarshalText(digits) == nil
	}
	return f, ok && len(data) == 0
}

// Tally counts records, which come in order of time, into Figures.
type Tally struct {
	Figures
	shared bool // whether the last value shares its instant with the one before
}

// AddRecord counts a record and its value, if that counts.
func (t *Tally) AddRecord(at record.Instant, v Value) {
	t.Records++
	if v.Excluded {
		t.Excluded++
	}
	if !v.Counts {
		return
	}
	shares := t.Count > 0 && at == t.Last
	if shares && t.shared {
		t.Conflicts++
	} else if shares {
		t.Conflicts += 2
	}
	t.addValues(1, v.Number, v.Number, v.Number, at)
	t.Last, t.shared = at, shares
}
