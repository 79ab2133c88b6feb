package verify

import (
	"fmt"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/window"
)

// logRules checks the entries of one log, in order, against the format's rules. They hold
// for any selection of entries that has entry 0, and all revisions of each of its windows.
type logRules struct {
	id     format.LogID
	report *Report
	// profile and windows are nil unless entry 0 was usable.
	profile *format.ProfileEntry
	windows *window.Rules
	chain   chain
	totals  Totals

	settled    int64 // in the head before the entry
	used       int64 // the offset after the highest that any record has
	rejected   int64 // the offset after the last reject
	offsetBase int64
}

func (l *logRules) add(kind Kind, e *format.Entry, detail string, args ...any) {
	l.report.Add(Findingf(kind, l.id, detail, args...).At(e))
}

// check returns, for an amendment, the payload whose records it must contain.
func (l *logRules) check(e *format.Entry) (previous *earlier) {
	if (e.Index == 0) != (e.Kind == format.KindProfile) {
		l.add(Invalid, e, "entry 0, and no other, must be the profile")
	}
	switch e.Kind {
	case format.KindProfile:
		l.checkProfile(e)
	case format.KindWindow:
		return l.checkWindow(e)
	case format.KindRejects:
		l.checkRejects(e)
	case format.KindGap:
		l.checkGap(e)
	case format.KindImport:
		if e.Import.FirstOffset < l.used {
			l.add(Invalid, e, "the file starts at offset %d, which earlier entries have used", e.Import.FirstOffset)
		}
	default:
		l.add(NotChecked, e, "the entry is of the unknown kind %.40q; use a newer epochseal", e.Kind)
	}
	return nil
}

func (l *logRules) checkProfile(e *format.Entry) {
	p := e.Profile
	if e.Index != 0 {
		return
	}
	if p.Version != format.Version {
		l.add(NotChecked, e, "version %d: %v", p.Version, format.ErrVersion)
		return
	}
	if named := (format.LogID{Pipeline: p.Pipeline, Topic: p.Topic, Partition: p.Partition}); named != l.id {
		l.add(Invalid, e, "the profile is that of log %.400q", named.Origin())
	}
	l.profile, l.used = p, p.FirstOffset
	l.windows, _ = window.NewRules(p.Profile) // format.ParseEntry has validated the profile.
}

func (l *logRules) checkWindow(e *format.Entry) *earlier {
	w := e.Window
	l.totals.Revisions++
	if l.profile != nil {
		switch p := &l.profile.Profile; {
		case w.Topic != l.id.Topic || w.Partition != l.id.Partition:
			l.add(Invalid, e, "the checkpoint is of topic %.300q, partition %d", w.Topic, w.Partition)
		case p.WindowStart(w.Start) != w.Start || p.WindowEnd(w.Start) != w.End:
			l.add(Invalid, e, "the profile has no window from %s to %s", w.Start, w.End)
		}
	}
	// An amendment starts at its window's first record, which may be long settled.
	newest := w.OffsetStart
	if w.Revision > 0 {
		newest = w.OffsetEnd
	}
	l.checkOffsets(e, w.OffsetStart, newest, w.OffsetEnd, w.Records)
	before, known := l.chain.replace(e)
	if problem := succession(before, known, w); problem != "" && !l.chain.holed {
		l.add(Invalid, e, "%s", problem)
	}
	l.totals.Records += w.Records - before.records
	l.totals.Conflicts += w.Conflicts - int64(before.conflicts)
	if !known {
		l.totals.Windows++
		return nil
	}
	return l.chain.payloadOf(before)
}

// succession says why w cannot follow before, or stand first if there is none.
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

// checkOffsets checks the offsets of an entry's records, of which the one at newest is in no earlier entry.
func (l *logRules) checkOffsets(e *format.Entry, start, newest, end, records int64) {
	switch {
	case l.profile != nil && start < l.profile.FirstOffset:
		l.add(Invalid, e, "offset %d lies before the log's first, %d", start, l.profile.FirstOffset)
	case newest < l.settled:
		l.add(Invalid, e, "offset %d was sealed after a head had declared all below %d settled", newest, l.settled)
	case records > end-start+1:
		l.add(Invalid, e, "%d records do not fit offsets %d to %d", records, start, end)
	}
	l.used = max(l.used, end+1)
}

func (l *logRules) checkRejects(e *format.Entry) {
	r := e.Rejects
	l.totals.Rejects += r.RecordCount
	l.checkOffsets(e, r.OffsetStart, r.OffsetStart, r.OffsetEnd, r.RecordCount)
	if r.OffsetStart < l.rejected {
		l.add(Invalid, e, "the rejects start at offset %d, and earlier ones reach %d", r.OffsetStart, l.rejected-1)
	}
	l.rejected = r.OffsetEnd + 1
}

func (l *logRules) checkGap(e *format.Entry) {
	g := e.Gap
	l.add(Gap, e, "the operator accepted offsets %d to %d as lost (%.40s)", g.OffsetStart, g.OffsetEnd, g.Reason)
	if g.OffsetBase < l.offsetBase {
		l.add(Invalid, e, "offsetBase falls from %d to %d", l.offsetBase, g.OffsetBase)
	}
	l.offsetBase = g.OffsetBase
}
