package register

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/profile"
)

// A decision is an entry by which the operator changes what the index holds: one of kind index, correction or removal.

// Index says which fields are indexed from this entry on. With none, there is no index.
type Index struct {
	Fields []string `json:"fields"`
	// ZK are those of them over which zero-knowledge statements can be made.
	ZK []string `json:"zk,omitempty"`
	// SecretHash is the hash of the secret from which the nodes' salts are made.
	SecretHash format.HexHash `json:"secret"`
}

// IndexRoot is the part of a summary that names the index.
type IndexRoot struct {
	Root format.HexHash `json:"root"`
	// File names the stored nodes. It lets a writer build on them, and no verdict rests on it.
	File format.HexHash `json:"file"`
}

// Correction leaves the records in its segment's list out of the index, or takes that back.
type Correction struct {
	// Station is a hash, since a register cannot be changed and a station may have to be forgotten.
	Station index.ID `json:"station"`
	// Field is empty if all of a record's fields are meant.
	Field       string         `json:"field,omitzero"`
	RecordsHash format.HexHash `json:"records"`
	Reason      string         `json:"reason"`
	By          string         `json:"by"`
	// Undoes is the index of the correction that this one takes back for the listed records, or 0.
	Undoes int64 `json:"undoes,omitzero"`
	// Superseded marks an exclusion that a later edition of the records brought about, and that another edition may
	// take back. It has no bearing on what is excluded.
	Superseded bool `json:"superseded,omitzero"`
}

// MaxCorrected is the most records that one correction can list.
const MaxCorrected = 50_000

// Records is a correction's list, in order.
type Records []index.RecordID

// Hash returns what a correction names the list by.
func (r Records) Hash() format.HexHash { return sha256.Sum256(format.Canonical(r)) }

func (r Records) valid() bool {
	for i, id := range r {
		if year := id.Time.Year(); id.Time.Location() != time.UTC || year < 1 || i > 0 && r[i-1].Compare(id) >= 0 {
			return false
		}
	}
	return len(r) > 0 && len(r) <= MaxCorrected
}

// CheckWords returns an error unless a correction can have this reason, and name this person or body as deciding.
func CheckWords(reason, by string) error {
	switch {
	case !validWords(reason):
		return fault.Usagef("a correction needs %s, which tells auditors in up to %d bytes of text why it was made", fault.Flag("reason"), maxReasonBytes)
	case !validWords(by):
		return fault.Usagef("a correction needs %s, which says in up to %d bytes of text who decided on it", fault.Flag("by"), maxReasonBytes)
	}
	return nil
}

func validWords(words string) bool {
	return strings.TrimSpace(words) != "" && len(words) <= maxReasonBytes && utf8.ValidString(words)
}

// validField reports whether a field is spelled as a profile would spell it.
func validField(field string) bool {
	path, err := profile.ParsePath(field)
	return err == nil && path.String() == field
}

// With returns i with more fields, and more for zero knowledge. Those need not be among the others.
func (i Index) With(fields, zk []string) Index {
	union := func(lists ...[]string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
	}
	i.Fields, i.ZK = union(i.Fields, fields, zk), union(i.ZK, zk)
	return i
}

func (i *Index) valid() bool {
	for n, field := range i.Fields {
		if !validField(field) || n > 0 && i.Fields[n-1] >= field {
			return false
		}
	}
	isZK := slices.DeleteFunc(slices.Clone(i.Fields), func(field string) bool { return !slices.Contains(i.ZK, field) })
	return len(i.Fields) <= profile.MaxFields && slices.Equal(isZK, i.ZK)
}

func (c *Correction) valid() bool {
	return CheckWords(c.Reason, c.By) == nil && c.Undoes >= 0 && (c.Field == "" || validField(c.Field))
}

// IsDecision reports whether e is of kind index, correction or removal.
func (e Entry) IsDecision() bool { return e.Index != nil || e.Correction != nil || e.Removal != nil }

// LastDecision returns the index of the last decision up to and including the tip's entry, or 0.
func (t *Tip) LastDecision() int64 {
	if t.Entry.IsDecision() {
		return t.Index()
	}
	return t.Entry.Decision
}

