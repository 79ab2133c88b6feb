package register

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// Version is the version of the register's entries and segments.
const Version = 1

// Kind is the kind of an entry.
type Kind string

// The kinds of entry.
const (
	KindStart      Kind = "start"
	KindSummary    Kind = "summary"
	KindKey        Kind = "key"
	KindIndex      Kind = "index"
	KindCorrection Kind = "correction"
	KindRemoval    Kind = "removal"
)

// Entry is one leaf of a register. Of the pointers, only the one that Kind names is set.
type Entry struct {
	Common
	Start      *Start
	Summary    *Summary
	Handover   *Handover
	Index      *Index
	Correction *Correction
	Removal    *Removal
}

// Common is what entries of every kind have.
type Common struct {
	Version  int    `json:"version"`
	Kind     Kind   `json:"kind"`
	Pipeline string `json:"pipeline"`
	// Time is from the operator's clock, and so proves nothing.
	Time time.Time `json:"time"`
	// LogsHash is the hash of the list of logs in the entry's segment.
	LogsHash format.HexHash `json:"logs"`
	// KeyEntry is the index of the last earlier entry that names a key, and 0 in the start.
	KeyEntry int64 `json:"keyEntry"`
	// Decision is the index of the last earlier entry of kind index, correction or removal, or 0.
	Decision int64 `json:"decision,omitzero"`
}

// Start is entry 0. Its list has the logs that the pipeline had by then, or those of its predecessor.
type Start struct {
	Origin  string          `json:"origin"`
	Profile profile.Profile `json:"profile"`
	Key     string          `json:"key"`
	// EarlierKeys signed before there was a register. They count up to the heads in the list.
	EarlierKeys []string     `json:"earlierKeys"`
	Continues   *Predecessor `json:"continues,omitzero"`
}

// Predecessor is the pipeline that this one succeeds.
type Predecessor struct {
	Pipeline string `json:"pipeline"`
	Reason   string `json:"reason"`
}

// maxReasonBytes bounds what an operator writes into an entry.
const maxReasonBytes = 1024

// Check returns an error unless the named pipeline can succeed p.
func (p Predecessor) Check(pipeline string) error {
	switch {
	case profile.CheckName(p.Pipeline) != nil || p.Pipeline == pipeline:
		return fault.Usagef("%s %.80q: name the old pipeline, and give the new one another name with %s", fault.Flag("continues"), p.Pipeline, fault.Flag("pipeline"))
	case !validWords(p.Reason):
		return fault.Usagef("%s needs %s, which tells auditors in up to %d bytes of text why the old pipeline ended", fault.Flag("continues"), fault.Flag("reason"), maxReasonBytes)
	}
	return nil
}

// Summary counts, over all logs in its list, the ways in which a record can be absent from a window.
type Summary struct {
	Gaps     int64 `json:"gaps"`
	Rejects  int64 `json:"rejects"`
	Mappings int64 `json:"mappings"`
	Erasures int64 `json:"erasures"`
	// Expiries counts the other removals. It tells whoever has only a receipt or bundle that a window may have started afresh.
	Expiries int64 `json:"expiries,omitzero"`
	// Index is nil unless fields are indexed.
	Index *IndexRoot `json:"index,omitzero"`
}

// inRange reports whether each count is a number of the format. A statement has no logs to hold the counts against.
func (s *Summary) inRange() bool {
	return min(s.Gaps, s.Rejects, s.Mappings, s.Erasures, s.Expiries) >= 0 && max(s.Gaps, s.Rejects, s.Mappings, s.Erasures, s.Expiries) <= format.MaxNumber
}

// sumsUp reports whether the counts are those of logs, and whether its removals fit before the last decision.
func (s *Summary) sumsUp(logs Logs, lastDecision int64) bool {
	sums := logs.Summary(nil, new(Decisions))
	return s.Gaps == sums.Gaps && s.Rejects == sums.Rejects && s.Mappings == sums.Mappings && s.Erasures+s.Expiries <= lastDecision
}

