package rules

import (
	"errors"
	"fmt"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/window"
)

// Log checks the entries of one log, in order. The rules hold for any selection of entries that
// has entry 0, all revisions of each of its windows, and a mapping for any window that needs one: see Allows.
type Log struct {
	ID     format.LogID
	Report func(finding.Finding)
	// Anchored is the number of entries that a confirmed head covers.
	Anchored int64
	// EntriesLost is set once entries could not be read. Revisions then need not be consecutive.
	EntriesLost bool

	// Check sets Profile and Windows from entry 0. They stay nil if that is unusable.
	Profile *format.ProfileEntry
	Windows *window.Rules
	Totals  finding.Totals

	hasSecret  bool
	revisions  revisions
	settled    int64 // of the head before the next entry
	used       int64 // the offset after the highest that any record has
	rejected   int64 // the offset after the last reject
	offsetBase int64

	// Unless an entry was skipped, mappings and schemas are all that the log has so far.
	next     int64
	skipped  bool
	mappings format.Mappings
	schemas  map[string]bool
}

func (l *Log) add(kind finding.Kind, e *format.Entry, detail string, args ...any) {
	l.Report(finding.Newf(kind, l.ID, detail, args...).At(e))
}

// Check reports the rules that e breaks, and returns what is left to check of its payload.
func (l *Log) Check(e *format.Entry) Task {
	var p *profile.Profile
	if l.Profile != nil {
		p = &l.Profile.Profile
	}
	if f, broken := errors.AsType[finding.Finding](Entry(l.ID, p, e)); broken {
		l.Report(f)
	}
	late := e.Index < l.next
	l.skipped, l.next = l.skipped || e.Index != l.next, max(l.next, e.Index+1)
	switch {
	case e.Window != nil && l.skipped:
		return Task{Entry: e, previous: l.checkWindow(e)}
	case e.Window != nil:
		return Task{e, l.checkWindow(e), l.mappings.At(e.Window.OffsetEnd)}
	case e.Mapping != nil && e.Mapping.Version == format.MappingVersion:
		l.checkMapping(e, late)
	case e.Schema != nil:
		l.checkSchema(e)
	case e.Profile != nil && e.Index == 0 && profile.KnownVersion(e.Profile.Version):
		l.Profile, l.used = e.Profile, e.Profile.FirstOffset
		l.hasSecret = false
		l.Windows, _ = window.NewRules(e.Profile.Profile) // format.ParseEntry has validated the profile.
	case e.Rejects != nil:
		l.checkRejects(e)
	case e.Gap != nil:
		l.checkGap(e)
	case e.Import != nil && e.Import.FirstOffset < l.used:
		l.add(finding.Invalid, e, "the file starts at offset %d, which earlier entries have used", e.Import.FirstOffset)
	}
	return Task{Entry: e}
}

// LacksSecret reports whether the log's records are salted, and Windows checks only the form of their salts.
func (l *Log) LacksSecret() bool {
	return l.Profile != nil && l.Profile.Profile.Salted() && !l.hasSecret
}

// UseSecret has Windows recompute each salt. Every checker that has the archive must call it: a signer
// who chose salts could seal one reading many times.
func (l *Log) UseSecret(secret *canon.Secret) error {
	windows, err := window.NewRulesWithSecret(l.Profile.Profile, secret)
	if err == nil {
		l.Windows, l.hasSecret = windows, true
	}
	return err
}

// Settle checks a segment's settled offset. Call it after the segment's entries.
func (l *Log) Settle(h *format.Header) {
	if h.Head.Settled < l.settled {
		l.Report(finding.Newf(finding.Invalid, l.ID, "settled falls from %d to %d", l.settled, h.Head.Settled).In(l.ID.SegmentName(h.Number)))
	}
	l.settled = max(l.settled, h.Head.Settled)
}

// Used returns the offset after the highest that an entry has used.
func (l *Log) Used() int64 { return l.used }

