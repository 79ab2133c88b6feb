package metrics

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/app/drift"
	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/messages"
)

// scrapeAll returns a scrape of a process that has every metric.
func scrapeAll() string {
	answer := httptest.NewRecorder()
	withEveryMetric().Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

func withEveryMetric() *Registry {
	r, clock, log := NewRegistry(), clockwork.NewFakeClock(), format.LogID{Topic: "weather", Partition: 3}
	since := clock.Now()
	clock.Advance(90 * time.Second)
	onCommit := r.WatchPipeline(func() Pipeline {
		return Pipeline{
			Totals:     control.Totals{Read: 20, Accepted: 12, Duplicates: 4, Windows: 5},
			Partitions: []control.PartitionStatus{{Log: log, Phase: control.Halted, Lag: 7, Open: control.OpenWindows{Ripe: 2}, CommitSince: since}},
			Strangers:  2,
			Warnings:   []drift.Warning{{Kind: drift.RejectsJumped, Topic: "weather"}, {Kind: drift.FieldMissing, Topic: "weather", Field: "wind"}},
			Anchor:     &control.AnchorStatus{Unanchored: 6, Since: since, Problem: errors.New("away")},
			Register: status.Register{Entries: 9, Attesters: []status.Attester{
				{Kind: attestation.Witness, ID: "aa", Name: "north", Asked: true, Behind: 2, Since: since, Problem: "away"},
				{Kind: attestation.Witness, ID: "bb", Name: "dropped", Behind: 7, Since: since},
				{Kind: attestation.Auditor, ID: "cc", Name: "acme"},
			}},
		}
	}, clock)
	rejects, _ := format.SealRejects([]record.Reject{{Reason: record.NoTime}, {Offset: 1, Reason: record.NoTime}})
	onCommit(control.Commit{Segment: &format.Segment{Entries: []format.Entry{rejects}}, Latency: 250 * time.Millisecond})
	onCommit(control.Commit{Segment: new(format.Segment), Latency: time.Hour})
	r.WatchArchive(func() Archive { return Archive{Logs: []ArchiveLog{{ID: log}}} })
	r.WatchFailures()(format.LogID{Topic: "weather"}, 1)
	r.WatchVerdicts()(messages.Verdict{Scope: messages.ScopeWindow, Outcome: messages.Failed})
	return r
}

func TestStatusesAndHooksBecomeSamples(t *testing.T) {
	scraped := scrapeAll()
	for _, sample := range []string{
		"records_read_total 20", "records_sealed_total 12", "duplicates_total 4", "windows_sealed_total 5",
		`rejects_total{reason="no-time"} 2`, `rejects_total{reason="not-json"} 0`, "seal_latency_seconds_sum 0.25",
		`open_windows{partition="3",state="ripe",topic="weather"} 2`, `lag_offsets{partition="3",topic="weather"} 7`,
		`partition_phase{partition="3",phase="halted",topic="weather"} 1`, `partition_phase{partition="3",phase="running",topic="weather"} 0`,
		`commit_age_seconds{partition="3",topic="weather"} 90`, "group_strangers 2",
		`rejects_jumped{topic="weather"} 1`, `field_missing{field="wind",topic="weather"} 1`,
		"anchor_backlog_entries 6", "anchor_backlog_age_seconds 90", "anchor_blocked 1", "register_entries 9", "register_blocked 0",
		`attester_lag_entries{id="aa",kind="witness",name="north"} 2`, `attester_lag_seconds{id="aa",kind="witness",name="north"} 90`,
		`attester_blocked{id="aa",kind="witness",name="north"} 1`, `attester_lag_seconds{id="cc",kind="auditor",name="acme"} 0`,
		`verdicts_total{outcome="failed",scope="window"} 1`, `verdicts_total{outcome="failed",scope="log"} 0`,
	} {
		if !strings.Contains(scraped, "\n"+prefix+sample+"\n") {
			t.Errorf("no sample %s", sample)
		}
	}
	if strings.Contains(scraped, "dropped") {
		t.Error("a witness that is no longer asked still has a lag")
	}
}

func TestTheManualListsEachMetricAndAlertsUseNoOther(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile("../../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	scraped, manual := scrapeAll(), read("operations.md")
	for _, match := range regexp.MustCompile(`# TYPE epochseal_(\w+)`).FindAllStringSubmatch(scraped, -1) {
		if !strings.Contains(manual, "`"+match[1]+"`") {
			t.Errorf("the manual lacks %s", match[1])
		}
	}
	for _, name := range regexp.MustCompile(`epochseal_\w+`).FindAllString(read("alerts.yml"), -1) {
		if !regexp.MustCompile(`\n` + name + `[ {]`).MatchString(scraped) {
			t.Errorf("an alert uses %s, which does not exist", name)
		}
	}
}