// Handover names the next key. The outgoing one counts up to the heads in its list.
type Handover struct {
	Key string `json:"key"`
	// Lost is set if the outgoing key has not signed the handover.
	Lost bool `json:"lost"`
}

// entryJSON is the JSON form of an entry.
type entryJSON[Body any] struct {
	Common
	Body *Body `json:",embed"`
}

// Encode returns the RFC 8785 text that is hashed.
func (e Entry) Encode() []byte {
	switch {
	case e.Start != nil:
		return format.Canonical(entryJSON[Start]{e.Common, e.Start})
	case e.Handover != nil:
		return format.Canonical(entryJSON[Handover]{e.Common, e.Handover})
	case e.Index != nil:
		return format.Canonical(entryJSON[Index]{e.Common, e.Index})
	case e.Correction != nil:
		return format.Canonical(entryJSON[Correction]{e.Common, e.Correction})
	case e.Removal != nil:
		return format.Canonical(entryJSON[Removal]{e.Common, e.Removal})
	}
	return format.Canonical(entryJSON[Summary]{e.Common, e.Summary})
}

var errMalformed = errors.New("its entry is malformed, or not in canonical form")

// parseEntry reads an entry, which must be exactly what Encode would write. For an unknown kind or
// version, the error wraps format.ErrVersion.
func parseEntry(text []byte) (e Entry, err error) {
	var label struct {
		Version int  `json:"version"`
		Kind    Kind `json:"kind"`
	}
	switch err = json.Unmarshal(text, &label); {
	case err != nil || label.Version < 1:
		return e, errMalformed
	case label.Version == Version && label.Kind == KindStart:
		e.Common, e.Start, err = decodeEntry[Start](text)
	case label.Version == Version && label.Kind == KindSummary:
		e.Common, e.Summary, err = decodeEntry[Summary](text)
	case label.Version == Version && label.Kind == KindKey:
		e.Common, e.Handover, err = decodeEntry[Handover](text)
	case label.Version == Version && label.Kind == KindIndex:
		e.Common, e.Index, err = decodeEntry[Index](text)
	case label.Version == Version && label.Kind == KindCorrection:
		e.Common, e.Correction, err = decodeEntry[Correction](text)
	case label.Version == Version && label.Kind == KindRemoval:
		e.Common, e.Removal, err = decodeEntry[Removal](text)
	default:
		return e, fmt.Errorf("an entry of kind %.40q and version %d: %w", label.Kind, label.Version, format.ErrVersion)
	}
	if err != nil || !bytes.Equal(e.Encode(), text) || !e.valid() {
		return Entry{}, errMalformed
	}
	return e, nil
}

func decodeEntry[Body any](text []byte) (Common, *Body, error) {
	decoded := entryJSON[Body]{Body: new(Body)}
	err := json.Unmarshal(text, &decoded)
	return decoded.Common, decoded.Body, err
}

func (e Entry) valid() bool {
	_, malformedKey := trust.New(e.keys()...)
	if malformedKey != nil || profile.CheckName(e.Pipeline) != nil || e.Time.Location() != time.UTC || min(e.KeyEntry, e.Decision) < 0 {
		return false
	}
	if e.Index != nil && !e.Index.valid() || e.Correction != nil && !e.Correction.valid() || e.Removal != nil && !e.Removal.valid() {
		return false
	}
	s := e.Start
	return s == nil || s.Profile.Validate() == nil && len(s.EarlierKeys) < trust.MaxKeys &&
		(s.Continues == nil || s.Continues.Check(e.Pipeline) == nil && len(s.EarlierKeys) == 0)
}

// keys returns the keys that e names. The last is the one that signs from then on.
func (e Entry) keys() []string {
	switch {
	case e.Start != nil:
		return append(append([]string{}, e.Start.EarlierKeys...), e.Start.Key)
	case e.Handover != nil:
		return []string{e.Handover.Key}
	}
	return nil
}
