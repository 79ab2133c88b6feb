package detect

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

const (
	maxInstants       = 2048
	maxComparedFields = 256
	maxSeriesStations = 4
	maxSeriesFields   = 32
	maxStrands        = 16
	maxMeasures       = 16
)

// sharedInstants looks for records that have the same station and time but other values. It follows
// the instants whose hashes have none of mask's bits, and widens the mask to keep them few.
type sharedInstants struct {
	mask     uint64
	followed map[uint64]*instant
}

type instant struct {
	station     string
	at          record.Instant
	line        int64
	rows, clash int64
	values      []uint32 // the first record's hashes by field index, with 0 for none
	differs     []bool   // likewise
}

func hashOf(text []byte) uint64 {
	h := uint64(14695981039346656037)
	for _, c := range text {
		h = (h ^ uint64(c)) * 1099511628211
	}
	return h
}

func mixed(h uint64) uint64 {
	h = (h ^ h>>32) * 0x9e3779b97f4a7c15
	h = (h ^ h>>29) * 0xbf58476d1ce4e5b9
	return h ^ h>>32
}

func (s *sharedInstants) add(station []byte, at record.Instant, leaves []leaf, line, weight int64) {
	key := mixed(mixed(hashOf(station)^uint64(at.Sec)) ^ uint64(at.Nsec))
	if key&s.mask != 0 {
		return
	}
	// Records of different quantities do not clash, so the upper half of the key is that of their fields.
	for i := range leaves {
		if l := &leaves[i]; !l.field.metadata && l.isNumber {
			key ^= mixed(uint64(l.field.index)+1) << 32
		}
	}
	in := s.followed[key]
	if in == nil {
		if s.followed == nil {
			s.followed = map[uint64]*instant{}
		}
		in = &instant{station: string(station[:min(len(station), maxValueBytes)]), at: at, line: line}
		s.followed[key] = in
	}
	in.add(leaves, weight)
	for len(s.followed) > maxInstants {
		s.mask = s.mask<<1 | 1
		maps.DeleteFunc(s.followed, func(key uint64, _ *instant) bool { return key&s.mask != 0 })
	}
}

func (in *instant) add(leaves []leaf, weight int64) {
	in.rows += weight
	clash := false
	for i := range leaves {
		l := &leaves[i]
		at := l.field.index
		if at >= maxComparedFields || len(l.text) == 0 {
			continue
		}
		if more := at + 1 - len(in.values); more > 0 {
			in.values, in.differs = append(in.values, make([]uint32, more)...), append(in.differs, make([]bool, more)...)
		}
		hash := hashOf(l.text)
		if l.isNumber {
			hash = math.Float64bits(l.number)
		}
		if value := uint32(mixed(hash)) | 1; in.values[at] == 0 {
			in.values[at] = value
		} else if in.values[at] != value {
			in.differs[at], clash = true, clash || !l.field.metadata && l.isNumber
		}
	}
	if clash {
		in.clash += weight
	}
}

// stationSeries follows how each label divides the records of one station.
type stationSeries struct {
	station string
	labels  []*label
	all     strand
}

// label is a field that may name a series, and a strand is the records with one of its values.
type label struct {
	*Field
	strands       []*strand
	last          uint64
	rows, changes int64
}

type strand struct {
	value       string
	first, last int64
	entries     int64 // how often the label changed to this value
	ranges      [maxMeasures + 1]struct {
		low, high float64
		seen      bool
	}
}

func (t *Trial) addToSeries(station []byte, at int64) {
	var s *stationSeries
	for _, known := range t.series {
		if known.station == string(station) {
			s = known
		}
	}
	if s == nil {
		if len(t.series) == maxSeriesStations {
			return
		}
		s = &stationSeries{station: string(station), all: strand{first: at, last: at}}
		t.series = append(t.series, s)
	}
	s.all.add(at, t.leaves, nil)
	for i := range t.leaves {
		l := &t.leaves[i]
		f := l.field
		if len(l.text) == 0 || len(l.text) > maxValueBytes || f.isStation || f.isTime || f.rival != nil || (l.isNumber || f.measure > 0) && !f.identifies {
			continue
		}
		n := slices.IndexFunc(s.labels, func(known *label) bool { return known.Field == f })
		if n < 0 && len(s.labels) < maxSeriesFields {
			n, s.labels = len(s.labels), append(s.labels, &label{Field: f})
		}
		if n >= 0 {
			s.labels[n].add(l.text, at, t.leaves)
		}
	}
}

func (l *label) add(value []byte, at int64, leaves []leaf) {
	hash := hashOf(value)
	changed := hash != l.last
	if l.rows, l.last = l.rows+1, hash; changed {
		l.changes++
	}
	n := slices.IndexFunc(l.strands, func(s *strand) bool { return s.value == string(value) })
	if n < 0 {
		if len(l.strands) == maxStrands {
			return
		}
		n, l.strands = len(l.strands), append(l.strands, &strand{value: string(value), first: at, last: at})
	}
	s := l.strands[n]
	s.add(at, leaves, l.Field)
	if changed {
		s.entries++
	}
}