// Decisions is what a register's decisions add up to, and the one copy of the rules that they must keep. The zero
// value is that of a register with none.
type Decisions struct {
	// Index is the last entry of its kind, and IndexEntry its place. Both are zero if there is none.
	Index      Index
	IndexEntry int64
	// Corrections has every entry of that kind, in order, and Excluded what is in force of them.
	Corrections []*Segment
	Excluded    index.Exclusions
	erasures    int64
	removing    []*Segment
	removals    *Removals // of a prefix of removing
	// Last is the place of the last decision, or 0.
	Last int64
}

// Removals returns what has been removed. The result stays the same until a removal is added.
func (d *Decisions) Removals() *Removals {
	if len(d.removals.All()) < len(d.removing) {
		d.removals = NewRemovals(d.removing)
	}
	return d.removals
}

// IndexedAnew returns the place of the last decision after which the index is computed from nothing.
func (d *Decisions) IndexedAnew() int64 { return max(d.IndexEntry, d.Removals().Last()) }

// Add takes the register's next segment. Those that are no decision may be left out. After an error, which
// holds a finding.Finding, d is of no further use.
func (d *Decisions) Add(s *Segment) error {
	var err error
	switch e := s.Entry; {
	case e.Summary != nil && (e.Summary.Index != nil) != (len(d.Index.Fields) > 0):
		err = errors.New("a summary must name an index if, and only if, fields are indexed")
	case e.Summary != nil && (e.Summary.Erasures != d.erasures || e.Summary.Erasures+e.Summary.Expiries != int64(len(d.removing))):
		err = fmt.Errorf("the summary counts %d erasures and %d expiries, which is not what the register has", e.Summary.Erasures, e.Summary.Expiries)
	case e.Removal != nil:
		d.removing = append(d.removing, s)
		if e.Removal.Erases() {
			d.erasures++
		}
	case e.Index != nil:
		d.Index, d.IndexEntry = *e.Index, s.Index()
	case e.Correction != nil:
		err = d.correct(s)
	}
	if err != nil {
		return Findingf(finding.Invalid, s.Entry.Pipeline, s.Index(), "%v", err)
	}
	d.Last = s.LastDecision()
	return nil
}

func (d *Decisions) correct(s *Segment) error {
	c := s.Entry.Correction
	if undone := d.Correction(c.Undoes); c.Undoes > 0 && (undone == nil || undone.Entry.Correction.Field != c.Field) {
		return fmt.Errorf("it undoes entry %d, which is no correction of that field", c.Undoes)
	}
	for _, r := range s.Records {
		if c.Undoes == 0 {
			d.Excluded.Exclude(c.Station, r, c.Field, s.Index())
		} else if !d.Excluded.Undo(c.Station, r, c.Undoes) {
			return fmt.Errorf("it undoes the exclusion of a record that entry %d does not exclude", c.Undoes)
		}
	}
	d.Corrections = append(d.Corrections, s)
	return nil
}

// Correction returns the correction at the given index of the register, or nil.
func (d *Decisions) Correction(entry int64) *Segment {
	if i, found := slices.BinarySearchFunc(d.Corrections, entry, func(s *Segment, entry int64) int { return cmp.Compare(s.Index(), entry) }); found {
		return d.Corrections[i]
	}
	return nil
}

// InForce returns the records that a correction still excludes.
func (d *Decisions) InForce(s *Segment) Records {
	undo := *s.Entry.Correction
	undo.Undoes = s.Index()
	return d.Affected(undo, s.Records)
}

// Affected returns those of the records on which c would have an effect. With them, c keeps the rules.
// An edition's exclusion does not stand in for a person's, nor the reverse, since each is taken back on its own.
func (d *Decisions) Affected(c Correction, records Records) Records {
	return slices.DeleteFunc(slices.Clone(records), func(r index.RecordID) bool {
		inForce := d.Excluded.Of(c.Station, r)
		if c.Undoes > 0 {
			return !slices.ContainsFunc(inForce, func(e index.Exclusion) bool { return e.Entry == c.Undoes && e.Field == c.Field })
		}
		return slices.ContainsFunc(inForce, func(e index.Exclusion) bool { return e.Covers(c.Field) && d.ByEdition(e) == c.Superseded })
	})
}

// ByEdition reports whether an exclusion in force was brought about by a later edition, and not by a person.
func (d *Decisions) ByEdition(e index.Exclusion) bool {
	return d.Correction(e.Entry).Entry.Correction.Superseded
}
