package web

import (
	"context"
	"fmt"
	"time"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/listing"
)

type statusAnswer struct {
	Pipeline string           `json:"pipeline"`
	Profile  *profile.Profile `json:"profile,omitzero"`
	// FurtherAggregates are the fields that some log aggregates beyond the profile's.
	FurtherAggregates []string `json:"furtherAggregates,omitempty"`
	Loaded            bool     `json:"loaded"`
	Problem           string   `json:"problem,omitempty"`
	Change            string   `json:"change"`
	Stations          int      `json:"stations"`
	listing.Totals
	// Open is nil if this process runs no pipeline.
	Open    *int64                  `json:"open,omitzero"`
	Rejects map[record.Reason]int64 `json:"rejects"`
	Logs    []logStatus             `json:"logs"`
	Ledger  ledgerStatus            `json:"ledger"`
	Keys    []string                `json:"keys"`
	correctionsNote

	Health   health   `json:"health"`
	Coverage coverage `json:"coverage"`
	// Attesters are the witnesses, authorities and auditors.
	Attesters []attester `json:"attesters"`
	// PendingRejects is nil if this process runs no pipeline.
	PendingRejects *int64 `json:"pendingRejects,omitzero"`
	Gaps           int    `json:"gaps"`
	// Corrected counts the windows that a correction in force touches.
	Corrected     int       `json:"corrected"`
	IndexedFields []string  `json:"indexedFields"`
	SummaryTime   time.Time `json:"summaryTime,omitzero"`
}

type logStatus struct {
	Log      string `json:"log"`
	Entries  int64  `json:"entries"`
	Anchored int64  `json:"anchored"`
	Settled  int64  `json:"settled"`
	Problem  string `json:"problem,omitempty"`
}

type ledgerStatus struct {
	Kind    string `json:"kind"`
	Name    string `json:"name,omitempty"`
	Read    bool   `json:"read"`
	Notice  string `json:"notice,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// status reads neither the archive nor the ledger, so it answers when they hang.
func (p *Page) status(context.Context, *params) (any, error) {
	summary, view, vouching := p.index.Summary(), p.ledger.Load(), p.vouching.Load()
	answer := statusAnswer{
		Pipeline: p.Workspace.Catalog.Pipeline, Profile: summary.Profile, Loaded: summary.Loaded, Problem: errorText(summary.Problem),
		Stations: summary.Stations, Totals: summary.Totals, Rejects: summary.Rejects, Keys: view.keys,
		Ledger: ledgerStatus{Kind: ledger.MultiChain, Read: view.heads != nil, Problem: errorText(view.problem)},
		Health: p.health(), Coverage: vouching.coverage(summary.Logs), Attesters: vouching.attesters, Gaps: len(p.index.Contents().Gaps),
		IndexedFields: vouching.indexed, SummaryTime: vouching.time,
	}
	if summary.Profile != nil {
		answer.FurtherAggregates = summary.Profile.Beyond(summary.Fields)
	}
	for _, l := range summary.Logs {
		answer.Logs = append(answer.Logs, logStatus{l.ID.String(), l.Entries, l.Anchored, l.Settled, errorText(l.Problem)})
	}
	if p.Workspace.Options.LocalLedger() {
		answer.Ledger.Kind = ledger.Local
		if len(vouching.attesters) == 0 {
			answer.Ledger.Notice = ledger.LocalNotice
		}
	} else if view.heads != nil {
		answer.Ledger.Name = view.heads.Ledger.Name
	}
	var open, read, pending int64
	if p.Partitions != nil {
		for _, partition := range p.Partitions() {
			status := partition.Status()
			open, read, pending = open+status.Open.Count(), read+status.ReadTo, pending+status.PendingRejects
		}
		answer.Open, answer.PendingRejects = &open, &pending
	}
	corrections := p.correcting("")
	answer.Corrected, answer.correctionsNote = corrections.view.Windows(), corrections.note()
	answer.Change = fmt.Sprintf("%d.%d.%d.%t", summary.Changes+int64(corrections.view.Entries()), open, read, summary.Loaded)
	return answer, nil
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
