package index

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

// RecordID names a sealed record by its hash as a leaf of its window's tree, and by its time.
type RecordID struct {
	Time time.Time      `json:"time"`
	Hash format.HexHash `json:"hash"`
}

// RecordIDOf returns the id of a canonical record.
func RecordIDOf(t record.Instant, text []byte) RecordID {
	return RecordID{t.Time(), format.HexHash(tlog.RecordHash(text))}
}

// Compare orders records by time, and then by hash.
func (r RecordID) Compare(other RecordID) int {
	return cmp.Or(r.Time.Compare(other.Time), bytes.Compare(r.Hash[:], other.Hash[:]))
}

// Exclusion says that a correction leaves out one field of a record, or all if Field is empty.
type Exclusion struct {
	Hash  format.HexHash
	Field string
	// Entry is the correction's index in the register.
	Entry int64
}

// Covers reports whether the exclusion applies to a field.
func (e Exclusion) Covers(field string) bool { return e.Field == "" || e.Field == field }

// Exclusions are those that are in force. The zero value and nil have none.
type Exclusions struct{ stations map[ID]stationExclusions }

type stationExclusions map[record.Instant][]Exclusion

// Exclude adds an exclusion of one of the station's records.
func (x *Exclusions) Exclude(station ID, r RecordID, field string, entry int64) {
	if x.stations == nil {
		x.stations = map[ID]stationExclusions{}
	}
	if x.stations[station] == nil {
		x.stations[station] = stationExclusions{}
	}
	at := record.InstantOf(r.Time)
	x.stations[station][at] = append(x.stations[station][at], Exclusion{r.Hash, field, entry})
}

// Undo takes back the exclusion of a record by the given entry, and reports whether that was in force.
func (x *Exclusions) Undo(station ID, r RecordID, entry int64) bool {
	at := record.InstantOf(r.Time)
	all := x.of(station)[at]
	i := slices.IndexFunc(all, func(e Exclusion) bool { return e.Hash == r.Hash && e.Entry == entry })
	if i >= 0 && len(all) == 1 {
		delete(x.stations[station], at)
	} else if i >= 0 {
		x.stations[station][at] = slices.Delete(all, i, i+1)
	}
	return i >= 0
}

// Of returns the exclusions of one record.
func (x *Exclusions) Of(station ID, r RecordID) []Exclusion {
	return slices.DeleteFunc(slices.Clone(x.of(station)[record.InstantOf(r.Time)]), func(e Exclusion) bool { return e.Hash != r.Hash })
}

// Times returns the times of the station's records that have an exclusion, in order.
func (x *Exclusions) Times(station ID) []record.Instant {
	return slices.SortedFunc(maps.Keys(x.of(station)), record.Instant.Compare)
}

func (x *Exclusions) of(station ID) stationExclusions {
	if x == nil {
		return nil
	}
	return x.stations[station]
}

// matching hashes the record only if some exclusion has its time.
func (s stationExclusions) matching(t record.Instant, text []byte) []Exclusion {
	if len(s) == 0 || s[t] == nil {
		return nil
	}
	hash := format.HexHash(tlog.RecordHash(text))
	return slices.DeleteFunc(slices.Clone(s[t]), func(e Exclusion) bool { return e.Hash != hash })
}
