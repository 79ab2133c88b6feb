// Package rules is the one copy of the rules that a checkpoint log must keep, which
// docs/format.md specifies. The log writer applies them before it builds on a segment, and the
// checkers of archives, bundles, receipts and live events apply them to evidence.
//
// The functions in this file judge one head or entry by itself. Log adds the rules between the
// entries of a log, Pipeline those between logs, and CheckPayload those for a payload's bytes.
// An error from this package that is a finding.Finding says which rule is broken.
package rules

import (
	"errors"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// Signature checks that one of keys signed head.
func Signature(head format.SignedHead, keys trust.Keys) error {
	_, err := keys.Signers(head)
	switch {
	case errors.Is(err, trust.ErrUnknownKey), errors.Is(err, trust.ErrRetiredKey):
		return finding.Newf(finding.WrongKey, head.Log, "%v", err)
	case err != nil:
		return finding.Newf(finding.Altered, head.Log, "%v", err)
	}
	return nil
}

// Entry checks that e may stand at its index in a log with profile p. If the log's profile is
// not known, p is nil, and a checkpoint's topic and bounds are not checked.
func Entry(log format.LogID, p *profile.Profile, e *format.Entry) error {
	broken := func(kind finding.Kind, detail string, args ...any) error {
		return finding.Newf(kind, log, detail, args...).At(e)
	}
	if (e.Index == 0) != (e.Kind == format.KindProfile) {
		return broken(finding.Invalid, "entry 0, and no other, must be the profile")
	}
	if e.Erased() {
		return nil // Whether an erasure accounts for it is for register.Removals to say.
	}
	w := e.Window
	switch e.Kind {
	case format.KindProfile:
		if !profile.KnownVersion(e.Profile.Version) {
			return broken(finding.NotChecked, "version %d: %v", e.Profile.Version, format.ErrVersion)
		}
		if named := (format.LogID{Pipeline: e.Profile.Pipeline, Topic: e.Profile.Topic, Partition: e.Profile.Partition}); named != log {
			return broken(finding.Invalid, "the profile is that of log %.400q", named.Origin())
		}
	case format.KindWindow:
		if p != nil && (w.Topic != log.Topic || w.Partition != log.Partition) {
			return broken(finding.Invalid, "the checkpoint is of topic %.300q, partition %d", w.Topic, w.Partition)
		}
		if p != nil && (p.WindowStart(w.Start) != w.Start || p.WindowEnd(w.Start) != w.End) {
			return broken(finding.Invalid, "the profile has no window from %s to %s", w.Start, w.End)
		}
	case format.KindMapping:
		if e.Mapping.Version != format.MappingVersion {
			return broken(finding.NotChecked, "a mapping of version %d: %v", e.Mapping.Version, format.ErrVersion)
		}
		if further := e.Mapping.Aggregate; p != nil && (!slices.Equal(p.Beyond(further), further) || new(p.Aggregating(further)).Validate() != nil) {
			return broken(finding.Invalid, "its further fields to aggregate are out of order, or none that the profile allows")
		}
	case format.KindRejects, format.KindGap, format.KindImport, format.KindSchema:
	default:
		return broken(finding.NotChecked, "the entry is of the unknown kind %.40q; use a newer epochseal", e.Kind)
	}
	return nil
}
