package rules

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Pipeline.SplitExamples names up to this many stations, and this many windows of each.
const (
	exampleStations = 4
	exampleWindows  = 5
)

// Pipeline checks the logs of one pipeline, one after another, and adds the rules between them.
type Pipeline struct {
	Report *finding.Report
	// RequireAnchored makes it a failure that no confirmed head covers an entry.
	RequireAnchored bool
	// SeveralLogs turns on the search for split stations, which are those in more than one log.
	SeveralLogs bool

	// Profile is entry 0 of the first log that has a usable one.
	Profile *format.ProfileEntry
	// SplitExamples has the starts of some windows of some split stations.
	SplitExamples map[string][]record.Millis

	logs          int32            // how many were started
	logOf         map[uint64]int32 // by a station's fingerprint; -1 once the station is known to be split
	splitStations int64
	uncompared    atomic.Int64 // amendments whose predecessor's payload is damaged
}

// StartLog returns the rules for the next log.
func (p *Pipeline) StartLog(id format.LogID) *Log {
	if p.logs == 0 {
		p.logOf, p.SplitExamples = map[uint64]int32{}, map[string][]record.Millis{}
	}
	p.logs++
	return &Log{ID: id, Report: p.Report.Add}
}

// Check is log.Check for the log that was started last, together with the rules between logs.
func (p *Pipeline) Check(log *Log, e *format.Entry) Task {
	task := log.Check(e)
	if e.Index == 0 && log.Profile != nil {
		p.Profile = cmp.Or(p.Profile, log.Profile)
		if !reflect.DeepEqual(log.Profile.Profile, p.Profile.Profile) {
			log.add(finding.Invalid, e, "its profile differs from that of log %s/%d", p.Profile.Topic, p.Profile.Partition)
		}
	}
	if e.Window == nil {
		return task
	}
	kept := e.Payload.Removal == 0
	if p.SeveralLogs && kept {
		p.watchForSplit(e.Window)
	}
	if e.Index < log.Anchored && kept {
		log.Totals.Anchored++
	} else if e.Index >= log.Anchored && p.RequireAnchored {
		log.Report(p.NotAnchored(log.ID, "no confirmed head covers it").At(e))
	}
	return task
}

// NotAnchored returns a finding of that kind, with the severity that RequireAnchored calls for.
func (p *Pipeline) NotAnchored(log format.LogID, detail string, args ...any) finding.Finding {
	f := finding.Newf(finding.NotAnchored, log, detail, args...)
	if p.RequireAnchored && p.Report.LedgerLags {
		f.Severity = finding.Unchecked
	} else if p.RequireAnchored {
		f.Severity = finding.Failure
	}
	return f
}

// AddFlaw reports the flaw, if any, of the payload of e. It is safe for concurrent use.
func (p *Pipeline) AddFlaw(log format.LogID, e *format.Entry, f Flaw) {
	if f.Kind == finding.NotChecked {
		p.uncompared.Add(1)
	} else if f.Kind != "" {
		p.Report.Add(f.Finding(log, e))
	}
}

// ReportUncompared sums up the flaws of kind NotChecked, once all payloads are checked.
func (p *Pipeline) ReportUncompared() {
	if n := p.uncompared.Load(); n > 0 {
		p.Report.Add(finding.Newf(finding.NotChecked, format.LogID{}, "%s could not be compared with the revision before, which is damaged", text.Count(n, "revision")))
	}
}

func (p *Pipeline) watchForSplit(w *format.Window) {
	station := fingerprint.Of(w.Station)
	switch log := p.logOf[station]; {
	case log == 0:
		p.logOf[station] = p.logs
		return
	case log == p.logs:
		return
	case log > 0:
		p.logOf[station] = -1
		p.splitStations++
	}
	starts, listed := p.SplitExamples[w.Station]
	if (listed || len(p.SplitExamples) < exampleStations) && len(starts) < exampleWindows && !slices.Contains(starts, w.Start) {
		p.SplitExamples[w.Station] = append(starts, w.Start)
	}
}

// ReportSplits adds a notice if any station is split.
func (p *Pipeline) ReportSplits() {
	if p.splitStations > 0 {
		p.Report.Add(finding.Newf(finding.Split, format.LogID{}, "%s arrived on several partitions (such as %s), so a log may hold only a part of a window; key the topic by station",
			text.Count(p.splitStations, "station"), strings.Join(slices.Sorted(maps.Keys(p.SplitExamples)), ", ")))
	}
}
