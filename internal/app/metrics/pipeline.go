package metrics

import (
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/epochseal/epochseal/internal/app/drift"
	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/control"
)

// Pipeline is a view of a process that seals.
type Pipeline struct {
	// Totals include the partitions that the process no longer runs, so they never decrease.
	Totals     control.Totals
	Partitions []control.PartitionStatus
	// HeldUp is set while Kafka fails or the disk is full.
	HeldUp   bool
	Warnings []drift.Warning
	// Strangers counts the members of the consumer group that write to another archive or pipeline.
	Strangers int
	// Anchor is nil, and Register zero, unless this process runs the anchor actor.
	Anchor   *control.AnchorStatus
	Register status.Register
}

// WatchPipeline reports what view returns at each scrape. The result is the hook that each
// partition must call with its commits.
func (r *Registry) WatchPipeline(view func() Pipeline, clock clockwork.Clock) func(control.Commit) {
	rejects := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: prefix + "rejects_total", Help: "Records committed as rejects.",
	}, []string{"reason"})
	// Start every series at 0: Prometheus sees no increase in a counter's first sample.
	for _, reason := range record.Reasons() {
		rejects.WithLabelValues(string(reason))
	}
	latency := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: prefix + "seal_latency_seconds", Help: "Time from the sealing of a segment's first entry until the segment is durable.",
		Buckets: []float64{.01, .05, .1, .25, .5, .75, 1, 2.5, 5, 10, 30, 60},
	})
	r.registry.MustRegister(rejects, latency, collector(func(s scrape) {
		p := view()
		s.totals(p.Totals)
		s.flag("intake_blocked", "1 while Kafka fails or the disk is full.", p.HeldUp)
		s.gauge("group_strangers", "Members of the consumer group that write to another archive or pipeline.", int64(p.Strangers))
		for _, partition := range p.Partitions {
			s.withLog(partition.Log).partition(partition, clock.Now())
		}
		for _, warning := range p.Warnings {
			s.with("topic", warning.Topic).warning(warning)
		}
		if p.Anchor != nil {
			s.anchor(p.Anchor, clock.Now())
			s.register(p.Register, clock.Now())
		}
	}))
	return func(commit control.Commit) {
		if len(commit.Entries) > 0 {
			latency.Observe(commit.Latency.Seconds())
		}
		for i := range commit.Entries {
			if entry := commit.Entries[i].Rejects; entry != nil {
				for reason, n := range entry.Reasons {
					rejects.WithLabelValues(string(reason)).Add(float64(n))
				}
			}
		}
	}
}

func (s scrape) totals(t control.Totals) {
	s.counter("records_read_total", "Records read from the source.", t.Read)
	s.counter("records_sealed_total", "Records committed in a window.", t.Accepted)
	s.counter("duplicates_total", "Records that a window already had.", t.Duplicates)
	s.counter("windows_sealed_total", "Revisions of windows committed.", t.Windows)
}

func (s scrape) partition(p control.PartitionStatus, now time.Time) {
	const openHelp = "Windows that hold records which are not sealed yet."
	s.with("state", "filling").gauge("open_windows", openHelp, p.Open.Filling)
	s.with("state", "ripe").gauge("open_windows", openHelp, p.Open.Ripe)
	s.with("state", "amendment").gauge("open_windows", openHelp, p.Open.Amendments)
	s.gauge("open_bytes", "Memory that open windows hold.", p.Open.Bytes)
	s.gauge("lag_offsets", "Offsets between what has been read and the source's end.", p.Lag)
	s.gauge("settled_offset", "The offset below which the log accounts for every record.", p.Head.Settled)
	s.sample(prometheus.GaugeValue, "commit_age_seconds", "How long the oldest commit that is not yet durable has waited.", p.CommitAge(now).Seconds())
	s.counter("windows_sealed_early_total", "Windows that were sealed early for lack of memory.", p.SealedEarly)
	s.counter("recoveries_total", "Times that the partition started over after a failure.", p.Recoveries)
	for _, phase := range []control.Phase{control.Recovering, control.Replaying, control.Running, control.Stopped, control.Halted} {
		s.with("phase", string(phase)).flag("partition_phase", "1 for what the partition is doing.", p.Phase == phase)
	}
}

func (s scrape) warning(w drift.Warning) {
	switch w.Kind {
	case drift.RejectsJumped:
		s.flag("rejects_jumped", "1 while the topic's share of rejects is far above its usual one.", true)
	case drift.FieldMissing:
		s.with("field", w.Field).flag("field_missing", "1 while an aggregated field has stopped appearing in the topic.", true)
	}
}

func (s scrape) anchor(a *control.AnchorStatus, now time.Time) {
	var age time.Duration
	if !a.Since.IsZero() {
		age = now.Sub(a.Since)
	}
	s.gauge("anchor_backlog_entries", "Entries under no confirmed head.", a.Unanchored)
	s.sample(prometheus.GaugeValue, "anchor_backlog_age_seconds", "How long the oldest head that is not confirmed has waited.", age.Seconds())
	s.gauge("anchor_unfiled_entries", "Entries whose checkpoint items are not yet confirmed.", a.Unfiled)
	s.flag("anchor_blocked", "1 while a problem holds up anchoring.", a.Problem != nil)
	s.counter("anchor_transactions_total", "Transactions that the ledger accepted.", a.Transactions)
	s.counter("anchor_failures_total", "Calls to the ledger that failed.", a.Failures)
}

func (s scrape) register(r status.Register, now time.Time) {
	s.gauge("register_entries", "Entries in the register.", r.Entries)
	s.flag("register_blocked", "1 while a problem keeps summaries from being written.", r.Problem != "")
	for _, a := range r.Attesters {
		// A witness or authority that is no longer asked would lag for ever.
		if !a.Asked && a.Kind != attestation.Auditor {
			continue
		}
		var lag time.Duration
		if a.Behind > 0 {
			lag = now.Sub(a.Since)
		}
		s := s.with("kind", string(a.Kind)).with("name", a.Name).with("id", a.ID)
		s.gauge("attester_lag_entries", "Entries of the register that the attester has not attested.", a.Behind)
		s.sample(prometheus.GaugeValue, "attester_lag_seconds", "The age of the oldest entry of the register that the attester has not attested.", lag.Seconds())
		s.flag("attester_blocked", "1 while a problem keeps the attester from attesting.", a.Problem != "")
	}
}
