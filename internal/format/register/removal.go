package register

import (
	"crypto/sha256"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
)

// Removal is a decision to give up sealed data. An expiry takes the payloads of old windows. An erasure takes
// the payloads and the checkpoints of one station. Both take only entries under the heads in their segment's list of logs.
type Removal struct {
	// Before is set for an expiry, which takes every window that ended by then. It is zero for an erasure.
	Before time.Time `json:"before,omitzero"`
	Reason string    `json:"reason"`
	// Damaged counts the payloads that were found not to be as sealed when they were removed.
	Damaged     int64          `json:"damaged,omitzero"`
	RemovedHash format.HexHash `json:"removed"`
}

// Erases reports whether r is an erasure.
func (r *Removal) Erases() bool { return r.Before.IsZero() }

// CheckRemovalReason returns an error unless a removal can have this reason.
func CheckRemovalReason(reason string) error {
	if !validWords(reason) {
		return fault.Usagef("a removal needs %s, which tells auditors in up to %d bytes of text why it was made", fault.Flag("reason"), maxReasonBytes)
	}
	return nil
}

func (r *Removal) valid() bool {
	return validWords(r.Reason) && r.Damaged >= 0 && r.Damaged <= format.MaxNumber && (r.Erases() || validTime(r.Before))
}

func validTime(t time.Time) bool {
	return t.Location() == time.UTC && t.Year() >= 0 && t.Equal(t.Truncate(time.Millisecond))
}

// MaxRemoved is the most items that one removal can list.
const MaxRemoved = 50_000

// Removed is a removal's list. It stays in the archive, while the entry may reach a ledger.
type Removed struct {
	// Station is set for an erasure. Salt is random, so that the list's hash allows no guesses at the station.
	Station index.ID       `json:"station,omitzero"`
	Salt    format.HexHash `json:"salt,omitzero"`
	Logs    []RemovedOfLog `json:"logs"`
}

// RemovedOfLog lists entries of one log. Each of its lists is in order of index.
type RemovedOfLog struct {
	Log     origin         `json:"log"`
	Windows []ErasedWindow `json:"windows,omitempty"`
	Imports []ErasedImport `json:"imports,omitempty"`
	// Rejects has runs of indexes, each as its first and its last. The entries of rejects in them lose their payloads.
	Rejects [][2]int64 `json:"rejects,omitempty"`
}

// NothingOf returns an empty list for a log.
func NothingOf(log format.LogID) RemovedOfLog { return RemovedOfLog{Log: origin(log)} }

// ID names the log.
func (l RemovedOfLog) ID() format.LogID { return format.LogID(l.Log) }

// ErasedWindow is what is kept of a checkpoint. With OffsetEnd, a replay tells its records from later ones.
type ErasedWindow struct {
	Index     int64     `json:"index"`
	Start     time.Time `json:"windowStart"`
	OffsetEnd int64     `json:"offsetEnd"`
}

// ErasedImport is what is kept of an import whose reading had the station's name.
type ErasedImport struct {
	Index       int64          `json:"index"`
	SHA256      format.HexHash `json:"sha256"`
	Member      int            `json:"member"`
	FirstOffset int64          `json:"firstOffset"`
}

// ErasedWindowOf returns what an erasure keeps of a checkpoint.
func ErasedWindowOf(e *format.Entry) ErasedWindow {
	return ErasedWindow{e.Index, e.Window.Start.Time().UTC(), e.Window.OffsetEnd}
}

// ErasedImportOf returns what an erasure keeps of an import.
func ErasedImportOf(e *format.Entry) ErasedImport {
	erased := ErasedImport{Index: e.Index, Member: e.Import.Member, FirstOffset: e.Import.FirstOffset}
	_ = erased.SHA256.UnmarshalText([]byte(e.Import.SHA256)) // format.ParseEntry has checked it.
	return erased
}

// Hash returns what a removal names the list by.
func (r *Removed) Hash() format.HexHash { return sha256.Sum256(format.Canonical(r)) }

// Items returns the length of all its lists together.
func (r *Removed) Items() (count int) {
	for _, l := range r.Logs {
		count += len(l.Windows) + len(l.Imports) + len(l.Rejects)
	}
	return count
}

// fits reports whether r can be the list of a removal with these logs, which are nil in the steps of a statement.
func (r *Removed) fits(removal *Removal, logs Logs) bool {
	if removal.Erases() == (r.Station == index.ID{}) || r.Items() > MaxRemoved || r.Hash() != removal.RemovedHash {
		return false
	}
	for i, l := range r.Logs {
		size := int64(format.MaxNumber)
		if logs != nil {
			size = logs.Of(l.ID()).Size
		}
		if i > 0 && r.Logs[i-1].ID().Compare(l.ID()) >= 0 || !removal.Erases() && len(l.Windows)+len(l.Imports) > 0 || !l.valid(size) {
			return false
		}
	}
	return true
}

func (l RemovedOfLog) valid(size int64) bool {
	var windows, imports, rejects int64 // the last index of each so far; entry 0 is the profile, which stays
	ok := true
	next := func(last *int64, first, through, number int64) {
		ok, *last = ok && *last < first && first <= through && through < size && 0 <= number && number <= format.MaxNumber, through
	}
	for _, w := range l.Windows {
		next(&windows, w.Index, w.Index, w.OffsetEnd)
		ok = ok && validTime(w.Start) && w.Start.Year() < 9999
	}
	for _, i := range l.Imports {
		next(&imports, i.Index, i.Index, i.FirstOffset)
	}
	for _, run := range l.Rejects {
		next(&rejects, run[0], run[1], 0)
	}
	return ok
}
