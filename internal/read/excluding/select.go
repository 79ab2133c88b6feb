package excluding

import (
	"context"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/profile"
)

// maxSelected bounds the exclusions that one command plans, and so its memory.
const maxSelected = 2_000_000

// Selection chooses the records that meet all of its conditions.
type Selection struct {
	// Filter applies to each record's own time, not to its window's.
	archive.Filter
	// Hashes are the records' hashes, or starts of them. With none, any record is chosen.
	Hashes []string
}

// A shorter start of a hash could, if mistyped, name another record.
var hashStart = regexp.MustCompile(`^[0-9a-f]{8,64}$`)

// matcher applies a Selection, and keeps up to two of the records that each of its hashes names.
type matcher struct {
	Selection
	named [][]format.HexHash
}

func newMatcher(s Selection) (*matcher, error) {
	s.Hashes = slices.Clone(s.Hashes)
	for i, hash := range s.Hashes {
		if s.Hashes[i] = strings.ToLower(hash); !hashStart.MatchString(s.Hashes[i]) {
			return nil, fault.Usagef("--record %.80q: give 8 to 64 hex digits of a record's hash, as `epochseal correct --dry-run` shows it", hash)
		}
	}
	return &matcher{s, make([][]format.HexHash, len(s.Hashes))}, nil
}

func (m *matcher) matches(r index.RecordID) bool {
	if m.From != nil && r.Time.Before(*m.From) || m.To != nil && !r.Time.Before(*m.To) {
		return false
	}
	matches, digits := len(m.Hashes) == 0, hex.EncodeToString(r.Hash[:])
	for i, start := range m.Hashes {
		if strings.HasPrefix(digits, start) {
			if matches = true; len(m.named[i]) < 2 {
				m.named[i] = append(m.named[i], r.Hash)
			}
		}
	}
	return matches
}

// checkHashes requires that each hash has named exactly one of the records, which among describes.
func (m *matcher) checkHashes(among string) error {
	for i, named := range m.named {
		if len(named) == 0 {
			return fault.Usagef("--record %s is none of %s; `epochseal correct --dry-run` shows the hashes of a period's records", m.Hashes[i], among)
		}
		if len(named) > 1 {
			return fault.Usagef("--record %s could be %x or %x; give more of the hash", m.Hashes[i], named[0][:], named[1][:])
		}
	}
	return nil
}

// Exclude plans to exclude the selected records: whole, or with fields only their values in those. It is an error
// if no record matches, but not if all are excluded already.
func Exclude(ctx context.Context, c archive.Catalog, s Selection, fields []string) (*Plan, error) {
	m, err := newMatcher(s)
	if err != nil {
		return nil, err
	}
	fields = slices.Compact(slices.Sorted(slices.Values(fields)))
	for _, field := range fields {
		if _, err := profile.ParsePath(field); err != nil {
			return nil, err
		}
	}
	p, err := newPlan(ctx, c)
	if err != nil {
		return nil, err
	}
	found, err := findWindows(ctx, c, s.Filter, func(*format.Window) bool { return true })
	if err != nil {
		return nil, err
	}
	matched, valued, most := 0, make([]bool, len(fields)), maxSelected/max(len(fields), 1)
	err = p.read(ctx, found, fields, func(station string, r *index.Record) bool {
		id := index.RecordIDOf(r.Time, r.Text)
		if !m.matches(id) {
			return true
		}
		if matched++; len(fields) == 0 {
			p.add(change{station: index.IDOf(station)}, id)
		}
		for i, value := range r.Values {
			if value.Counts {
				valued[i] = true
				p.add(change{station: index.IDOf(station), field: fields[i]}, id)
			}
		}
		return matched <= most
	})
	if err != nil {
		return nil, err
	}
	if matched > most {
		return nil, fault.Usagef("over %s match; correct a shorter period at a time", text.Count(most, "record"))
	}
	if err := m.checkHashes("the sealed records that the other flags select"); err != nil {
		return nil, err
	}
	if matched == 0 {
		return nil, fault.Usagef("station %q has no sealed record at the times given; --to is exclusive, times are UTC without --timezone, and `epochseal windows` lists what is sealed", s.Station)
	}
	if i := slices.Index(valued, false); i >= 0 {
		return nil, fault.Usagef(`no selected record has a value in %q; the pipeline aggregates %q, and a dot inside a name is written \.`, fields[i], p.profile.Aggregate)
	}
	return p, nil
}

// Undo plans to take back a correction for those of its records that s selects. s.Station plays no part.
func Undo(ctx context.Context, c archive.Catalog, entry int64, s Selection) (*Plan, error) {
	m, err := newMatcher(s)
	if err != nil {
		return nil, err
	}
	p, err := newPlan(ctx, c)
	if err != nil {
		return nil, err
	}
	segment := p.decisions.Correction(entry)
	if segment == nil {
		return nil, fault.Usagef("--undo %d: that entry is no correction; `epochseal correct --list` shows those there are", entry)
	}
	undone := segment.Entry.Correction
	if undone.Undoes > 0 {
		return nil, fault.Usagef("--undo %d: that entry itself undoes entry %d; to exclude its records again, make a new correction", entry, undone.Undoes)
	}
	records := slices.DeleteFunc(slices.Clone(segment.Records), func(r index.RecordID) bool { return !m.matches(r) })
	if err := m.checkHashes("that entry's records"); err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, fault.Usagef("entry %d has no record at the times given; `epochseal correct --list` shows its times", entry)
	}
	for _, r := range records {
		p.add(change{station: undone.Station, field: undone.Field, undoes: entry}, r)
	}
	return p, nil
}