func (l *Log) checkWindow(e *format.Entry) *earlier {
	w := e.Window
	// An amendment starts at its window's first record, which may be long settled.
	newest := w.OffsetStart
	if w.Revision > 0 {
		newest = w.OffsetEnd
	}
	l.checkOffsets(e, w.OffsetStart, newest, w.OffsetEnd, l.mappings.FewestMessages(w))
	before, known := l.revisions.replace(e)
	// An expiry lay between the two revisions, or the window's earlier ones are erased.
	afterRemoval := known && before.removal != 0 && before.removal != uint32(e.Payload.Removal) || !known && e.FollowsErasure
	switch {
	case afterRemoval && w.Revision == 0 && (!known || w.OffsetStart > before.offsetEnd):
		known = false
	case afterRemoval && !known:
	default:
		if problem := succession(before, known, w); problem != "" && !l.EntriesLost {
			l.add(finding.Invalid, e, "%s", problem)
		}
	}
	if e.Payload.Removal != 0 {
		if !known {
			l.Totals.Expired++
		}
		return nil
	}
	if afterRemoval && w.Revision > 0 {
		l.add(finding.NotRemoved, e, "it was sealed while its window was being removed, and still has the removed records; run that removal again")
	} else if afterRemoval {
		l.add(finding.Afresh, e, "EARLIER RECORDS OF THIS WINDOW WERE REMOVED; it has only those that arrived afterwards, which may differ")
	}
	if afterRemoval {
		before, known = revision{}, false
	}
	l.Totals.Revisions++
	l.Totals.Records += w.Records - before.records
	l.Totals.Conflicts += w.Conflicts - int64(before.conflicts)
	if !known {
		l.Totals.Windows++
		return nil
	}
	return l.revisions.payloadOf(before)
}

// succession says why w cannot follow the revision before, or why it cannot be its window's first
// if none is known. It returns "" if w can.
func succession(before revision, known bool, w *format.Window) string {
	switch {
	case !known && w.Revision > 0:
		return "no earlier revision of the window is in the log"
	case !known:
		return ""
	case uint32(w.Revision) != before.number+1 || w.Revision>>32 != 0:
		return fmt.Sprintf("it is numbered %d, and follows revision %d", w.Revision, before.number)
	case w.OffsetStart != before.offsetStart || w.OffsetEnd <= before.offsetEnd:
		return fmt.Sprintf("its offsets, %d to %d, do not extend those of the revision before, %d to %d", w.OffsetStart, w.OffsetEnd, before.offsetStart, before.offsetEnd)
	case w.Records <= before.records:
		return "it has no more records than the revision before"
	}
	return ""
}

// checkOffsets checks the offsets of an entry whose records take at least so many messages. The record at offset newest is one that
// no earlier entry holds.
func (l *Log) checkOffsets(e *format.Entry, start, newest, end, messages int64) {
	switch {
	case l.Profile != nil && start < l.Profile.FirstOffset:
		l.add(finding.Invalid, e, "offset %d lies before the log's first, %d", start, l.Profile.FirstOffset)
	case newest < l.settled:
		l.add(finding.Invalid, e, "offset %d was sealed after a head had declared all below %d settled", newest, l.settled)
	case messages > end-start+1:
		l.add(finding.Invalid, e, "its records do not fit offsets %d to %d, since they take %d", start, end, messages)
	}
	l.used = max(l.used, end+1)
}

func (l *Log) checkRejects(e *format.Entry) {
	r := e.Rejects
	l.Totals.Rejects += r.RecordCount
	l.checkOffsets(e, r.OffsetStart, r.OffsetStart, r.OffsetEnd, r.RecordCount)
	if r.OffsetStart < l.rejected {
		l.add(finding.Invalid, e, "the rejects start at offset %d, and earlier ones reach %d", r.OffsetStart, l.rejected-1)
	}
	l.rejected = r.OffsetEnd + 1
}

func (l *Log) checkGap(e *format.Entry) {
	g := e.Gap
	l.add(finding.Gap, e, "the operator accepted offsets %d to %d as lost (%.40s)", g.OffsetStart, g.OffsetEnd, g.Reason)
	if g.OffsetBase < l.offsetBase {
		l.add(finding.Invalid, e, "offsetBase falls from %d to %d", l.offsetBase, g.OffsetBase)
	}
	l.offsetBase = g.OffsetBase
}
