package metrics

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/messages"
)

// Archive is a view of a pipeline that is read from its archive and ledger.
type Archive struct {
	Readable, LedgerReadable bool
	Windows, Records         int64
	Rejects                  map[record.Reason]int64
	Logs                     []ArchiveLog
}

// ArchiveLog is one log of an Archive.
type ArchiveLog struct {
	ID         format.LogID
	Unanchored int64
	Sound      bool
}

// WatchArchive reports what view returns at each scrape.
func (r *Registry) WatchArchive(view func() Archive) {
	r.registry.MustRegister(collector(func(s scrape) {
		a := view()
		s.flag("archive_up", "1 if the archive could be listed.", a.Readable)
		s.flag("ledger_up", "1 if the ledger could be read.", a.LedgerReadable)
		s.gauge("archive_windows", "Sealed windows.", a.Windows)
		s.gauge("archive_records", "Records in the latest revisions.", a.Records)
		for _, reason := range record.Reasons() {
			s.with("reason", string(reason)).gauge("archive_rejects", "Records kept as rejects.", a.Rejects[reason])
		}
		for _, l := range a.Logs {
			s.withLog(l.ID).gauge("archive_unanchored_entries", "Entries under no confirmed head.", l.Unanchored)
			s.withLog(l.ID).flag("archive_log_sound", "1 if the log could be read and agrees with the ledger's newest head.", l.Sound)
		}
	}))
}

// WatchFailures returns the function that an auditor must call with the number of a log's entries
// that have not passed.
func (r *Registry) WatchFailures() func(format.LogID, int) {
	failed := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: prefix + "failed_entries", Help: "Entries that the audit group found not to pass, and that have not passed since.",
	}, []string{"topic", "partition"})
	r.registry.MustRegister(failed)
	return func(log format.LogID, count int) {
		failed.WithLabelValues(log.Topic, fmt.Sprint(log.Partition)).Set(float64(count))
	}
}

// WatchVerdicts returns the function that an auditor must call with each verdict.
func (r *Registry) WatchVerdicts() func(messages.Verdict) {
	verdicts := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: prefix + "verdicts_total", Help: "Verdicts that this auditor gave.",
	}, []string{"scope", "outcome"})
	// Start every series at 0: Prometheus sees no increase in a counter's first sample.
	for _, scope := range []messages.Scope{messages.ScopeWindow, messages.ScopeRejects, messages.ScopeLog, messages.ScopeRegister} {
		for _, outcome := range []messages.Outcome{messages.Passed, messages.Failed, messages.Unchecked} {
			verdicts.WithLabelValues(string(scope), string(outcome))
		}
	}
	r.registry.MustRegister(verdicts)
	return func(v messages.Verdict) { verdicts.WithLabelValues(string(v.Scope), string(v.Outcome)).Inc() }
}