func (s *strand) add(at int64, leaves []leaf, except *Field) {
	s.first, s.last = min(s.first, at), max(s.last, at)
	for i := range leaves {
		if m := &leaves[i]; m.isNumber && m.field.measure > 0 && m.field != except {
			r := &s.ranges[m.field.measure]
			if !r.seen || m.number < r.low {
				r.low = m.number
			}
			if !r.seen || m.number > r.high {
				r.high = m.number
			}
			r.seen = true
		}
	}
}

// splits returns two values that name series which run side by side. A status has values that come
// and go too, so it takes more than that: the series follow each other whole, or two of three things
// hold. The label is named like an identifier, its values take turns, or their numbers lie apart.
func (l *label) splits() (a, b *strand) {
	const enoughRows = 12
	takesTurns := l.changes*5 >= l.rows*4 && (l.identifies || l.rows >= enoughRows)
	for i, a := range l.strands {
		for _, b := range l.strands[:i] {
			var share, apart bool
			for m, ra := range a.ranges {
				if rb := b.ranges[m]; ra.seen && rb.seen {
					share, apart = true, apart || ra.high < rb.low || rb.high < ra.low
				}
			}
			whole := a.entries == 1 && b.entries == 1 && a.first < a.last && b.first < b.last
			if share && a.first < b.last && b.first < a.last && (whole || l.identifies && (takesTurns || apart) || takesTurns && apart) {
				return b, a
			}
		}
	}
	return nil, nil
}

func (t *Trial) stationIsSettled() bool {
	return t.Fixed || t.Given.StationField != "" || t.StationWith != nil
}

// severalSeries finds a station that is more than one series: of other stations, or of quantities.
func (t *Trial) severalSeries() []doubt.Doubt {
	if doubts := t.clashes(); doubts != nil {
		return doubts
	}
	for _, s := range t.series {
		for _, l := range s.labels {
			a, b := l.splits()
			settled := t.stationIsSettled() && (!l.hasWord(quantityWords) || t.waysToSpread(l.Field) == nil)
			if a != nil && !settled && t.keeps(l.Field) && l.shape() != timeformat.Clock {
				return one(doubt.Series, t.waysToSplit(l.Field), "%q divides the station %q into series, such as %q and %q, which would be averaged together", l.Name, s.station, a.value, b.value)
			}
		}
	}
	return t.changedUnit()
}

func (t *Trial) clashes() []doubt.Doubt {
	var rows, clashing, instants int64
	var example *instant
	differs := make([]int64, len(t.list))
	for _, key := range slices.Sorted(maps.Keys(t.shared.followed)) {
		in := t.shared.followed[key]
		if rows += in.rows; in.clash == 0 {
			continue
		}
		if clashing, instants = clashing+in.clash, instants+1; example == nil || in.line < example.line {
			example = in
		}
		for i, differed := range in.differs {
			if differed {
				differs[i]++
			}
		}
	}
	if clashing == 0 || clashing*4 < rows {
		return nil
	}
	evidence := fmt.Sprintf("%d%% of the records share their station and time with one that has other values, as %q does at %s%s",
		min(100, (clashing+instants)*100/rows), example.station, canon.AppendTime(nil, example.at), doubt.OnLine(example.line))
	f := t.bestLabel(t.where(func(f *Field) bool {
		return differs[f.index]*10 >= instants*9 && f.rival == nil && t.keeps(f) && f.shape() != timeformat.Clock
	}))
	switch {
	case f == nil && (clashing < 2 || t.timeIsSettled()):
		return nil
	case f == nil:
		return one(doubt.Series, nil, "%s; the time or the station may lack a part", evidence)
	case f.hasWord(quantityWords):
		return one(doubt.Series, t.waysToSplit(f), "%s; %q names several quantities, which would be averaged together", evidence, f.Name)
	}
	return one(doubt.Series, t.waysToSplit(f), "%s; %q tells them apart", evidence, f.Name)
}

// bestLabel returns the one of fields that most likely names a series, or nil.
func (t *Trial) bestLabel(fields []*Field) *Field {
	repeats := func(f *Field) bool {
		return f.distinct() < len(f.Values) || int64(len(f.Values)) < f.present() && f.texts > 0 && f.identifies
	}
	for _, suits := range []func(*Field) bool{
		func(f *Field) bool { return f.hasWord(quantityWords) && f.texts > 0 },
		func(f *Field) bool { return f.identifies && (repeats(f) || len(t.shared.followed) == 1) },
		func(f *Field) bool { return f.texts > f.quantities && repeats(f) },
		func(f *Field) bool {
			return f.distinct()*2 <= len(f.Values) && len(f.ends) < 2*keptEnds && !f.soundsMeasured()
		},
	} {
		if f := first(fields, suits); f != nil {
			return f
		}
	}
	return nil
}
