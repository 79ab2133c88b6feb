package forest_test

import (
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/archives"
)

var fields = []string{"humidity", "temperature"}

// reading is a record whose values are given as JSON text, or are empty if it lacks them.
type reading struct {
	station string
	time    time.Time
	values  [2]string
}

func (r reading) text() string {
	members := map[string]any{"station": r.station, "time": r.time.Format(time.RFC3339Nano)}
	for i, value := range r.values {
		if value != "" {
			members[fields[i]] = jsontext.Value(value)
		}
	}
	return string(format.Canonical(members))
}

// model is the index as its specification reads: each node's figures come straight from the set of records.
type model struct {
	sealed   map[reading]bool
	excluded map[exclusion]bool
	removed  map[stationSlot]bool
}

type stationSlot struct {
	station string
	slot    int64
}

type exclusion struct {
	reading
	field string
	entry int64
}

func (m *model) isExcluded(r reading, field int) bool {
	for e := range m.excluded {
		if e.reading == r && (e.field == "" || e.field == fields[field]) {
			return true
		}
	}
	return false
}

func number(r *big.Rat) aggregate.Number {
	places, _ := r.FloatPrec()
	n, _ := aggregate.ParseNumber([]byte(r.FloatString(places)))
	return n
}

func (m *model) figures(station string, field int, p index.Place) (f index.Figures) {
	var times []time.Time
	var values []*big.Rat
	for at := range m.removed {
		if at.station == station && p.First() <= at.slot && at.slot < p.End() {
			f.Removed++
		}
	}
	for r := range m.sealed {
		if r.station != station || m.removed[stationSlot{station, index.SlotOf(record.InstantOf(r.time))}] || r.time.Before(index.SlotStart(p.First()).Time()) || !r.time.Before(index.SlotStart(p.End()).Time()) {
			continue
		}
		f.Records++
		switch value, isNumber := new(big.Rat).SetString(strings.Trim(r.values[field], `"`)); {
		case !isNumber || value.Cmp(big.NewRat(-999, 1)) == 0:
		case m.isExcluded(r, field):
			f.Excluded++
		default:
			times, values = append(times, r.time), append(values, value)
		}
	}
	if f.Count = int64(len(values)); f.Count == 0 {
		return f
	}
	slices.SortFunc(times, time.Time.Compare)
	sum := new(big.Rat)
	for i, t := range times {
		sum.Add(sum, values[i])
		if i > 0 && t.Equal(times[i-1]) || i+1 < len(times) && t.Equal(times[i+1]) {
			f.Conflicts++
		}
		f.LongestGap = f.LongestGap.Max(index.Between(record.InstantOf(times[max(0, i-1)]), record.InstantOf(t)))
	}
	f.Sum, f.Min, f.Max = number(sum), number(slices.MinFunc(values, (*big.Rat).Cmp)), number(slices.MaxFunc(values, (*big.Rat).Cmp))
	f.First, f.Last = record.InstantOf(times[0]), record.InstantOf(times[len(times)-1])
	return f
}

func (m *model) node(station string, field int, p index.Place) index.Node {
	n := index.Node{Place: p, Figures: m.figures(station, field, p)}
	if n.Figures.Empty() {
		return n
	}
	var earlier, later index.Node
	if p.Height > 0 {
		left, right := p.Children()
		earlier, later = m.node(station, field, left), m.node(station, field, right)
	}
	index.NewSeries(archives.Secret, index.IDOf(station), index.IDOf(fields[field])).Seal(&n, earlier.Hash, later.Hash)
	return n
}

func (m *model) root() format.HexHash {
	var stations []index.Leaf
	for _, station := range stationNames {
		var roots []index.Leaf
		for field, name := range fields {
			roots = append(roots, index.Leaf{ID: index.IDOf(name), Value: m.node(station, field, index.Top).Hash})
		}
		if root, _ := index.Directory(roots, index.ID{}); roots[0].Value != (format.Hash{}) {
			stations = append(stations, index.Leaf{ID: index.IDOf(station), Value: root})
		}
	}
	root, _ := index.Directory(stations, index.ID{})
	return format.HexHash(root)
}
