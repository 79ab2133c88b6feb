package listing

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

// row is one revision of one log's part of a window. It holds no pointer, so that the
// garbage collector has nothing to scan.
type row struct {
	place
	slot      uint32 // selects the row's values in station.values
	entry     int64
	records   int64
	revision  uint32
	conflicts uint32
}

// place is the sort key of a station's rows. The start is split in two so that row has no padding.
type place struct {
	startHigh int32
	startLow  uint32
	log       int32
}

func placeOf(start record.Millis, log int32) place {
	return place{int32(start >> 32), uint32(start), log}
}

func (p place) start() record.Millis {
	return record.Millis(p.startHigh)<<32 | record.Millis(p.startLow)
}

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.start(), q.start()), cmp.Compare(p.log, q.log))
}

// Values is an aggregate, rounded to doubles. The checkpoint has the exact values.
type Values struct {
	Count int64   `json:"count"`
	Min   float64 `json:"min"`
	Mean  float64 `json:"mean"`
	Max   float64 `json:"max"`
}

// Totals counts the latest revisions. Each part of a window counts separately.
type Totals struct {
	Windows    int64 `json:"windows"`
	Records    int64 `json:"records"`
	Amended    int64 `json:"amended"`
	InConflict int64 `json:"inConflict"`
}

func (t *Totals) add(other Totals, times int64) {
	t.Windows += times * other.Windows
	t.Records += times * other.Records
	t.Amended += times * other.Amended
	t.InConflict += times * other.InConflict
}

func (r *row) totals() Totals {
	return Totals{1, r.records, int64(min(r.revision, 1)), int64(min(r.conflicts, 1))}
}

// station holds the windows of one station.
type station struct {
	rows    []row // the latest revisions, in order
	earlier map[place][]row
	fields  []string // the index's, as they were when the station last had a checkpoint
	values  []Values // one for each slot and field
	totals  Totals
	logs    []int32
}

func (s *station) valuesOf(r *row) []Values {
	return s.values[int(r.slot)*len(s.fields):][:len(s.fields)]
}

// widen makes room for fields, which include the station's. Its rows have no values in the new ones.
func (s *station) widen(fields []string) {
	if len(fields) == len(s.fields) {
		return
	}
	values := make([]Values, len(s.rows)*len(fields))
	for from, field := range s.fields {
		to := slices.Index(fields, field)
		for slot := range s.rows {
			values[slot*len(fields)+to] = s.values[slot*len(s.fields)+from]
		}
	}
	s.fields, s.values = fields, values
}

// from returns the position of the first row that starts at or after t.
func (s *station) from(t record.Millis) int {
	return sort.Search(len(s.rows), func(i int) bool { return s.rows[i].start() >= t })
}

// add adds one segment's rows to the station. It merges them in one pass, so that it is just as
// fast for a file that runs backward in time.
func (s *station) add(arrivals *station) {
	s.widen(arrivals.fields)
	slices.SortStableFunc(arrivals.rows, func(a, b row) int { return a.compare(b.place) })
	fresh := arrivals.rows[:0]
	for _, r := range arrivals.rows {
		values := arrivals.valuesOf(&r)
		s.totals.add(r.totals(), 1)
		if n := len(fresh); n > 0 && fresh[n-1].place == r.place {
			s.amend(&fresh[n-1], r, values)
		} else if i, found := slices.BinarySearchFunc(s.rows, r.place, row.compare); found {
			s.amend(&s.rows[i], r, values)
		} else {
			r.slot = uint32(len(s.rows) + len(fresh))
			s.values, fresh = append(s.values, values...), append(fresh, r)
		}
	}
	if len(fresh) > 0 && !slices.Contains(s.logs, fresh[0].log) {
		s.logs = append(s.logs, fresh[0].log)
	}
	old := len(s.rows)
	s.rows = append(s.rows, fresh...)
	for to, next := len(s.rows)-1, len(fresh)-1; next >= 0; to-- {
		if old > 0 && s.rows[old-1].compare(fresh[next].place) > 0 {
			old--
			s.rows[to] = s.rows[old]
		} else {
			s.rows[to] = fresh[next]
			next--
		}
	}
}

func (s *station) amend(latest *row, next row, values []Values) {
	if s.earlier == nil {
		s.earlier = map[place][]row{}
	}
	s.earlier[latest.place] = append(s.earlier[latest.place], *latest)
	s.totals.add(latest.totals(), -1)
	next.slot = latest.slot
	*latest = next
	copy(s.valuesOf(latest), values)
}

// gather returns the checkpoints among entries by station, in the order of sealing.
func gather(entries []format.Entry, log int32, fields []string) (map[string]*station, error) {
	stations := map[string]*station{}
	decoder := new(jsontext.Decoder)
	for i := range entries {
		w := entries[i].Window
		if w == nil {
			continue
		}
		s := stations[w.Station]
		if s == nil {
			s = &station{fields: fields}
			stations[strings.Clone(w.Station)] = s
		}
		r := row{placeOf(w.Start, log), uint32(len(s.rows)), entries[i].Index, w.Records, saturate(w.Revision), saturate(w.Conflicts)}
		s.rows, s.values = append(s.rows, r), append(s.values, make([]Values, len(fields))...)
		decoder.Reset(bytes.NewBuffer(w.Aggregates))
		if err := readValues(decoder, fields, s.valuesOf(&r)); err != nil {
			return nil, fmt.Errorf("the aggregates of entry %d: %w", entries[i].Index, err)
		}
	}
	return stations, nil
}

func saturate(n int64) uint32 { return uint32(min(n, math.MaxUint32)) }

// readValues parses a checkpoint's aggregates. It stores those of fields[i] in into[i].
func readValues(d *jsontext.Decoder, fields []string, into []Values) error {
	var target *Values
	var member string
	for {
		token, err := d.ReadToken()
		depth := d.StackDepth()
		if err != nil || depth == 0 {
			return err
		}
		if kind := token.Kind(); kind != '"' && kind != '0' {
			continue
		}
		_, read := d.StackIndex(depth)
		switch {
		case depth == 1:
			target = nil
			if i, found := slices.BinarySearch(fields, token.String()); found {
				target = &into[i]
			}
		case read%2 == 1:
			member = token.String()
		case target != nil:
			if err := target.set(member, token.String()); err != nil {
				return err
			}
		}
	}
}

func (v *Values) set(member, text string) error {
	if member == "sum" { // The sum is not needed, and may overflow a double.
		return nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return fmt.Errorf("%s is not a number", member)
	}
	switch member {
	case "count":
		v.Count = int64(number)
	case "min":
		v.Min = number
	case "mean":
		v.Mean = number
	case "max":
		v.Max = number
	}
	return nil
}
